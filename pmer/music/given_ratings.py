"""The ratings that an adapted model keeps."""

from collections.abc import Iterator
from dataclasses import dataclass, fields

import numpy as np

from pmer.arrays import Array


@dataclass(frozen=True)
class GivenRatings:
    """Ratings with all that adaptation needs of their songs, so that the audio may go."""

    TAG = "given-ratings"

    listeners: Array
    songs: Array
    fingerprints: Array
    values: Array  # ratings × (valence, arousal)
    encoded: Array

    def take(self, rows: Array) -> GivenRatings:
        return GivenRatings(*(getattr(self, each.name)[rows] for each in fields(self)))

    def of(self, listener: str) -> GivenRatings:
        return self.take(np.flatnonzero(self.listeners == listener))

    def keys(self) -> Iterator[tuple[str, str]]:
        """Who rated what. A song is its audio where it has any, and else its name."""
        return zip(
            self.listeners,
            np.where(self.fingerprints == "", self.songs, self.fingerprints),
            strict=True,
        )

    def stamps(self) -> list[str]:
        """Who rated what, and how."""
        pairs = zip(self.keys(), self.values.tolist(), strict=True)
        return [f"{who} {song} {v:.4f} {a:.4f}" for (who, song), (v, a) in pairs]

    def joined(self, newer: GivenRatings) -> GivenRatings:
        parts = [each for each in (self, newer) if len(each.songs)] or [self]
        return GivenRatings(
            *(np.concatenate([getattr(p, f.name) for p in parts]) for f in fields(self))
        )

    def latest(self) -> GivenRatings:
        """The last rating for each key, sorted."""
        last = {key: row for row, key in enumerate(self.keys())}
        return self.take(np.array([last[key] for key in sorted(last)], np.intp))
