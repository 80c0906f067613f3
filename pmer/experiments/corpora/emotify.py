"""Emotify: one-minute clips of four genres, and the words that listeners chose for each."""

from pathlib import Path

import numpy as np

from pmer.arrays import Array
from pmer.data.recordings import Recordings
from pmer.errors import PmerError
from pmer.experiments.corpora.layout import find_file
from pmer.io.tables import Table
from pmer.music.tags import grouped_by_artist

CLIPS = 400
POPULAR_GENRES = ("rock", "electronic", "pop")  # the fourth is classical
WORDS = (
    "amazement", "solemnity", "tenderness", "nostalgia", "calmness",
    "power", "joyful_activation", "tension", "sadness",
)  # fmt: skip
_CLIPS_IN_GENRE = 100


def read(folder: Path, audio: Path | None) -> tuple[Recordings, dict[str, Array]]:
    """Songs named genre/number and grouped by artist, and each word's share of their listeners."""
    table = Table(find_file(folder, "data.csv"), ["track_id", "genre", *WORDS])
    votes: dict[str, list[list[float]]] = {}
    for row in table.records():
        number = (int(table.number(row["track_id"], "track id")) - 1) % _CLIPS_IN_GENRE + 1
        chosen = [table.number(row[word], word) for word in WORDS]
        votes.setdefault(f"{row['genre']}/{number}", []).append(chosen)
    files = (audio or folder).resolve().rglob("*.mp3")
    paths = {name: str(f) for f in files if (name := f"{f.parent.name}/{f.stem}") in votes}
    if not paths:
        raise PmerError(f"{audio or folder} holds no files named as Emotify's are, as rock/1.mp3")
    songs = grouped_by_artist(Recordings.of(paths, paths=list(paths.values())))
    shares = np.array([np.mean(votes[name], axis=0) for name in songs.ids])
    return songs, dict(zip(WORDS, shares.T, strict=True))


def stand_ins(shares: dict[str, Array]) -> Array:
    """Songs × 2, on −1…1. They are made from votes: nobody rated valence or arousal."""
    lively = shares["power"] + shares["joyful_activation"] + shares["tension"]
    quiet = shares["tenderness"] + shares["calmness"] + shares["nostalgia"]
    return np.column_stack([shares["joyful_activation"] - shares["sadness"], (lively - quiet) / 3])


def genre_folds(songs: Recordings) -> dict[str, tuple[Array, Array]]:
    """For each popular genre: the rows of the other genres' other artists, and its own rows."""
    genres, folds = np.array([name.partition("/")[0] for name in songs.ids]), {}
    for genre in POPULAR_GENRES:
        if len(own := np.flatnonzero(genres == genre)):
            folds[genre] = np.flatnonzero(~np.isin(songs.units, songs.units[own])), own
    return folds
