"""Cutting long recordings into rows of their own."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from pmer.arrays import Array, texts
from pmer.data.recordings import Recordings
from pmer.errors import PmerError
from pmer.features import pauses
from pmer.io.audio import Audio
from pmer.parallel import Workers

LONGEST_WHOLE = 30  # seconds
_LONGEST_GIVEN_SPAN = 600  # a span that the user chose stays whole up to this length
_LEVEL_RATE = 8000

Spans = list[tuple[float, float]]


def cut_at_pauses(recordings: Recordings, workers: Workers) -> Recordings:
    """Speech over 30 s becomes segments id#1, id#2, …"""

    def spans(audio: Audio, start: float, end: float) -> Spans:
        first = np.nan_to_num(start)
        longest = LONGEST_WHOLE if math.isnan(end) else _LONGEST_GIVEN_SPAN
        known = audio.duration_is_exact or not math.isnan(end)
        if known and np.fmin(end, audio.duration) - first <= longest:
            return []
        level = pauses.levels(audio.blocks(_LEVEL_RATE, start, end), _LEVEL_RATE)
        steps = pauses.speech_spans(level) if len(level) * pauses.STEP > longest else []
        return [(first + a * pauses.STEP, first + b * pauses.STEP) for a, b in steps]

    return _cut(recordings, spans, workers)[0]


def cut_into_windows(
    recordings: Recordings, seconds: float, length: float, workers: Workers
) -> tuple[Recordings, Array]:
    """Windows of `length` seconds, one every `seconds`, and the id of each one's song."""

    def spans(audio: Audio, start: float, end: float) -> Spans:
        duration = audio.duration
        if not audio.duration_is_exact:
            duration = sum(map(len, audio.blocks(audio.rate))) / audio.rate
        first, last = np.nan_to_num(start), np.fmin(end, duration)
        latest = max(first, last - length)
        starts = [*np.arange(first, latest - seconds / 2, seconds), latest]
        return [(begin, min(begin + length, last)) for begin in starts]

    if recordings.imported:
        raise PmerError("following a song through time needs its audio")
    return _cut(recordings, spans, workers)


def _cut(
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
    cut = recordings.take(rows)
    is_segment = counts[rows] > 0
    cut.starts[is_segment], cut.ends[is_segment] = np.round([s for e in found for s in e], 3).T
    numbers = texts(f"#{n + 1}" if count else "" for count in counts for n in range(count or 1))
    cut = replace(cut, ids=cut.ids + numbers)
    cut.check_distinct()
    return cut, recordings.ids[rows]
