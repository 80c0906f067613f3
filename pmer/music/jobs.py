"""Training, adapting, predicting and suggesting."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from pmer.arrays import Array, texts
from pmer.config import Settings, load_settings
from pmer.data.matching import SongIndex, rated_songs
from pmer.data.ratings import Rating, RatingSource, Scale, read_ratings, values_of
from pmer.data.sources import Sources, read_recordings
from pmer.errors import PmerError, UsageError
from pmer.music.library import Library
from pmer.music.model import (
    UNNAMED_LISTENER,
    AnyModel,
    GivenRatings,
    ListenerModel,
    MusicModel,
    as_listener_model,
)
from pmer.music.tables import Moods, Suggestions
from pmer.music.windows import cut_into_windows
from pmer.parallel import Workers

_SHORTEST_WINDOW = 15  # seconds: rhythm and harmony need about as much


def train(
    ratings: RatingSource,
    songs: Sources,
    *,
    scale: Scale | None = None,
    config: str | Path | Settings = "default",
    jobs: int | None = None,
) -> MusicModel:
    """Train a background model on many listeners' ratings, or on mean ratings."""
    settings, workers, rows = load_settings(config), Workers(jobs), read_ratings(ratings, scale)
    return MusicModel.fit(*rated_songs(read_recordings(songs), rows), settings, workers)


def adapt(
    ratings: RatingSource,
    songs: Sources,
    model: AnyModel = None,
    *,
    scale: Scale | None = None,
    method: str | None = None,
    changes: Iterable[str] = (),
    jobs: int | None = None,
) -> ListenerModel:
    """Adapt to each listener in `ratings`. On an adapted model, this adds to its listeners.

    `changes` are "adaptation.key=value" texts that override the model's settings.
    """
    current, rows = as_listener_model(model), read_ratings(ratings, scale)
    settings = replace(current.base.training.settings, adaptation=current.adaptation)
    settings = settings.changed({"adaptation.method": method} if method else {}, "--method")
    current = replace(
        current, adaptation=settings.overridden(changes, only="adaptation").adaptation
    )
    index = SongIndex(read_recordings(songs))
    if not rows:
        return current
    rated, places = np.unique(found := index.find_all(rows), return_inverse=True)
    library = Library.of(index.songs.take(rated), current, Workers(jobs))
    given = given_ratings(rows, found, index, library.encoded[places], sole_listener(current, rows))
    adapted = replace(
        current,
        ratings=current.ratings.updated(given.take(np.flatnonzero(library.usable[places]))),
        skipped_ids=texts(library.skipped),
        skipped_causes=texts(library.skipped.values()),
    )
    adapted.listener(adapted.listeners[0], library.encoded)  # an unsuitable method fails here
    return adapted


def predict(
    songs: Sources,
    model: AnyModel = None,
    *,
    listener: str | None = None,
    every: float | None = None,
    jobs: int | None = None,
) -> Moods:
    """Each song's Gaussian for each listener. `every`, in seconds, follows songs through time."""
    adapted, workers, clips = as_listener_model(model), Workers(jobs), read_recordings(songs)
    listeners, names = adapted.chosen(listener), clips.ids
    if every is not None:
        if not 0.1 <= every < np.inf:
            raise UsageError(f"a song can be followed every 0.1 s or more, not every {every:g} s")
        clips, names = cut_into_windows(clips, every, max(every, _SHORTEST_WINDOW), workers)
    library = Library.of(clips, adapted, workers)
    encoded, usable = library.encoded[library.usable], library.usable
    mean = np.full((len(clips), len(listeners), 2), np.nan)
    covariance = np.full((*mean.shape, 2), np.nan)
    for column, name in enumerate(listeners):
        mean[usable, column], covariance[usable, column] = adapted.listener(name, encoded).predict(
            encoded
        )
    rows = np.repeat(np.arange(len(clips)), len(listeners))
    return Moods(
        names[rows],
        texts(listeners * len(clips)),
        np.clip(mean, -1, 1).reshape(-1, 2),
        covariance.reshape(-1, 2, 2),
        np.column_stack([clips.starts, clips.ends])[rows],
        library.errors[rows],
    )


def suggest(
    songs: Sources,
    model: AnyModel = None,
    *,
    count: int = 8,
    listener: str | None = None,
    jobs: int | None = None,
) -> Suggestions:
    """The songs whose ratings would teach the model most about each listener."""
    adapted = as_listener_model(model)
    listeners = adapted.chosen(listener)
    library = Library.of(read_recordings(songs), adapted, Workers(jobs))
    picks = {name: library.next_to_rate(adapted, name, count, library.usable) for name in listeners}
    return Suggestions(
        {n: library.songs.ids[rows].tolist() for n, rows in picks.items()}, library.skipped
    )


def given_ratings(
    rows: Sequence[Rating], found: Array, index: SongIndex, encoded: Array, listener: str
) -> GivenRatings:
    """`listener` stands in where a row names none."""
    return GivenRatings(
        texts(row.listener or listener for row in rows),
        index.songs.ids[found],
        texts(index.fingerprint(song) for song in found),
        values_of(rows),
        encoded,
    )


def sole_listener(model: ListenerModel, rows: Sequence[Rating]) -> str:
    """Whose the ratings are, if they do not say."""
    if len(model.listeners) > 1 and not all(row.listener for row in rows):
        raise PmerError(
            f"the model has several listeners ({', '.join(model.listeners[:10])}): "
            "say whose the ratings are in a listener column"
        )
    return model.listeners[0] if model.listeners else UNNAMED_LISTENER
