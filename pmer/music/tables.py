"""Predictions and suggestions, and the tables that they are saved as."""

from dataclasses import dataclass

import numpy as np

from pmer.arrays import Array
from pmer.data.sources import Pathlike
from pmer.errors import causes_by_id
from pmer.io import outputs
from pmer.io.tables import write_table
from pmer.music.gaussians import GAUSSIAN_COLUMNS, Gaussians, pack


@dataclass(frozen=True)
class Moods:
    """One entry for each song and listener, on −1…1. A skipped song has NaN and an error."""

    songs: Array
    listeners: Array  # empty for a model that is not adapted
    mean: Array  # entries × (valence, arousal)
    covariance: Array  # entries × 2 × 2
    spans: Array  # entries × (start, end) in seconds; NaN for a whole song
    errors: Array

    @property
    def skipped(self) -> dict[str, str]:
        return causes_by_id(self.songs, self.errors)

    def save(self, path: Pathlike, *, force: bool = False) -> None:
        """As CSV."""
        numbers = np.hstack([pack(Gaussians(self.mean, self.covariance)), self.spans]).tolist()
        rows = zip(self.songs, self.listeners, numbers, self.errors, strict=True)
        write_table(
            outputs.PREDICTIONS.check(path, force),
            ("song", "listener", *GAUSSIAN_COLUMNS, "start", "end", "error"),
            ((song, listener, *values, error) for song, listener, values, error in rows),
        )


@dataclass(frozen=True)
class Suggestions:
    by_listener: dict[str, list[str]]  # songs, the most informative first
    skipped: dict[str, str]

    def save(self, path: Pathlike, *, force: bool = False) -> None:
        """As CSV."""
        rows: list[tuple[str, str, int | None, str]] = [
            (song, listener, rank, "")
            for listener, songs in self.by_listener.items()
            for rank, song in enumerate(songs, 1)
        ]
        rows += [(song, "", None, cause) for song, cause in self.skipped.items()]
        write_table(
            outputs.SUGGESTIONS.check(path, force), ("song", "listener", "rank", "error"), rows
        )
