"""A session that asks about the most informative song, and shows the model as it learns."""

from dataclasses import replace
from typing import Any

import numpy as np

from pmer.data.recordings import Recordings
from pmer.errors import UsageError
from pmer.music.jobs import given_ratings
from pmer.music.library import Library
from pmer.music.model import UNNAMED_LISTENER, AnyModel, ListenerModel, as_listener_model
from pmer.pages.session import Session
from pmer.pages.store import RatingFile, Row
from pmer.parallel import Workers


class LearningSession(Session):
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
        in_file = sorted({row.rating.listener for row in store.rows()} - {""})
        known = in_file or self._model.listeners or [UNNAMED_LISTENER]
        if not listener and len(known) > 1:
            raise UsageError(
                f"say with --listener who is rating: {', '.join(known[:10])}, or another"
            )
        super().__init__(songs, store, listener or known[0])
        self._library = Library.of(songs, self._model, workers)
        self.unusable = self._library.skipped

    def _item_of(self, row: Row) -> int | None:
        song = self.index.find(row.rating)
        return song if song is not None and not self._library.errors[song] else None

    def _view(self, rated: dict[int, Row]) -> dict[str, Any]:
        library, model, names = self._library, self._adapted(rated), self.songs.ids
        allowed = library.usable
        allowed[[*rated, *self._skipped]] = False
        if self._current is None or not allowed[self._current]:
            best = library.next_to_rate(model, self.listener, 1, allowed)
            self._current = int(best[0]) if len(best) else None
        current, shown = None, library.usable
        if self._current is not None:
            current = {"item": self._current, "name": names[self._current]}
            shown[self._current] = False  # so that the model's guess cannot sway the rating
        means = model.listener(self.listener, library.encoded).predict(library.encoded).mean
        places = zip(np.clip(means, -1, 1).round(3).tolist(), shown.tolist(), strict=True)
        return {
            "study": False,
            "total": int(library.usable.sum()),
            "current": current,
            "rated": [
                {"item": item, "name": names[item], "valence": own.valence, "arousal": own.arousal}
                for item, (own, _) in rated.items()
            ],
            "map": [place if visible else None for place, visible in places],
        }

    def _adapted(self, rated: dict[int, Row]) -> ListenerModel:
        songs, ratings = np.array(list(rated), np.intp), [row.rating for row in rated.values()]
        encoded = self._library.encoded[songs]
        given = given_ratings(ratings, songs, self.index, encoded, self.listener)
        return replace(self._model, ratings=self._model.ratings.updated(given))
