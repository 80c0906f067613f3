"""Soundtracks, Set 1: mean ratings of film-music clips, on 1 to 7."""

import os
from pathlib import Path

from pmer.data.ratings import Rating, read_rating_table
from pmer.data.recordings import Recordings
from pmer.errors import PmerError
from pmer.experiments.corpora.layout import files_named, find_file
from pmer.io.tables import Table

CLIPS = 360
_COLUMNS = ("number", "valence", "energy", "listener")


def read(folder: Path, audio: Path | None) -> tuple[Recordings, list[Rating]]:
    """A song's group is its album. Ratings come in the track list's order."""
    tracks = Table(find_file(folder, "set1_tracklist.csv"), ["nro", "album_name"]).records()
    albums = {
        row["nro"].zfill(3): row["album_name"].replace("Portait", "Portrait") for row in tracks
    }
    table = Table(find_file(folder, "mean_ratings_set1.csv"), _COLUMNS[:3])
    ratings = {row.song.zfill(3): row for row in read_rating_table(table, (1, 7), _COLUMNS)}
    # Set 2 numbers its clips from 001 too.
    beside = next((path for path in sorted(folder.rglob("[Ss]et1")) if path.is_dir()), folder)
    place = audio or Path(os.environ.get("PMER_SOUNDTRACKS_AUDIO") or beside)
    try:
        files = files_named(place, r"\d{3}", "Soundtracks")
    except PmerError as error:
        raise PmerError(
            f"{error}: name their folder by --audio or PMER_SOUNDTRACKS_AUDIO"
        ) from None
    return Recordings.of(files, paths=[path for _, path in files.values()]), [
        ratings[song]._replace(song=song, group=album)
        for song, album in albums.items()
        if song in ratings
    ]
