"""A set of vectors seen through an emotion space, read in blocks so that any number fits."""

from collections.abc import Callable

import numpy as np

from pmer.arrays import Array
from pmer.models.speech.algebra import renumber
from pmer.models.speech.centring import Centring, cautious_centring
from pmer.models.speech.emotion_space import EmotionSpace
from pmer.models.speech.voices import VoiceSpace, find_voices
from pmer.settings.speech import ClusterSettings

SAMPLE = 2000  # the most rows that are held at their full width
_ROWS_PER_GROUP = 40  # in a sample: enough to centre them
_TRUSTED_SHARE = 0.75


class View:
    """`vectors` need only a shape and slices of rows, as an HDF5 dataset has."""

    def __init__(self, space: EmotionSpace, vectors: Array) -> None:
        self.space, self._vectors, self.count = space, vectors, len(vectors)
        self.centrings: list[Centring] = []
        self.voices = np.zeros(self.count, int)
        sample = np.asarray(vectors[:: -(-self.count // SAMPLE)])
        # The paper's ratio measures from the training mean; a scaling clips about the new mean.
        self.centre = sample.mean(axis=0, dtype=np.float64) if space.scaling else space.mean
        self.centre = self.centre.astype(np.float32)
        self._held = space.standardise(sample, self.centre) if self.count <= SAMPLE else None

    def map(self, function: Callable[[Array, slice], Array]) -> Array:
        """`function` of each block of standardised rows and its place, joined."""
        if self._held is not None:
            return function(self._held, slice(None))
        places = [slice(start, start + SAMPLE) for start in range(0, self.count, SAMPLE)]
        return np.concatenate(
            [function(self.space.standardise(self._vectors[at], self.centre), at) for at in places]
        )

    def project(self, matrix: Array) -> Array:
        """The centred rows times `matrix`. Centring is linear, so it can come second."""
        return self.centred(self.map(lambda rows, _: rows @ matrix).astype(np.float64))

    def centred(self, rows: Array) -> Array:
        for centring in self.centrings:
            rows = centring.apply(rows)
        return rows

    def sample(self) -> tuple[Array, Array]:
        """The numbers of at most `SAMPLE` rows, and those rows, centred."""
        if self._held is not None:
            return np.arange(self.count), self.centred(self._held)
        rng = np.random.default_rng(0)
        order = rng.permutation(self.count)
        order = order[np.argsort(self.voices[order], kind="stable")]
        sizes = np.bincount(self.voices)
        place = np.arange(self.count) - np.repeat(sizes.cumsum() - sizes, sizes)
        turn = place // _ROWS_PER_GROUP + rng.random(len(sizes))[self.voices[order]]
        chosen = np.zeros(self.count, bool)
        chosen[order[np.argsort(turn, kind="stable")[:SAMPLE]]] = True
        rows = self.map(lambda rows, at: rows[chosen[at]])
        for centring in self.centrings:
            rows = centring.of(chosen).apply(rows)
        return np.flatnonzero(chosen), rows

    def centre_speakers(
        self, points: Array, speakers: Array | None, settings: ClusterSettings
    ) -> None:
        """Choose the centrings from the uncentred `points`.

        A speaker with few clips, or ids that follow the emotions, say little about offsets. Such
        clips are grouped by voice first, as if they had no id, and by id only after that.
        """
        known = np.zeros(self.count, bool) if speakers is None else np.asarray(speakers) != ""
        ids = np.arange(self.count)  # an unknown speaker is a group of one, which is not centred
        if speakers is not None:
            ids[known] = self.count + renumber(np.asarray(speakers)[known])
        ids = renumber(ids)
        if settings.centre_speakers == "never":
            self.voices = renumber(np.where(known, ids, -1))
            return
        always = settings.centre_speakers == "always"
        trusted = known if always else cautious_centring(points, ids).shares >= _TRUSTED_SHARE

        voices, voice_space = np.where(trusted, ids, -1), self.space.voice_space
        if settings.find_voices and voice_space and not trusted.all():
            voices[~trusted] = self.count + self._find_voices(voice_space, ~trusted, points)
        self.voices = renumber(voices)
        if always:
            self.centrings = [Centring(self.voices, np.ones(self.count))]
            return
        self.centrings = [cautious_centring(points, self.voices)]
        if (known & ~trusted).any():
            self.centrings.append(cautious_centring(self.centred(points), ids))

    def _find_voices(self, space: VoiceSpace, wanted: Array, points: Array) -> Array:
        chosen = np.zeros(self.count, bool)
        chosen[np.flatnonzero(wanted)[spread_sample(wanted.sum())]] = True
        prints = self.map(lambda rows, at: rows[:, space.columns][chosen[at]])
        voices = find_voices(space, prints, points[chosen])
        return self.map(lambda rows, at: voices.assign(rows[:, space.columns][wanted[at]]))


def spread_sample(count: int) -> Array:
    """The sorted numbers of at most `SAMPLE` rows; a stride could fall in step with the labels."""
    if count <= SAMPLE:
        return np.arange(count)
    return np.sort(np.random.default_rng(0).choice(count, SAMPLE, replace=False))
