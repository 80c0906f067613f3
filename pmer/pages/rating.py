"""What every session of rating songs shares."""

from dataclasses import replace
from typing import Any, ClassVar

from pmer.data.matching import SongIndex
from pmer.data.ratings import Rating
from pmer.data.recordings import Recordings
from pmer.errors import UsageError
from pmer.io.tables import clean, spelling_key
from pmer.pages.session import Session
from pmer.pages.store import RatingFile, Row
from pmer.parallel import Workers


class RatingSession(Session[Rating]):
    TEMPLATE, ANSWERED = "rate.html", "rated"
    ACTIONS: ClassVar = Session.ACTIONS | {
        "rate": {"item": int, "valence": float, "arousal": float}
    }

    def __init__(
        self, songs: Recordings, store: RatingFile, listener: str, workers: Workers
    ) -> None:
        super().__init__(songs, store)
        if not clean(listener).strip():
            raise UsageError("--listener is blank: give a name or an id")
        names = {row.judgement.listener for row in self._rows}
        spellings = {spelling_key(name): name for name in names}
        self.listener = spellings.get(spelling_key(listener)) or clean(listener)
        self.index = SongIndex(songs, workers)

    def progress(self, answers: dict[int, Row[Rating]] | None = None) -> str:
        return f"{self.listener}: {super().progress(answers)}"

    def _song_of(self, row: Row[Rating]) -> int | None:
        own = row.judgement.song and row.judgement.listener in ("", self.listener)
        return self.index.find(row.judgement) if own else None

    def _rating(self, item: int, valence: float, arousal: float, **more: Any) -> Row[Rating]:
        song = self._clip_of(item)
        if not (abs(valence) <= 1 and abs(arousal) <= 1):
            raise UsageError("valence and arousal must lie between -1 and 1")
        name, mark = self.clips.ids[song], self.index.fingerprint(song)
        rating = Rating(name, round(valence, 3), round(arousal, 3), self.listener, fingerprint=mark)
        cells = {key: value for key, value in rating._asdict().items() if key in self.store.COLUMNS}
        return self.store.new_row(rating, **cells, scale_low=-1.0, scale_high=1.0, **more)

    def _tidied(self, rows: list[Row[Rating]]) -> list[Row[Rating]]:
        """Ratings that name no listener become this one's."""
        return [
            replace(row, cells=row.cells | {"listener": self.listener})
            if row.judgement.song and not row.judgement.listener
            else row
            for row in rows
        ]
