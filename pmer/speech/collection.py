"""Recordings as one model hears them: cut into clips, each with a vector."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import chain

import numpy as np

from pmer.arrays import Array, blanks, texts
from pmer.core.algebra import contingency, renumber
from pmer.data.recordings import Recordings
from pmer.data.sources import Pathlike
from pmer.errors import DataError
from pmer.io.rows import Rows, spooled
from pmer.parallel import Workers
from pmer.speech import clustering
from pmer.speech.adapted import AdaptedModel, AnyModel, GivenLabels, choose_model
from pmer.speech.clusters import Clusters
from pmer.speech.emotion_space import classifier_of
from pmer.speech.emotions import Emotions
from pmer.speech.joint.inference import JointInference
from pmer.speech.results import Clips
from pmer.speech.settings import ClusterSettings
from pmer.speech.turns import find_turns

_FOLLOWING_VOICES = 0.5  # see `_share_between`
_FOLLOWING_NOTE = (
    "The groups largely follow voices or channels. That is right if each speaker keeps to one "
    "emotion; otherwise they may be people or microphones: listen to a few."
)


@dataclass(frozen=True)
class Collection(Clips):
    """Labels are words by row; those of skipped clips are passed over."""

    model: AdaptedModel
    settings: ClusterSettings
    vectors: Rows  # of the clips without an error
    digests: Array  # of the same clips' samples
    workers: Workers

    @classmethod
    def of(
        cls,
        recordings: Recordings,
        model: AnyModel,
        workers: Workers,
        *,
        turns: Pathlike | None = None,
        split_channels: bool = False,
        changes: Iterable[str] = (),
    ) -> Collection:
        model, notes = choose_model(model)
        base = model.base
        settings = base.training.settings.overridden(changes, only="cluster").cluster
        base.training.signature.check_source(recordings.source)
        found = find_turns(recordings, workers, turns=turns, split_channels=split_channels)
        clips = found.clips
        errors = found.causes.copy() if base.takes_speech_only else blanks(len(clips))
        if not len(heard := np.flatnonzero(errors == "")):
            raise DataError(
                [f"{name}: {cause}" for name, cause in zip(clips.ids, errors, strict=True)]
            )
        features, seconds = base.features_of(clips.take(heard), workers), np.zeros(len(clips))
        errors[heard], seconds[heard] = features.errors, features.seconds
        starts = np.where(seconds > 0, np.nan_to_num(clips.starts), clips.starts)
        spans = np.column_stack([starts, np.where(seconds > 0, starts + seconds, clips.ends)])
        voices = np.where(found.voices == "", clips.voices, found.voices)
        usable = np.flatnonzero(features.usable)
        vectors, digests = base.vectors_of(features, usable, workers), features.digests[usable]
        return cls(clips, spans, errors, voices, notes, model, settings, vectors, digests, workers)

    def predict(self, labels: Mapping[int, str]) -> Emotions:
        taught = self._taught(labels)
        found, count = self._inference.posterior(taught), len(self.rows)
        classes, given = found.beliefs[:count].argmax(axis=1), np.isin(np.arange(count), [*taught])
        return Emotions.of(
            self._described(classes, found.voices[:count]),
            found,
            given,
            self.model.base.space.classes,
        )

    def cluster(self, labels: Mapping[int, str], request: clustering.Request) -> Clusters:
        vectors, speakers = self._with_anchors
        space, anchors = self.model.base.space, len(self._anchors.ids)
        found = clustering.cluster(
            space,
            vectors,
            speakers,
            self.settings,
            request,
            self._taught(labels),
            anchors,
            self.workers,
        )
        return Clusters(**self._described(found.labels, found.voices).parts(), found=found)

    def next_to_label(self, labels: Mapping[int, str], count: int, allowed: Array) -> Array:
        allowed = np.pad(allowed[self.rows], (0, len(self._anchors.ids)))
        return self.rows[self._inference.next_to_label(self._taught(labels), count, allowed)]

    def labelled(self, labels: Mapping[int, str]) -> GivenLabels:
        own = self._by_place(labels)
        places = np.array(list(own), np.intp)
        ids, vectors = self.ids[self.rows[places]], self.vectors.take(places)[:]
        return GivenLabels(ids, texts(own.values()), self.digests[places], vectors)

    @cached_property
    def _anchors(self) -> GivenLabels:
        """The model's labelled clips, but for those that are among these."""
        held = self.model.labels
        return held.take(np.flatnonzero(~np.isin(held.digests, self.digests)))

    @cached_property
    def _with_anchors(self) -> tuple[Rows, Array]:
        vectors, speakers, extra = self.vectors, self.voices[self.rows], self._anchors
        if len(extra.ids):
            vectors = spooled(chain(vectors.blocks(), [extra.vectors]))
        return vectors, np.concatenate([speakers, blanks(len(extra.ids))]).astype(str)

    @cached_property
    def _inference(self) -> JointInference:
        model = classifier_of(self.model.base.space)
        return JointInference(model, *self._with_anchors, self.settings, self.workers)

    def _by_place(self, labels: Mapping[int, str]) -> dict[int, str]:
        """Places count the clips that have vectors."""
        places = np.cumsum(self.errors == "") - 1
        return {int(places[row]): word for row, word in labels.items() if not self.errors[row]}

    def _taught(self, labels: Mapping[int, str]) -> dict[int, str]:
        held = dict(zip(self.model.labels.digests, self.model.labels.emotions, strict=True))
        digests = enumerate(chain(self.digests, self._anchors.digests))
        return {place: held[mark] for place, mark in digests if mark in held} | self._by_place(
            labels
        )

    def _described(self, groups: Array, found_voices: Array) -> Clips:
        """With found voices where none was known, and a note if the groups follow them."""
        voices, notes = self.voices.copy(), list(self.notes)
        if found_voices.any():
            found = texts(f"voice{number + 1}" for number in found_voices)
            voices[self.rows] = np.where(voices[self.rows] == "", found, voices[self.rows])
        if _share_between(groups, voices[self.rows]) > _FOLLOWING_VOICES:
            notes.append(_FOLLOWING_NOTE)
        return Clips(self.clips, self.spans, self.errors, voices, notes)


def _share_between(groups: Array, voices: Array) -> float:
    """How much likelier than others two clips of one voice are to share a group, from 0 to 1."""
    counts = contingency(renumber(voices), groups)

    def agreement(table: Array) -> float:
        pairs = np.sum(table.sum(axis=1) * (table.sum(axis=1) - 1))
        return np.sum(table * (table - 1)) / pairs if pairs else 0

    chance = agreement(counts.sum(axis=0, keepdims=True))
    return (agreement(counts) - chance) / (1 - chance) if chance < 0.9 else 0
