"""Cutting songs into windows, to follow them through time."""

import numpy as np

from pmer.arrays import Array
from pmer.data.recordings import Recordings
from pmer.data.segments import Spans, cut
from pmer.errors import PmerError
from pmer.io.audio import Audio
from pmer.parallel import Workers


def cut_into_windows(
    recordings: Recordings, seconds: float, length: float, workers: Workers
) -> tuple[Recordings, Array]:
    """Windows of `length` seconds, one every `seconds`, and the id of each one's song."""

    def spans(audio: Audio, start: float, end: float) -> Spans:
        first, last = np.nan_to_num(start), np.fmin(end, audio.duration)
        latest = max(first, last - length)
        starts = [*np.arange(first, latest - seconds / 2, seconds), latest]
        return [(begin, min(begin + length, last)) for begin in starts]

    if recordings.imported:
        raise PmerError("following a song through time needs its audio")
    return cut(recordings, spans, workers)
