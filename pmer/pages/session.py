"""Rating, skipping and undoing, whatever decides which song comes next."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from pmer.data.matching import SongIndex
from pmer.data.ratings import Rating
from pmer.data.recordings import Recordings
from pmer.errors import PmerError, UsageError
from pmer.io.audio import Audio, excerpt
from pmer.io.tables import clean, spelling_key
from pmer.pages.store import RatingFile, Row

EXCERPT_SECONDS = 30


class Session(ABC):
    """An item is what the page asks about; the page knows it by its number alone."""

    def __init__(self, songs: Recordings, store: RatingFile, listener: str) -> None:
        if songs.imported:
            raise PmerError("rating needs the songs' audio, not their features")
        self.songs, self.index, self.store = songs, SongIndex(songs), store
        self.unusable: dict[str, str] = {}
        self._items = np.arange(len(songs))  # each item's song
        self._rows, self._skipped = store.rows(), set[int]()
        spellings = {spelling_key(row.rating.listener): row.rating.listener for row in self._rows}
        self.listener = spellings.get(spelling_key(listener)) or clean(listener)
        self._history: list[tuple[int, list[Row] | None]] = []  # the rows replaced; None for a skip
        self._current: int | None = None  # it stays while earlier ratings are moved

    @abstractmethod
    def _item_of(self, row: Row) -> int | None:
        """For one of this listener's rows."""

    @abstractmethod
    def _view(self, rated: dict[int, Row]) -> dict[str, Any]:
        """What the page shows, with the next item as "current"."""

    def _extra_cells(self, item: int) -> dict[str, Any]:
        return {}

    def state(self) -> dict[str, Any]:
        rated = {item: row for row in self._rows if (item := self._own_item(row)) is not None}
        return {
            "listener": self.listener,
            "count": len(rated),
            "can_undo": bool(self._history),
        } | self._view(rated)

    def rate(self, item: int, valence: float, arousal: float) -> None:
        song = self._song_of(item)
        if not (abs(valence) <= 1 and abs(arousal) <= 1):
            raise UsageError("valence and arousal must lie between -1 and 1")
        name, mark = self.songs.ids[song], self.index.fingerprint(song)
        rating = Rating(name, round(valence, 3), round(arousal, 3), self.listener, fingerprint=mark)
        replaced = self._replace(item, [Row.new(rating, **self._extra_cells(item))])
        self._history.append((item, replaced))
        if item == self._current:
            self._current = None

    def skip(self, item: int) -> None:
        self._song_of(item)
        self._skipped.add(item)
        self._history.append((item, None))
        self._current = None

    def undo(self) -> None:
        if self._history:
            item, before = self._history[-1]
            if before is not None:
                self._replace(item, before)
            self._skipped.discard(item)
            self._history.pop()
            self._current = None if before else item

    def sound(self, item: int) -> bytes:
        song = self._song_of(item)
        with Audio(self.songs.paths[song]) as audio:
            return excerpt(
                audio, self.songs.starts[song], self.songs.ends[song], EXCERPT_SECONDS, "WAV"
            )

    def _song_of(self, item: int) -> int:
        if not 0 <= item < len(self._items) or self.songs.ids[self._items[item]] in self.unusable:
            raise UsageError(f"there is no item {item}")
        return int(self._items[item])

    def _own_item(self, row: Row) -> int | None:
        return self._item_of(row) if row.rating.listener in ("", self.listener) else None

    def _replace(self, item: int, new: list[Row]) -> list[Row]:
        replaced: list[Row] = []

        def edit(rows: list[Row]) -> list[Row]:
            kept: list[Row] = []
            for row in rows:
                (replaced if self._own_item(row) == item else kept).append(row)
            notes = replaced[-1].cells if replaced else {}  # the user's own columns stay
            return kept + [row._replace(cells=notes | row.cells) for row in new]

        self._rows = self.store.change(edit, self.listener)
        return replaced
