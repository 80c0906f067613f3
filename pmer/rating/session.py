"""Which song comes next, and what the listener is shown."""

import hashlib
from abc import ABC, abstractmethod
from dataclasses import replace
from typing import Any

import numpy as np

from pmer.data.matching import SongIndex
from pmer.data.ratings import Rating
from pmer.data.recordings import Recordings
from pmer.errors import DataError, PmerError, UsageError
from pmer.io.audio import Audio, excerpt
from pmer.music.jobs import given_ratings
from pmer.music.library import Library
from pmer.music.model import UNNAMED_LISTENER, AnyModel, as_listener_model
from pmer.parallel import Workers
from pmer.rating.store import RatingFile, Row
from pmer.stages.validate import unusable

EXCERPT_SECONDS = 30


class Session(ABC):
    """An item is what the page asks about; the page knows it by its number alone."""

    def __init__(self, songs: Recordings, store: RatingFile, listener: str) -> None:
        if songs.imported:
            raise PmerError("rating needs the songs' audio, not their features")
        self.songs, self.index, self.store, self.listener = songs, SongIndex(songs), store, listener
        self.unusable: dict[str, str] = {}
        self._items = np.arange(len(songs))  # each item's song
        self._rows, self._skipped = store.rows(), set[int]()
        self._history: list[tuple[int, list[Row] | None]] = []  # the rows replaced; None for a skip
        self._recalled: int | None = None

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
        self._history.append(
            (item, self._replace(item, [Row.new(rating, **self._extra_cells(item))]))
        )
        if item == self._recalled:
            self._recalled = None

    def skip(self, item: int) -> None:
        self._song_of(item)
        self._skipped.add(item)
        self._history.append((item, None))
        self._recalled = None

    def undo(self) -> None:
        if self._history:
            item, before = self._history[-1]
            if before is not None:
                self._replace(item, before)
            self._skipped.discard(item)
            self._history.pop()
            self._recalled = None if before else item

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


class LearningSession(Session):
    """Asks about the most informative song, and shows the model as it learns."""

    def __init__(
        self,
        songs: Recordings,
        store: RatingFile,
        listener: str | None,
        model: AnyModel,
        workers: Workers,
    ) -> None:
        self._model = as_listener_model(model)
        known = (
            sorted({row.rating.listener for row in store.rows()} - {""}) or self._model.listeners
        )
        if not listener and len(known) > 1:
            raise UsageError(
                f"say with --listener who is rating; so far there are {', '.join(known[:10])}"
            )
        super().__init__(songs, store, listener or next(iter(known), UNNAMED_LISTENER))
        self._library = Library.of(songs, self._model, workers)
        self.unusable = self._library.skipped

    def _item_of(self, row: Row) -> int | None:
        song = self.index.find(row.rating)
        return song if song is not None and not self._library.errors[song] else None

    def _view(self, rated: dict[int, Row]) -> dict[str, Any]:
        library, rows = self._library, np.array(list(rated), np.intp)
        ratings = [row.rating for row in rated.values()]
        given = given_ratings(ratings, rows, self.index, library.encoded[rows], self.listener)
        model = replace(self._model, ratings=self._model.ratings.updated(given))
        allowed = library.usable
        allowed[[*rated, *self._skipped]] = False
        if self._recalled is None or not allowed[self._recalled]:
            self._recalled = next(
                iter(library.next_to_rate(model, self.listener, 1, allowed).tolist()), None
            )
        current = self._recalled
        means = model.listener(self.listener, library.encoded).predict(library.encoded).mean
        places = np.clip(means, -1, 1).round(3).tolist()
        # The song being rated has no dot, so that the model's guess cannot sway its rating.
        for row in (*np.flatnonzero(~library.usable), *([] if current is None else [current])):
            places[row] = None
        return {
            "study": False,
            "total": int(library.usable.sum()),
            "current": None
            if current is None
            else {"item": current, "name": self.songs.ids[current]},
            "rated": [
                {
                    "item": item,
                    "name": self.songs.ids[item],
                    "valence": each.valence,
                    "arousal": each.arousal,
                }
                for item, each in zip(rated, ratings, strict=True)
            ],
            "map": places,
        }


class StudySession(Session):
    """A seeded order with hidden repeats. It shows no names, no earlier ratings and no model."""

    def __init__(
        self, songs: Recordings, store: RatingFile, listener: str, seed: int, repeats: float
    ) -> None:
        super().__init__(songs, store, listener)
        self._seed, self.unusable = seed, unusable(songs, Workers())

        def draw(row: int, purpose: str) -> float:
            """From the song's name, so that other songs coming or going leave its place alone."""
            digest = hashlib.sha256(f"{seed} {listener} {songs.ids[row]!r} {purpose}".encode())
            return int.from_bytes(digest.digest()[:6]) / 2**48

        usable = [row for row, name in enumerate(songs.ids) if name not in self.unusable]
        if not usable:
            raise DataError([f"{name}: {cause}" for name, cause in self.unusable.items()])
        order = sorted(usable, key=lambda row: draw(row, "order"))
        count, trials = (
            round(repeats * len(order)),
            [(float(n), row, 0) for n, row in enumerate(order)],
        )
        # Repeats come from the first half, and a quarter of the songs later at the least.
        for place, row, _ in sorted(
            trials[: max(count, len(order) // 2)], key=lambda t: draw(t[1], "repeat")
        )[:count]:
            earliest = place + max(1.5, len(order) / 4)
            trials.append((earliest + draw(row, "gap") * max(0, len(order) - earliest), row, 1))
        self._trials = [(row, repeat) for _, row, repeat in sorted(trials)]
        self._items = np.array([row for row, _ in self._trials])
        self._numbers = {trial: item for item, trial in enumerate(self._trials)}

    def _item_of(self, row: Row) -> int | None:
        song, repeat = self.index.find(row.rating), int(str(row.cells.get("repeat")) == "1")
        return None if song is None else self._numbers.get((song, repeat))

    def _extra_cells(self, item: int) -> dict[str, Any]:
        return {"trial": item + 1, "repeat": self._trials[item][1], "seed": self._seed}

    def _view(self, rated: dict[int, Row]) -> dict[str, Any]:
        waiting = (
            item
            for item in range(len(self._items))
            if item not in rated and item not in self._skipped
        )
        current = next(({"item": item, "name": f"Excerpt {item + 1}"} for item in waiting), None)
        return {
            "study": True,
            "total": len(self._items),
            "current": current,
            "rated": [],
            "map": [],
        }
