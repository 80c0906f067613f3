"""A model with a user's labels, and the choice of a model by name."""

import logging
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import ClassVar

import numpy as np

from pmer import starter
from pmer.arrays import Array, blanks, texts
from pmer.core import encoder
from pmer.data.sources import Pathlike
from pmer.errors import PmerError
from pmer.io import archive
from pmer.io.atomic import editing
from pmer.speech.model import SpeechModel

_STAND_IN = (
    "The model light was used, because the encoder of general could not be downloaded. "
    "General is more accurate: run this again with a network."
)


@dataclass(frozen=True)
class GivenLabels:
    """Labels with their clips' vectors, so that the audio may go."""

    TAG = "given-labels"

    ids: Array
    emotions: Array
    digests: Array  # of the samples, by which a clip is known under any name
    vectors: Array

    def take(self, rows: Array) -> GivenLabels:
        return GivenLabels(*(getattr(self, each.name)[rows] for each in fields(self)))

    def keys(self) -> set[str]:
        return set(self.digests + " " + self.emotions)

    def updated(self, newer: GivenLabels) -> GivenLabels:
        """A later label of a clip replaces an earlier one."""
        columns = ([getattr(part, each.name) for part in (self, newer)] for each in fields(self))
        both = GivenLabels(*map(np.concatenate, columns))
        latest = {digest: row for row, digest in enumerate(both.digests)}
        return both.take(np.array([latest[digest] for digest in sorted(latest)], np.intp))


@dataclass(frozen=True)
class AdaptedModel:
    """It keeps every label, so adapting it further equals adapting on all of them at once."""

    KIND: ClassVar[str] = "adapted-speech-model"

    base: SpeechModel
    labels: GivenLabels
    corrected: Array  # the keys of labels that later ones replaced
    skipped_ids: Array  # labelled clips that the last `adapt` could not use
    skipped_causes: Array

    @classmethod
    def unadapted(cls, base: SpeechModel) -> AdaptedModel:
        none, vectors = blanks(0), np.zeros((0, len(base.space.mean)), np.float32)
        return cls(base, GivenLabels(none, none, none, vectors), none, none, none)

    @property
    def skipped(self) -> dict[str, str]:
        return dict(zip(self.skipped_ids, self.skipped_causes, strict=True))

    def with_labels(self, newer: GivenLabels, skipped: dict[str, str]) -> AdaptedModel:
        labels = self.labels.updated(newer)
        return replace(
            self,
            labels=labels,
            corrected=texts(sorted({*self.corrected, *self.labels.keys()} - labels.keys())),
            skipped_ids=texts(skipped),
            skipped_causes=texts(skipped.values()),
        )

    def save(self, path: Pathlike, *, force: bool = False) -> None:
        """Without `force`, this never replaces a file with labels that this model has not seen."""
        with editing(path := Path(path)):
            archive.check_replaceable(path, self.KIND, force)
            if not force and path.exists() and path.stat().st_size:
                held = archive.load(path, AdaptedModel)[0].labels
                if lost := held.keys() - self.labels.keys() - set(self.corrected):
                    raise PmerError(
                        f"{path} holds {len(lost)} labels that would be lost: add to them with "
                        f"--model {path}, or discard them with --force"
                    )
            self.base.training.save(path, self, force)


AnyModel = SpeechModel | AdaptedModel | Pathlike | None


def load(model: Pathlike | None = None) -> SpeechModel | AdaptedModel:
    """A file, or a starter by name. With neither: `general`, or offline `light`."""
    kinds: tuple[type[SpeechModel | AdaptedModel], ...] = SpeechModel, AdaptedModel
    loaded = archive.load(starter.locate("speech", model), *kinds)[0]
    try:
        if not model and isinstance(loaded, SpeechModel):
            encoder.fetch(loaded.training.settings.speech_features.encoder)
    except encoder.EncoderUnavailable as error:
        logging.getLogger("pmer").warning(f"Using the model light: {error}")
        return load("light")
    return loaded


def choose_model(model: AnyModel) -> tuple[AdaptedModel, list[str]]:
    """With a note, if another model stands in for the default."""
    loaded = model if isinstance(model, SpeechModel | AdaptedModel) else load(model)
    adapted = loaded if isinstance(loaded, AdaptedModel) else AdaptedModel.unadapted(loaded)
    stands_in = not model and adapted.base.training.config == "light"
    return adapted, [_STAND_IN] * stands_in
