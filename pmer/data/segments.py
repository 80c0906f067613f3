"""Cutting long recordings into rows of their own."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from pmer.arrays import Array, texts
from pmer.data.recordings import Recordings
from pmer.errors import PmerError
from pmer.io.audio import Audio
from pmer.parallel import Workers

Spans = list[tuple[float, float]]


def cut(
    recordings: Recordings, spans_of: Callable[[Audio, float, float], Spans], workers: Workers
) -> tuple[Recordings, Array]:
    def spans(row: int) -> Spans:
        try:
            with Audio(recordings.paths[row]) as audio:
                return spans_of(audio, recordings.starts[row], recordings.ends[row])
        except PmerError:
            return []  # left whole; extracting its features will give the cause

    if recordings.imported:
        return recordings, recordings.ids
    found = workers.map_in_batches(spans, range(len(recordings)), "Reading lengths")
    counts = np.array([len(each) for each in found])
    if not counts.any():
        return recordings, recordings.ids
    rows = np.repeat(np.arange(len(recordings)), np.maximum(counts, 1))
    segments = recordings.take(rows)
    is_segment = counts[rows] > 0
    segments.starts[is_segment], segments.ends[is_segment] = np.round(
        [s for e in found for s in e], 3
    ).T
    numbers = texts(f"#{n + 1}" if count else "" for count in counts for n in range(count or 1))
    segments = replace(segments, ids=segments.ids + numbers)
    segments.check_distinct()
    return segments, recordings.ids[rows]
