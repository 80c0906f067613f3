"""Cutting long recordings into rows of their own, and naming the recordings that rows come from."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from os.path import commonpath
from pathlib import Path

import numpy as np

from pmer.arrays import Array, texts
from pmer.data.folders import ids_of
from pmer.data.recordings import Recordings
from pmer.errors import PmerError
from pmer.io.audio import Audio
from pmer.parallel import Workers

Spans = list[tuple[float, float]]


def cut(
    recordings: Recordings, spans_of: Callable[[Audio, float, float], Spans], workers: Workers
) -> tuple[Recordings, Array]:
    """The segments, and the id of the row that each was cut from."""

    def spans(row: int) -> Spans:
        try:
            with Audio(recordings.paths[row], recordings.channels[row]) as audio:
                return spans_of(audio, recordings.starts[row], recordings.ends[row])
        except PmerError:
            return []  # left whole; extracting its features will give the cause

    if recordings.imported:
        return recordings, recordings.ids
    found = workers.map_in_batches(spans, range(len(recordings)), "Reading lengths")
    segments, rows = into_segments(recordings, found)
    return segments, recordings.ids[rows]


def into_segments(recordings: Recordings, spans: Sequence[Spans]) -> tuple[Recordings, Array]:
    """Rows id#1, id#2, … for each row's spans, and the row of each. One without any stays whole."""
    counts = np.array([len(each) for each in spans])
    rows = np.repeat(np.arange(len(recordings)), np.maximum(counts, 1))
    if not counts.any():
        return recordings, rows
    segments = recordings.take(rows)
    is_segment = counts[rows] > 0
    times = np.round([span for each in spans for span in each], 3)
    segments.starts[is_segment], segments.ends[is_segment] = times.T
    numbers = texts(f"#{n + 1}" if count else "" for count in counts for n in range(count or 1))
    segments = replace(segments, ids=segments.ids + numbers)
    segments.check_distinct()
    return segments, rows


def recording_names(clips: Recordings) -> Array:
    """Each row's Kaldi recording id, or else its file's path below the folder of all the files.

    A name belongs to one file, and leads out of no folder. Audio in memory has its row's id.
    """
    paths = [path for path in dict.fromkeys(clips.paths) if isinstance(path, str) and path]
    root = commonpath([Path(path).parent for path in paths]) if paths else ""
    below = ids_of([Path(path).relative_to(root).as_posix() for path in paths])
    name_of = dict(zip(paths, below, strict=True))
    files = Counter(name for name, _ in set(zip(clips.recording_ids, clips.paths, strict=True)))
    usable = {
        name
        for name, count in files.items()
        if name and count == 1 and not Path(name).anchor and ".." not in Path(name).parts
    }
    return texts(
        name if name in usable else name_of.get(path, own)
        for name, path, own in zip(clips.recording_ids, clips.paths, clips.ids, strict=True)
    )
