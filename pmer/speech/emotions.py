"""Named emotions, and their table."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pmer.arrays import Array, texts
from pmer.core.circumplex import place_of
from pmer.data.sources import Pathlike
from pmer.io.outputs import OutputKind
from pmer.speech.joint.inference import Posterior
from pmer.speech.results import Clips, Exportable

TABLE = OutputKind(
    "a table of emotions",
    r"id,emotion,confidence,(p_[^,\n]*,)+valence,arousal,voice,start,end,speaker,path,error\n",
)


@dataclass(frozen=True)
class Emotions(Exportable):
    """A skipped clip has an empty emotion, and NaN for its numbers."""

    names: list[str]
    probabilities: Array  # clips × names
    plane: Array  # clips × (valence, arousal): the names' places, weighted by those probabilities
    given: Array  # true where the user's own label stands

    @classmethod
    def of(cls, clips: Clips, found: Posterior, given: Array, classes: Array) -> Emotions:
        places = np.array([*map(place_of, found.names)])
        # A word without a place lies among the model's classes that its clips resemble.
        mixes, own = found.columns.clip(min=0).T, np.array([*map(place_of, classes)])
        places = np.where(np.isnan(places), _mean_place(mixes, own), places)
        beliefs = clips.spread(found.beliefs[: len(given)], np.nan)
        plane = _mean_place(beliefs, places)
        return cls(
            **clips.parts(),
            names=found.names,
            probabilities=beliefs,
            plane=plane,
            given=clips.spread(given, False),
        )

    @cached_property
    def emotions(self) -> Array:
        return self.spread(texts(self.names)[self.probabilities[self.rows].argmax(axis=1)], "")

    @cached_property
    def confidence(self) -> Array:  # type: ignore[override]
        return self.probabilities.max(axis=1)

    def save(self, path: Pathlike, *, force: bool = False) -> None:
        """As CSV."""
        columns = (
            *("id", "emotion", "confidence", *(f"p_{name}" for name in self.names)),
            *("valence", "arousal", "voice", "start", "end", "speaker", "path", "error"),
        )
        numbers = np.column_stack([self.confidence, self.probabilities, self.plane]).tolist()
        rows = zip(self.ids, self.emotions, numbers, self.voices, self.places(), strict=True)
        lines = ((name, word, *own, voice, *place) for name, word, own, voice, place in rows)
        TABLE.write_table(path, columns, lines, force)

    def _captions(self, one_word: bool) -> Array:
        return self.emotions


def _mean_place(weights: Array, places: Array) -> Array:
    """NaN where most of the weight is on names without a place."""
    known = ~np.isnan(places[:, 0])
    totals = weights[:, known].sum(axis=1, keepdims=True)
    totals[totals <= weights.sum(axis=1, keepdims=True) / 2] = np.nan
    return weights[:, known] @ places[known] / totals
