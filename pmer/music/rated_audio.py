"""Finding the audio of rated songs, which may lie outside the folder that was given."""

from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from os.path import commonpath
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pmer.arrays import Array
from pmer.data.folders import ids_of, without_extension
from pmer.data.matching import SongIndex
from pmer.data.ratings import Rating
from pmer.data.recordings import Recordings
from pmer.errors import PmerError
from pmer.io.tables import clean
from pmer.music.tags import files_of
from pmer.parallel import Workers


class RatedAudio(NamedTuple):
    library: SongIndex
    ratings: list[Rating]  # those whose audio is there
    rows: Array  # of the library's songs, one for each of those ratings
    missing: dict[str, str]  # the cause for each other song


def find_rated(songs: Recordings, ratings: Sequence[Rating], workers: Workers) -> RatedAudio:
    """A rating with a fingerprint may outlive its audio. Any other without audio is a mistake."""
    index = SongIndex(_whole_library(songs, {rating.song for rating in ratings}), workers)
    gone = [bool(rating.fingerprint) and index.find(rating) is None for rating in ratings]
    kept = [rating for rating, lost in zip(ratings, gone, strict=True) if not lost or all(gone)]
    rows, found = index.find_all(kept), {rating.song for rating in kept}
    names = sorted({rating.song for rating in ratings} - found)
    return RatedAudio(index, kept, rows, {name: index.why_missing(name) for name in names})


def _whole_library(songs: Recordings, names: set[str]) -> Recordings:
    """The songs and the named files, as seen from the folder that has most of those names."""
    files, index = files_of(songs), SongIndex(songs)
    known = sum(_is_among(name, index) for name in names)
    if known == len(names) or not all(files) or not np.isnan([songs.starts, songs.ends]).all():
        return songs

    @cache
    def listing(folder: Path) -> dict[str, str]:
        with suppress(OSError, ValueError):
            found = [file for file in folder.iterdir() if without_extension(file.name) != file.name]
            stems = {clean(without_extension(file.name)): str(file) for file in found}
            return stems | {clean(file.name): str(file) for file in found}
        return {}

    def named_under(root: Path) -> list[str]:
        places = (root / name.replace("\\", "/") for name in names)
        return [file for place in places if (file := listing(place.parent).get(clean(place.name)))]

    try:
        folder = Path(commonpath([Path(file).parent for file in files]))
    except ValueError:  # the songs share no folder
        return songs
    root = max([folder, *folder.parents], key=lambda each: len(named_under(each)))
    if len(named := named_under(root)) <= known:
        return songs
    paths = [path for path in dict.fromkeys([*files, *named]) if Path(path).is_relative_to(root)]
    return Recordings.of(ids_of([Path(p).relative_to(root).as_posix() for p in paths]), paths=paths)


def _is_among(name: str, index: SongIndex) -> bool:
    with suppress(PmerError):  # an ambiguous name is refused later, with its line
        return index.named(name) is not None
    return True
