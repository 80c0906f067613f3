"""A collection of songs as one model sees them."""

from dataclasses import dataclass

import numpy as np

from pmer.arrays import Array
from pmer.data.recordings import Recordings
from pmer.errors import causes_by_id
from pmer.music.background import suggest
from pmer.music.model import ListenerModel
from pmer.parallel import Workers


@dataclass(frozen=True)
class Library:
    songs: Recordings
    encoded: Array  # 0 for a song with an error
    errors: Array
    seconds: Array

    @classmethod
    def of(cls, songs: Recordings, model: ListenerModel, workers: Workers) -> "Library":
        features = model.base.features_of(songs, workers)
        encoded = model.base.songs.encode(features, np.arange(len(songs)), workers)
        return cls(songs, encoded, features.errors, features.seconds)

    @property
    def usable(self) -> Array:
        return self.errors == ""

    @property
    def skipped(self) -> dict[str, str]:
        return causes_by_id(self.songs.ids, self.errors)

    def next_to_rate(
        self, model: ListenerModel, listener: str, count: int, allowed: Array
    ) -> Array:
        """The rows of the most informative songs that the listener has not rated."""
        rated, values = model.ratings_of(listener, self.encoded)
        own = model.ratings.of(listener)
        unmarked = own.fingerprints == ""  # such a song has only its name
        names = set(own.songs[unmarked])
        named = np.array([name in names for name in self.songs.ids])
        rows = np.flatnonzero(allowed & self.usable & ~named & ~self._among(rated[~unmarked]))
        if not len(rows):
            return rows
        background, count = model.base.songs.background, min(count, len(rows))
        return rows[suggest(background, rated, values, self.encoded[rows], count, model.adaptation)]

    def _among(self, encoded: Array) -> Array:
        """Which songs these are, under whatever name: their encodings agree up to rounding."""
        found = np.zeros(len(self.songs), bool)
        probe = np.linspace(1, 2, self.encoded.shape[1])
        own = self.encoded @ probe
        for song in encoded:
            near = np.flatnonzero(np.abs(own - song @ probe) < 1e-2)
            found[near] |= np.abs(self.encoded[near] - song).max(1) < 1e-4
        return found
