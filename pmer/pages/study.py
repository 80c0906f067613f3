"""A session for publishable ratings: a seeded order with hidden repeats, and no feedback."""

import hashlib
from typing import Any, ClassVar

import numpy as np

from pmer.arrays import Array
from pmer.data.ratings import Rating
from pmer.data.recordings import Recordings
from pmer.data.validation import unusable
from pmer.errors import DataError, PmerError, UsageError
from pmer.pages.rating import RatingSession
from pmer.pages.store import RatingFile, Row
from pmer.parallel import Workers


class StudySession(RatingSession):
    """Its items are trials: a song, and 1 if that is its repeat."""

    ACTIONS: ClassVar = {
        name: fields for name, fields in RatingSession.ACTIONS.items() if name != "remove"
    }

    def __init__(
        self,
        songs: Recordings,
        store: RatingFile,
        listener: str,
        seed: int | None,
        repeats: float | None,
        workers: Workers,
    ) -> None:
        super().__init__(songs, store, listener, workers)
        self._seed = self._setting("seed", "--seed", seed, 0)
        self._share = self._setting("repeat_share", "--repeats", repeats, 0.1)
        self.unusable = unusable(songs, workers)
        usable = [song for song, name in enumerate(songs.ids) if name not in self.unusable]
        if not usable:
            raise DataError([f"{name}: {cause}" for name, cause in self.unusable.items()])
        self._trials = self._schedule(usable, round(self._share * len(usable)))
        self._items = np.array([song for song, _ in self._trials])
        self._numbers = {trial: item for item, trial in enumerate(self._trials)}

    def page_values(self) -> dict[str, Any]:
        return {"feedback": False}

    def rate(self, item: int, valence: float, arousal: float) -> str:
        design = {"seed": self._seed, "repeat_share": self._share}
        repeat = self._trials[item][1] if item == self._current else None
        row = self._rating(item, valence, arousal, trial=self._trial(item), repeat=repeat, **design)
        name = f"the answer to {self._name(item)}"
        if repeat is None or not self._answer(name, {item: [row]}, as_seen=True):
            raise UsageError(f"{self._name(item)} was answered elsewhere, or is not yet due.")
        return f"Saved {name}."

    def _setting[Number: (int, float)](
        self, column: str, option: str, given: Number | None, default: Number
    ) -> Number:
        """A participant goes on as they began, and a new one as the last did."""
        rows = [row for row in self._rows if row.cells.get(column)]
        own = [row for row in rows if row.judgement.listener == self.listener]
        if not own and (given is not None or not rows):
            return default if given is None else given
        text = (own or rows)[-1].cells[column]
        try:
            stored = type(default)(text.replace(",", "."))
        except ValueError:
            raise PmerError(f"{self.store.path}: {column} is {text!r}, not a number") from None
        if given is not None and round(given, 6) != stored:
            raise UsageError(f"{self.listener} began with {option} {stored}: leave {option} out")
        return stored

    def _trial(self, item: int) -> int:
        """Its place in the order, unless a change of songs gave that number to another trial."""
        own = (row for row in self._rows if row.judgement.listener == self.listener)
        used = {int(text) for row in own if (text := str(row.cells.get("trial"))).isdecimal()}
        return max(used) + 1 if item + 1 in used else item + 1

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
        key = f"{self._seed} {self.listener} {self.clips.ids[song]!r} {purpose}"
        return int.from_bytes(hashlib.sha256(key.encode()).digest()[:6]) / 2**48

    def _name(self, item: int) -> str:
        return f"Excerpt {item + 1}"

    def _item_of(self, row: Row[Rating]) -> int | None:
        song, repeat = self._song_of(row), int(str(row.cells.get("repeat")) == "1")
        return None if song is None else self._numbers.get((song, repeat))

    def _view(self, answers: dict[int, Row[Rating]], waiting: Array) -> dict[str, Any]:
        self._current = int(waiting.argmax()) if waiting.any() else None
        return {}

    def _ending(self, skipped: int) -> str:
        if skipped:
            return (
                f"The study is not complete ({self.progress()}, {skipped} skipped). "
                "Go back to the skipped excerpts, or tell the experimenter."
            )
        return f"The study is complete ({self.progress()}). Thank you."
