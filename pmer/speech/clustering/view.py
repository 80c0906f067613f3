"""A set of vectors seen through an emotion space, read in blocks so that any number fits."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from pmer.arrays import Array, Matrix
from pmer.core.algebra import renumber
from pmer.speech.clustering.centring import Centring, cautious_centring, remaining_centring
from pmer.speech.emotion_space import EmotionSpace
from pmer.speech.settings import ClusterSettings
from pmer.speech.voices import VoiceSpace, find_voices

SAMPLE = 2000  # the most rows that are held at their full width
_ROWS_PER_VOICE = 40  # at a time in a sample: enough to centre them
_TRUSTED_SHARE = 0.75


class View:
    """The standardised vectors, and how their speakers are centred."""

    def __init__(
        self,
        space: EmotionSpace,
        vectors: Matrix,
        speakers: Array | None,
        settings: ClusterSettings,
    ) -> None:
        self.space, self._vectors, self.count = space, vectors, len(vectors)
        self._places = [slice(start, start + SAMPLE) for start in range(0, self.count, SAMPLE)]
        # The paper's ratio measures from the training mean; a scaling clips about the new mean.
        self.centre = space.mean
        if space.scaling:
            total = sum(vectors[at].sum(axis=0, dtype=np.float64) for at in self._places)
            self.centre = np.asarray(total / self.count, np.float32)
        self._held = space.standardise(vectors[:], self.centre) if self.count <= SAMPLE else None

        uncentred = self._map(lambda rows, _: space.project(rows))
        self.voices = np.zeros(self.count, int)
        self._centrings: list[Centring] = []
        if settings.centre_speakers != "never":
            self._centre_speakers(space.emphasise(uncentred), speakers, settings)
        elif speakers is not None:
            self.voices = renumber(speakers)
        self.points = self._centred(uncentred)  # in the diagonal form of the PLDA

    @cached_property
    def originals(self) -> Array:
        """For each row, the first row that equals it."""
        hashes = self._map(lambda rows, _: _fingerprints(rows))
        _, first, index = np.unique(hashes, return_index=True, return_inverse=True)
        return first[index]

    def project(self, matrix: Array) -> Array:
        """The centred rows times `matrix`. Centring is linear, so it can come second."""
        product = self._centred(self._map(lambda rows, _: rows @ matrix).astype(np.float64))
        return product - product.mean(axis=0)

    def distinct(self, among: Array | None = None) -> Array:
        """The sorted numbers of at most `SAMPLE` rows, drawn at random.

        Copies are left out: they would vouch for each other in whatever is fitted.
        """
        rows = np.arange(self.count) if among is None else np.flatnonzero(among)
        rows = rows[np.unique(self.originals[rows], return_index=True)[1]]
        return np.sort(np.random.default_rng(0).permutation(rows)[:SAMPLE])

    def sample(self) -> tuple[Array, Array]:
        """Like `distinct`, but a voice's rows are drawn together; and those rows, centred."""
        chosen = np.unique(self.originals)
        if len(chosen) > SAMPLE:
            rng = np.random.default_rng(0)
            chosen = rng.permutation(chosen)
            chosen = chosen[np.argsort(self.voices[chosen], kind="stable")]
            voices = self.voices[chosen]
            turns = (np.arange(len(chosen)) - np.searchsorted(voices, voices)) // _ROWS_PER_VOICE
            order = np.argsort(turns + rng.random(voices[-1] + 1)[voices], kind="stable")
            chosen = np.sort(chosen[order[:SAMPLE]])
        wanted = np.isin(np.arange(self.count), chosen)
        rows = self._map(lambda rows, at: rows[wanted[at]])
        for centring in self._centrings:
            rows = centring.of(chosen).apply(rows)
        return chosen, rows - rows.mean(axis=0)

    def _map(self, function: Callable[[Array, slice], Array]) -> Array:
        """`function` of each block of standardised rows and its place, joined."""
        if self._held is not None:
            return function(self._held, slice(None))
        standardise = self.space.standardise
        return np.concatenate(
            [function(standardise(self._vectors[at], self.centre), at) for at in self._places]
        )

    def _centred(self, rows: Array) -> Array:
        for centring in self._centrings:
            rows = centring.apply(rows)
        return rows

    def _centre_speakers(
        self, points: Array, speakers: Array | None, settings: ClusterSettings
    ) -> None:
        """A speaker with few clips, or ids that follow the emotions, say little about offsets.

        Such clips are grouped by voice first, as if they had no id, and by id only after that.
        """
        known = np.zeros(self.count, bool) if speakers is None else speakers != ""
        ids = np.arange(self.count)  # an unknown speaker is a group of one, which is not centred
        if speakers is not None:
            ids[known] = self.count + renumber(speakers[known])
            ids = renumber(ids)
        always = settings.centre_speakers == "always"
        by_id = cautious_centring(points, ids)
        trusted = known if always else by_id.shares >= _TRUSTED_SHARE

        voices, voice_space = np.where(trusted, ids, -1), self.space.voice_space
        if settings.find_voices and voice_space and not trusted.all():
            voices[~trusted] = self.count + self._find_voices(voice_space, ~trusted, points)
        self.voices = renumber(voices)
        if always:
            self._centrings.append(Centring(self.voices, np.ones(self.count)))
            return
        self._centrings.append(cautious_centring(points, self.voices))
        if (known & ~trusted).any():
            rest = Centring(ids, np.where(trusted, 0, by_id.shares))
            self._centrings.append(remaining_centring(self._centred(points), rest))

    def _find_voices(self, space: VoiceSpace, wanted: Array, points: Array) -> Array:
        chosen = np.isin(np.arange(self.count), self.distinct(wanted))
        prints = self._map(lambda rows, at: space.prints(rows)[chosen[at]])
        voices = find_voices(space, prints, points[chosen])
        return self._map(lambda rows, at: voices.assign(space.prints(rows)[wanted[at]]))


def _fingerprints(rows: Array) -> Array:
    """A 64-bit hash of each row's bits; a product of floats could round two copies differently."""
    bits = np.ascontiguousarray(rows).view(np.uint32)
    factors = np.random.default_rng(0).integers(2**64, size=bits.shape[1], dtype=np.uint64)
    return np.einsum("nd,d->n", bits, factors, dtype=np.uint64)
