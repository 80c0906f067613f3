"""Splitting ratings: what the background sees, what a listener gives, and what is tested."""

from collections.abc import Iterator

import numpy as np

from pmer.arrays import Array, blanks, positions_by_value
from pmer.config import Settings
from pmer.data.ratings import Ratings
from pmer.errors import PmerError
from pmer.experiments.dataset import Episode, RatingSet, Split

POOL, REPEATS = 60, 5
# In pools: with 60, a target listener has rated 150 songs, and 75 in a fold that tests them.
TARGET_POOLS, FOLD_POOLS = 2.5, 1.25
_MOST_SETS = 8  # of one listener, so that a few prolific ones do not make up the PLDA model


def song_folds(ratings: Ratings, fold_of_song: Array) -> tuple[Split, ...]:
    """No adaptation: every rating of a fold's songs scores the background of the other folds."""
    if len(folds := np.unique(fold_of_song)) < 2:
        raise PmerError("the songs make only one fold: more songs, or more groups, are needed")
    return tuple(
        Split(
            f"fold {fold}",
            np.flatnonzero(fold_of_song != fold),
            np.flatnonzero(fold_of_song == fold),
            train_ratings=np.flatnonzero(fold_of_song[ratings.songs] != fold),
            test_ratings=np.flatnonzero(fold_of_song[ratings.songs] == fold),
        )
        for fold in folds
    )


def crossed_folds(
    ratings: Ratings, fold_of_song: Array, pool: int, settings: Settings, campaigns: Array | None
) -> tuple[Split, ...]:
    """Two folds of songs by two of listeners. A background sees neither of its test folds."""
    rng, rated = np.random.default_rng(settings.seed), positions_by_value(ratings.listeners)
    targets = [name for name, rows in rated.items() if len(rows) >= TARGET_POOLS * pool]
    campaigns = blanks(len(fold_of_song)) if campaigns is None else campaigns
    splits = []
    for song_fold, listener_fold in np.ndindex(2, 2):
        tested, in_fold = targets[listener_fold::2], fold_of_song[ratings.songs] == song_fold
        trains = ~in_fold & ~np.isin(ratings.listeners, tested)
        episodes: list[Episode] = []
        sets: list[RatingSet] = []
        for name, rows in rated.items():
            own = rng.permutation(rows[in_fold[rows] if name in tested else trains[rows]])
            if name not in tested:
                sets += _sets(name, own, settings, training=True)
            elif len(own) >= FOLD_POOLS * pool:
                names, counts = np.unique(campaigns[ratings.songs[own]], return_counts=True)
                sets += _sets(name, own, settings, training=False, campaign=names[counts.argmax()])
                for repeat in range(settings.splits.repeats or REPEATS):
                    drawn = rng.permutation(own)
                    episodes.append(Episode(name, repeat, drawn[:pool], np.sort(drawn[pool:])))
        if episodes:
            splits.append(
                Split(
                    f"songs {song_fold}, listeners {listener_fold}",
                    np.flatnonzero(fold_of_song != song_fold),
                    np.flatnonzero(fold_of_song == song_fold),
                    train_ratings=np.flatnonzero(trains),
                    episodes=tuple(episodes),
                    rating_sets=tuple(sets),
                )
            )
    if not splits:
        raise PmerError(f"no listener rated {TARGET_POOLS * pool:g} songs: lower splits.pool")
    return tuple(splits)


def with_known_songs(ratings: Ratings, splits: tuple[Split, ...]) -> tuple[Split, ...]:
    """The same episodes again, on backgrounds that have other listeners' ratings of every song."""
    known = []
    for fold in (0, 1):
        own = [split for split in splits if split.name.endswith(f"listeners {fold}")]
        episodes = tuple(episode for split in own for episode in split.episodes)
        trains = np.flatnonzero(~np.isin(ratings.listeners, [each.listener for each in episodes]))
        tested = np.array([song for split in own for song in split.test], np.intp)
        if np.isin(tested, songs := np.unique(ratings.songs[trains])).any():
            name = f"known songs, listeners {fold}"
            known.append(
                Split(
                    name, songs, np.sort(tested), None, trains, episodes=episodes, known_songs=True
                )
            )
    return (*splits, *known)


def adaptation_folds(
    ratings: Ratings, is_tested_song: Array, folds: int, adapt_on_one: bool, settings: Settings
) -> Split:
    """The paper's protocol: a background on other songs, and cross-validation for each listener."""
    rng, tested = np.random.default_rng(settings.seed), is_tested_song[ratings.songs]
    songs, episodes = np.flatnonzero(is_tested_song), []
    rated = {n: rows[tested[rows]] for n, rows in positions_by_value(ratings.listeners).items()}
    for repeat in range(settings.splits.repeats or REPEATS):
        fold_of_song = np.zeros(len(is_tested_song), int)
        fold_of_song[rng.permutation(songs)] = np.arange(len(songs)) % folds
        for name, rows in rated.items():
            for fold in range(folds):
                adapts = (fold_of_song[ratings.songs[rows]] == fold) == adapt_on_one
                if adapts.any() and not adapts.all():
                    pool = rng.permutation(rows[adapts])[: settings.splits.pool or None]
                    episodes.append(Episode(name, repeat, pool, rows[~adapts]))
    return Split(
        "all",
        np.flatnonzero(~is_tested_song),
        songs,
        train_ratings=np.flatnonzero(~tested),
        episodes=tuple(episodes),
    )


def _sets(
    listener: str, rows: Array, settings: Settings, *, training: bool, campaign: str = ""
) -> Iterator[RatingSet]:
    size = settings.splits.set_size
    if (count := min(len(rows) // size, _MOST_SETS)) < 2:
        return
    for part in rows[: count * size].reshape(count, size):
        yield RatingSet(listener, "train" if training else "verify", part, campaign)
    if not training:
        yield RatingSet(listener, "first half", rows[::2], campaign)
        yield RatingSet(listener, "second half", rows[1::2], campaign)
