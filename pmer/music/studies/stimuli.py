"""The songs that a study's ratings name, with their audio where there is any."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pmer.arrays import Array, blanks, texts
from pmer.data.matching import SongIndex
from pmer.data.ratings import Rating
from pmer.data.sources import Sources, read_recordings
from pmer.errors import PmerError
from pmer.music.tags import Tags, files_of, tags_of
from pmer.parallel import Workers


class Stimuli(NamedTuple):
    rows: Array  # for each rating, its song
    ids: Array
    tags: Tags
    paths: Array
    spans: Array
    missing: dict[str, str]


def stimuli_of(ratings: Sequence[Rating], songs: Sources | None, workers: Workers) -> Stimuli:
    """With audio, a song that was renamed during the study is still one song."""
    index = None if songs is None else SongIndex(read_recordings(songs), workers)
    found = [index.find(rating) if index else None for rating in ratings]
    names = [
        index.songs.ids[row] if index and row is not None else rating.song
        for rating, row in zip(ratings, found, strict=True)
    ]
    ids, rows = np.unique(texts(names), return_inverse=True)
    tags, paths = Tags(blanks(len(ids)), blanks(len(ids))), blanks(len(ids))
    spans, missing = np.full((len(ids), 2), np.nan), {}
    if index:
        heard = {row: own for row, own in zip(rows, found, strict=True) if own is not None}
        missing = {
            name: index.why_missing(name) for row, name in enumerate(ids) if row not in heard
        }
        if not heard:
            raise PmerError(f"no rated song is among the songs: {missing[ids[0]]}")
        audio, places = index.songs.take(np.array([*heard.values()])), [*heard]
        tags.artists[places], tags.titles[places] = tags_of(audio)
        paths[places], spans[places] = files_of(audio), np.column_stack([audio.starts, audio.ends])
    return Stimuli(rows, ids, tags, paths, spans, missing)
