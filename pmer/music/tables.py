"""Predictions and suggestions, and the tables that they are saved as."""

from dataclasses import dataclass

import numpy as np

from pmer.arrays import Array
from pmer.data.sources import Pathlike
from pmer.errors import causes_by_id
from pmer.io.outputs import OutputKind, table_signature
from pmer.music.gaussians import GAUSSIAN_COLUMNS, Gaussians, pack
from pmer.music.tags import Tags

_FIRST_COLUMNS = ("song", "listener", *GAUSSIAN_COLUMNS, "start", "end", "error")
_MOOD_COLUMNS = (*_FIRST_COLUMNS, "artist", "title", "rated", "note")
_FIRST_SUGGESTION_COLUMNS = ("song", "listener", "rank", "error")
_SUGGESTION_COLUMNS = (*_FIRST_SUGGESTION_COLUMNS, "artist", "title")
MOOD_TABLE = OutputKind("a table of predictions", table_signature(_FIRST_COLUMNS, _MOOD_COLUMNS))
SUGGESTION_TABLE = OutputKind(
    "a table of suggestions", table_signature(_FIRST_SUGGESTION_COLUMNS, _SUGGESTION_COLUMNS)
)


@dataclass(frozen=True)
class Moods:
    """One entry for each song and listener, on −1…1. A skipped song has NaN and an error."""

    songs: Array
    listeners: Array  # empty for a model that is not adapted
    mean: Array  # entries × (valence, arousal)
    covariance: Array  # entries × 2 × 2
    spans: Array  # entries × (start, end) in seconds; NaN for a whole song
    errors: Array
    paths: Array  # empty for a song with no file
    channels: Array  # of that file; −1 for all of them
    artists: Array
    titles: Array
    rated: Array  # whether the listener rated it; `mean` is then their rating
    notes: Array  # why a prediction says little, where it does

    @property
    def captions(self) -> Array:
        return Tags(self.artists, self.titles).captions(self.songs)

    @property
    def skipped(self) -> dict[str, str]:
        return causes_by_id(self.songs, self.errors)

    def save(self, path: Pathlike, *, force: bool = False) -> None:
        """As CSV."""
        numbers = np.hstack([pack(Gaussians(self.mean, self.covariance)), self.spans]).T.tolist()
        more = self.errors, self.artists, self.titles, self.rated.astype(int).tolist(), self.notes
        rows = zip(self.songs, self.listeners, *numbers, *more, strict=True)
        MOOD_TABLE.write_table(path, _MOOD_COLUMNS, rows, force)


@dataclass(frozen=True)
class Suggestions:
    by_listener: dict[str, list[str]]  # songs, the most informative first
    skipped: dict[str, str]
    tags: dict[str, tuple[str, str]]  # the artist and title of each of those songs

    def save(self, path: Pathlike, *, force: bool = False) -> None:
        """As CSV."""
        rows: list[tuple] = [
            (song, listener, rank, "", *self.tags[song])
            for listener, songs in self.by_listener.items()
            for rank, song in enumerate(songs, 1)
        ]
        rows += [(song, "", None, cause, "", "") for song, cause in self.skipped.items()]
        SUGGESTION_TABLE.write_table(path, _SUGGESTION_COLUMNS, rows, force)
