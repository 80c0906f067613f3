"""Training, adapting, predicting and suggesting."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from pmer.arrays import Array, texts
from pmer.config import Settings, load_settings
from pmer.data.embeddings import Vectors
from pmer.data.labels import check_one_spelling
from pmer.data.matching import SongIndex, rated_songs
from pmer.data.ratings import Rating, RatingSource, Scale, read_ratings, values_of
from pmer.data.sources import Sources, read_recordings
from pmer.errors import PmerError, UsageError, whole
from pmer.music.background import for_new_songs
from pmer.music.given_ratings import GivenRatings
from pmer.music.library import UNFAMILIAR, Library
from pmer.music.model import (
    UNNAMED_LISTENER,
    AnyModel,
    ListenerModel,
    MusicModel,
    as_listener_model,
)
from pmer.music.rated_audio import find_rated
from pmer.music.song_model import song_inputs
from pmer.music.tables import Moods, Suggestions
from pmer.music.tags import files_of, grouped_by_artist, tags_of
from pmer.music.windows import cut_into_windows
from pmer.parallel import Workers

_SHORTEST_WINDOW = 15  # seconds: rhythm and harmony need about as much
_UNFAMILIAR_NOTE = "speech, noise, or music unlike any that the model knows"

log = logging.getLogger("pmer")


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
    rated, table = rated_songs(read_recordings(songs), rows, workers)
    return MusicModel.fit(grouped_by_artist(rated), table, settings, workers)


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
    recordings, workers = read_recordings(songs), Workers(jobs)
    if not rows:
        return current
    names = [*current.listeners, *(row.listener for row in rows if row.listener)]
    check_one_spelling(names, "listener", "the model and the ratings")
    listener = sole_listener(current, rows)
    index, rows, found, missing = find_rated(recordings, rows, workers)
    rated, places = np.unique(found, return_inverse=True)
    library = Library.of(index.songs.take(rated), current, workers)
    given = given_ratings(rows, found, index, library.encoded[places], listener)
    skipped = missing | library.skipped
    adapted = replace(
        current.with_ratings(given.take(np.flatnonzero(library.usable[places]))),
        skipped_ids=texts(skipped),
        skipped_causes=texts(skipped.values()),
    )
    if current.listeners and not rows[0].listener:
        changed = len({*current.ratings.stamps()} - {*adapted.ratings.stamps()})
        log.info(f"The ratings name no listener: taken as {listener}'s, replacing {changed}")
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
    views = [library.place(adapted, name) for name in listeners]
    mean, covariance, rated, familiarity = (
        np.stack(parts, axis=1).reshape(-1, *parts[0].shape[1:])
        for parts in zip(*((*view.gaussians, *view[1:]) for view in views), strict=True)
    )
    rows, tags = np.repeat(np.arange(len(clips)), len(listeners)), tags_of(clips)
    unfamiliar = (familiarity < UNFAMILIAR) & library.usable[rows]
    return Moods(
        names[rows],
        texts(listeners * len(clips)),
        mean,
        covariance,
        np.column_stack([clips.starts, clips.ends])[rows],
        library.errors[rows],
        files_of(clips)[rows],
        clips.channels[rows],
        tags.artists[rows],
        tags.titles[rows],
        rated,
        texts(_UNFAMILIAR_NOTE if each else "" for each in unfamiliar),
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
    adapted, count = as_listener_model(model), whole(count, "count")
    listeners = adapted.chosen(listener)
    library = Library.of(read_recordings(songs), adapted, Workers(jobs))
    picks = {name: library.next_to_rate(adapted, name, count, library.usable) for name in listeners}
    asked = library.songs.take(np.unique(np.concatenate([*picks.values()])))
    return Suggestions(
        {name: library.songs.ids[rows].tolist() for name, rows in picks.items()},
        library.skipped,
        dict(zip(asked.ids, zip(*tags_of(asked), strict=True), strict=True)),
    )


def embed(
    songs: Sources, model: AnyModel = None, *, space: bool = False, jobs: int | None = None
) -> Vectors:
    """The features that the model takes; with `space`, the songs' points in its emotion space.

    A point is valence, arousal, then the coordinates of taste. Under AEG both are the song's π.
    """
    base, workers, clips = as_listener_model(model).base, Workers(jobs), read_recordings(songs)
    features = base.features_of(clips, workers)
    rows = np.flatnonzero(features.usable)
    vectors = song_inputs(base.songs.acoustic, features, rows, workers)
    if space:
        vectors = for_new_songs(base.songs.background).encode(vectors)
    return Vectors(clips.ids[rows], vectors, features.skipped())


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
