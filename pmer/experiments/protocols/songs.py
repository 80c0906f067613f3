"""The music experiments."""

from pathlib import Path

import numpy as np

from pmer.arrays import Array, blanks, texts
from pmer.data.matching import SongIndex, rated_songs
from pmer.data.ratings import Rating, Ratings, read_ratings
from pmer.data.recordings import Recordings, join
from pmer.data.sources import read_recordings
from pmer.errors import UsageError
from pmer.experiments.corpora import amg1608, deam, deap, emotify, manifest, soundtracks
from pmer.experiments.dataset import Dataset, Split
from pmer.experiments.protocols import listeners
from pmer.experiments.protocols.request import Request
from pmer.music.tags import grouped_by_artist

_SONG_FOLDS = 5
_FEWEST_LISTENERS = 4
_USEFUL_POOL = 8


def deam_listeners(request: Request) -> Dataset:
    songs, rows = deam.read(request.folder("deam"), request.audio)
    notes = request.shortfall(len(rows), deam.RATINGS, "ratings")
    songs, ratings = rated_songs(songs, rows)
    if songs.imported:
        notes += ("The songs come from a table of features, which stands in for their audio.",)
    notes += ("Artists recur across folds.",)
    fold_of_song = songs.ids.astype(int).argsort().argsort() % 2
    pool, campaigns = (
        request.settings.splits.pool or listeners.POOL,
        map(deam.campaign_of, songs.ids),
    )
    splits = listeners.crossed_folds(
        ratings, fold_of_song, pool, request.settings, texts(campaigns)
    )
    if request.settings.splits.known_songs:
        splits = listeners.with_known_songs(ratings, splits)
    return Dataset("deam", "music", songs, splits, ratings, notes=notes)


def amg1608_listeners(request: Request) -> Dataset:
    folder = request.folder("amg1608")
    songs, ratings = rated_songs(*amg1608.read(folder, request.settings.splits.zero_is_missing))
    notes = request.shortfall(len(songs), amg1608.SONGS, "songs")
    pool, fold_of_song = request.settings.splits.pool or listeners.POOL, np.arange(len(songs)) % 2
    splits = listeners.crossed_folds(ratings, fold_of_song, pool, request.settings, None)
    return Dataset("amg1608", "music", songs, splits, ratings, notes=notes)


def soundtracks_albums(request: Request) -> Dataset:
    songs, rows = soundtracks.read(request.folder("soundtracks"), request.audio)
    notes = request.shortfall(len(rows), soundtracks.CLIPS, "clips")
    songs, ratings = rated_songs(songs, rows)
    albums = list(dict.fromkeys(row.group.casefold() for row in rows))
    numbers = np.array([albums.index(album) for album in songs.groups])
    splits = listeners.song_folds(ratings, numbers % (request.settings.splits.folds or _SONG_FOLDS))
    return Dataset("soundtracks", "music", songs, splits, ratings, notes=notes)


def emotify_genres(request: Request) -> Dataset:
    """Each popular genre is tested by a model that has met neither it nor its artists."""
    songs, shares = emotify.read(request.folder("emotify"), request.audio)
    notes = request.shortfall(len(songs), emotify.CLIPS, "clips")
    notes += (
        "Valence and arousal are stand-ins, made from votes for words: nobody rated them. "
        "Classical music is only trained on.",
    )
    ratings = Ratings(np.arange(len(songs)), blanks(len(songs)), emotify.stand_ins(shares))
    splits = tuple(
        Split(genre, train, test, train_ratings=train, test_ratings=test)
        for genre, (train, test) in emotify.genre_folds(songs).items()
    )
    return Dataset("emotify", "music", songs, splits, ratings, notes=notes)


def mer60_amg240(request: Request) -> Dataset:
    parts, rows, notes = [], [], list[str]()
    corpora = {"mer60": 60, "amg240": 240}
    for (name, whole), folder in zip(corpora.items(), request.folders(*corpora), strict=True):
        own_rows = read_ratings(folder / "ratings.csv", request.scale or (-1, 1))
        songs = manifest.read_songs(folder)
        found = SongIndex(songs).find_all(own_rows)
        notes += request.shortfall(len(set(found)), whole, f"{name} songs")
        parts.append(songs.as_corpus(name))
        rows += [
            row._replace(song=song, listener=row.listener and f"{name}/{row.listener}")
            for row, song in zip(own_rows, parts[-1].ids[found], strict=True)
        ]
    songs, ratings = rated_songs(join(parts), rows)
    folds, tested = request.settings.splits.folds or 4, songs.corpora == "amg240"
    split = listeners.adaptation_folds(ratings, tested, folds, True, request.settings)
    return Dataset(request.name, "music", songs, (split,), ratings, notes=tuple(notes))


def deap_listeners(request: Request) -> Dataset:
    corpus = deap.read(request.folder("deap"), request.audio)
    tested = {rating.song for rating in corpus.laboratory}
    background = [rating for rating in corpus.online if rating.song not in tested]
    songs, ratings = rated_songs(corpus.songs, background + corpus.laboratory)
    notes = request.shortfall(len(songs), deap.CLIPS, "clips")
    notes += request.shortfall(len(tested), deap.LABORATORY_CLIPS, "laboratory clips")
    is_tested = np.isin(np.arange(len(songs)), SongIndex(songs).find_all(corpus.laboratory))
    folds = request.settings.splits.folds or 5
    split = listeners.adaptation_folds(ratings, is_tested, folds, False, request.settings)
    return Dataset("deap", "music", songs, (split,), ratings, notes=notes)


def custom(request: Request) -> Dataset:
    """DEAM's protocol where there are enough listeners, else Soundtracks'."""
    songs, ratings = rated_songs(*_custom_sources(request), request.workers)
    songs, settings = grouped_by_artist(songs), request.settings
    numbers = np.unique(songs.units, return_inverse=True)[1]
    names = ratings.listeners[ratings.listeners != ""]
    counts = np.unique(names, return_counts=True)[1]
    if pool := settings.splits.pool or _usual_pool(counts):
        splits = listeners.crossed_folds(ratings, numbers % 2, pool, settings, None)
        note = _left_out(counts, pool, splits)
        if settings.splits.known_songs:
            splits = listeners.with_known_songs(ratings, splits)
    else:
        splits = listeners.song_folds(ratings, numbers % (settings.splits.folds or _SONG_FOLDS))
        note = (
            f"None of the {len(counts)} listeners is adapted to: that takes {_FEWEST_LISTENERS} "
            "who rated 10 songs each."
        )
    return Dataset(request.name, "music", songs, splits, ratings, notes=(note,) * bool(len(counts)))


def _custom_sources(request: Request) -> tuple[Recordings, list[Rating]]:
    if len(request.sources) not in (1, 2):
        raise UsageError(f"{request.name} takes a folder with ratings.csv, or RATINGS and SONGS")
    first: Path = request.sources[0]
    table = first / "ratings.csv" if first.is_dir() else first
    if len(request.sources) == 2:
        songs = read_recordings(request.sources[1], command_output=request.command_output)
    else:
        songs = manifest.read_songs(table.parent, request.audio)
    return songs, read_ratings(table, request.scale)


def _usual_pool(counts: Array) -> int:
    """A multiple of 4, up to 60, which half of those who can fill a useful pool can fill."""
    if len(counts) < _FEWEST_LISTENERS:
        return 0
    counts = np.sort(counts)[::-1]
    able = int(np.sum(counts >= listeners.TARGET_POOLS * _USEFUL_POOL))
    songs = counts[max(_FEWEST_LISTENERS, (able + 1) // 2) - 1]
    return min(listeners.POOL, int(songs / listeners.TARGET_POOLS) // 4 * 4)


def _left_out(counts: Array, pool: int, splits: tuple[Split, ...]) -> str:
    tested = len({episode.listener for split in splits for episode in split.episodes})
    note = f"{tested} of the {len(counts)} listeners are tested, each on a pool of {pool} ratings."
    if left_out := len(counts) - tested:
        note += (
            f" The other {left_out} rated fewer than the {listeners.TARGET_POOLS * pool:g} songs "
            "that this takes, and only train the background; a lower splits.pool tests more."
        )
    return note
