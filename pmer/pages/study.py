"""A session for publishable ratings: a seeded order with hidden repeats, and no feedback."""

import hashlib
from typing import Any

import numpy as np

from pmer.data.recordings import Recordings
from pmer.data.validation import unusable
from pmer.errors import DataError
from pmer.pages.session import Session
from pmer.pages.store import RatingFile, Row
from pmer.parallel import Workers


class StudySession(Session):
    """Its items are trials: a song, and 1 if that is its repeat."""

    def __init__(
        self, songs: Recordings, store: RatingFile, listener: str, seed: int, repeats: float
    ) -> None:
        super().__init__(songs, store, listener)
        self._seed, self.unusable = seed, unusable(songs, Workers())
        usable = [song for song, name in enumerate(songs.ids) if name not in self.unusable]
        if not usable:
            raise DataError([f"{name}: {cause}" for name, cause in self.unusable.items()])
        self._trials = self._schedule(usable, round(repeats * len(usable)))
        self._items = np.array([song for song, _ in self._trials])
        self._numbers = {trial: item for item, trial in enumerate(self._trials)}

    def _schedule(self, songs: list[int], repeats: int) -> list[tuple[int, int]]:
        """Repeats come from the first half, and at least a quarter of the songs later."""
        order = sorted(songs, key=lambda song: self._draw(song, "order"))
        places = {(song, 0): float(place) for place, song in enumerate(order)}
        early = order[: max(repeats, len(order) // 2)]
        for song in sorted(early, key=lambda song: self._draw(song, "repeat"))[:repeats]:
            earliest = places[song, 0] + max(1.5, len(order) / 4)
            places[song, 1] = earliest + self._draw(song, "gap") * max(0, len(order) - earliest)
        return sorted(places, key=places.__getitem__)

    def _draw(self, song: int, purpose: str) -> float:
        """From 0 to 1, by the song's name, so that adding a song does not reshuffle the others."""
        key = f"{self._seed} {self.listener} {self.songs.ids[song]!r} {purpose}"
        return int.from_bytes(hashlib.sha256(key.encode()).digest()[:6]) / 2**48

    def _item_of(self, row: Row) -> int | None:
        song, repeat = self.index.find(row.rating), int(str(row.cells.get("repeat")) == "1")
        return None if song is None else self._numbers.get((song, repeat))

    def _extra_cells(self, item: int) -> dict[str, Any]:
        return {"trial": item + 1, "repeat": self._trials[item][1], "seed": self._seed}

    def _view(self, rated: dict[int, Row]) -> dict[str, Any]:
        total = len(self._items)
        item = min(set(range(total)) - set(rated) - self._skipped, default=None)
        current = None if item is None else {"item": item, "name": f"Excerpt {item + 1}"}
        return {"study": True, "total": total, "current": current, "rated": [], "map": []}
