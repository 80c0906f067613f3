"""Cutting long speech into turns."""

import math

import numpy as np

from pmer.data.recordings import Recordings
from pmer.data.segments import Spans, cut
from pmer.io.audio import Audio
from pmer.parallel import Workers
from pmer.speech import pauses

LONGEST_WHOLE = 30  # seconds
_LONGEST_GIVEN_SPAN = 600  # a span that the user chose stays whole up to this length
_LEVEL_RATE = 8000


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

    return cut(recordings, spans, workers)[0]
