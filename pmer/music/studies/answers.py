"""A study's answers on one axis."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pmer.arrays import Array


@dataclass(frozen=True)
class Answers:
    """One row a rating, in the order given. A song or a listener may have none."""

    song: Array
    listener: Array
    values: Array
    song_count: int
    listener_count: int

    def take(self, rows: Array) -> Answers:
        columns = self.song[rows], self.listener[rows], self.values[rows]
        return Answers(*columns, self.song_count, self.listener_count)

    def by_song(self, values: Array | None = None) -> Array:
        """Each song's sum of `values`, or its number of ratings."""
        return np.bincount(self.song, values, self.song_count)

    def by_listener(self, values: Array | None = None) -> Array:
        """Each listener's sum of `values`, or their number of ratings."""
        return np.bincount(self.listener, values, self.listener_count)

    def song_means(self) -> Array:
        return ratio(self.by_song(self.values), self.by_song())

    def listener_means(self, values: Array) -> Array:
        return ratio(self.by_listener(values), self.by_listener())

    def listener_correlations(self, first: Array, second: Array) -> Array:
        """Pearson's r within each listener; NaN where either side is constant."""
        x, y = (each - self.listener_means(each)[self.listener] for each in (first, second))
        spread = np.sqrt(self.by_listener(x * x) * self.by_listener(y * y))
        return ratio(self.by_listener(x * y), spread)

    def averaged(self) -> Answers:
        """One rating for each listener and song."""
        _, first, pair = self._pairs
        means = np.bincount(pair, self.values) / np.bincount(pair)
        columns = self.song[first], self.listener[first], means
        return Answers(*columns, self.song_count, self.listener_count)

    def repeats(self) -> tuple[Answers, Array]:
        """The ratings of songs that their listener had rated before, and those first ratings."""
        _, first, pair = self._pairs
        again = first[pair] != np.arange(len(pair))
        return self.take(again), self.values[first[pair[again]]]

    @cached_property
    def _pairs(self) -> tuple[Array, Array, Array]:
        pairs = self.listener * self.song_count + self.song
        return np.unique(pairs, return_index=True, return_inverse=True)


def ratio(numerator: Array, denominator: Array) -> Array:
    """NaN where the denominator is zero, up to rounding."""
    return numerator / np.where(np.abs(denominator) > 1e-12, denominator, np.nan)
