"""A session that asks about the most informative song, and shows the model as it learns."""

from typing import Any

import numpy as np

from pmer.arrays import Array
from pmer.data.ratings import Rating
from pmer.data.recordings import Recordings
from pmer.errors import UsageError
from pmer.music.jobs import given_ratings
from pmer.music.library import Library
from pmer.music.model import UNNAMED_LISTENER, AnyModel, ListenerModel, as_listener_model
from pmer.music.tags import tags_of
from pmer.pages.rating import RatingSession
from pmer.pages.store import RatingFile, Row
from pmer.parallel import Workers


class LearningSession(RatingSession):
    """Its items are the songs."""

    def __init__(
        self,
        songs: Recordings,
        store: RatingFile,
        listener: str | None,
        model: AnyModel,
        workers: Workers,
    ) -> None:
        self._model = as_listener_model(model)
        in_file = sorted({row.judgement.listener for row in store.rows()} - {""})
        known = in_file or self._model.listeners or [UNNAMED_LISTENER]
        if listener is None and len(known) > 1:
            raise UsageError(
                f"say with --listener who is rating: {', '.join(known[:10])}, or another"
            )
        super().__init__(songs, store, known[0] if listener is None else listener, workers)
        self._library = Library.of(songs, self._model, workers)
        self._names = tags_of(songs).captions(songs.ids).tolist()
        self.unusable = self._library.skipped

    def page_values(self) -> dict[str, Any]:
        return {"feedback": True, "data": {"names": self._names}, "skipped": self.unusable}

    def rate(self, item: int, valence: float, arousal: float) -> str:
        row = self._rating(item, valence, arousal)
        self._answer(f"the rating of {self._name(item)}", {item: [row]})
        return f"Saved {self._name(item)}: valence {valence:.2f}, arousal {arousal:.2f}."

    def _name(self, item: int) -> str:
        return self._names[item]

    def _item_of(self, row: Row[Rating]) -> int | None:
        song = self._song_of(row)
        return song if song is not None and not self._library.errors[song] else None

    def _view(self, answers: dict[int, Row[Rating]], waiting: Array) -> dict[str, Any]:
        library, model = self._library, self._adapted(answers)
        if self._current is None:
            best = library.next_to_rate(model, self.listener, 1, waiting)
            self._current = int(best[0]) if len(best) else None
        shown = library.usable
        shown[list(answers)] = False
        if self._current is not None:
            shown[self._current] = False  # so that the model's guess cannot sway the rating
        means = library.place(model, self.listener).gaussians.mean
        places = zip(means.round(3).tolist(), shown.tolist(), strict=True)
        return {
            "answers": [
                self._shown(item, point=[row.judgement.valence, row.judgement.arousal])
                for item, row in answers.items()
            ],
            "map": [place if visible else None for place, visible in places],
        }

    def _adapted(self, answers: dict[int, Row[Rating]]) -> ListenerModel:
        songs = np.array(list(answers), np.intp)
        ratings, encoded = [row.judgement for row in answers.values()], self._library.encoded[songs]
        given = given_ratings(ratings, songs, self.index, encoded, self.listener)
        return self._model.with_ratings(given)
