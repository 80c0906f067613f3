"""Who speaks when, in a recording with a microphone for each speaker."""

from itertools import combinations

import numpy as np

from pmer.arrays import Array

_SMOOTHING = 5  # steps; crosstalk comes late, and lingers
_ABOVE_CROSSTALK = 6  # dB
_ALIKE = 3  # dB


def own_speech(speech: Array, powers: Array) -> Array | None:
    """Channels × steps: the speech that is not another channel's crosstalk.

    While one of two speakers talks, their channels' levels differ by a steady amount. The two
    amounts are read off the recording, so gains may differ, and both may talk at once. None where
    no two channels differ, as in a stereo mix.
    """
    if speech.shape[1] < _SMOOTHING:
        return None
    window = np.ones(_SMOOTHING)
    levels = np.array([10 * np.log10(np.convolve(row, window, "same") + 1e-12) for row in powers])
    own, differ = speech.copy(), False
    for one, other in combinations(range(len(speech)), 2):
        difference = levels[one] - levels[other]
        heard = difference[speech[one] | speech[other]]
        low, high = np.percentile(heard, [2, 98]) if len(heard) else (0, 0)
        if high - low > 3 * _ABOVE_CROSSTALK:
            # The extremes overshoot, so each speaker's amount is the median on their side.
            middle = (low + high) / 2
            low, high = np.median(heard[heard < middle]), np.median(heard[heard > middle])
            own[one] &= ~speech[other] | (difference > min(middle, low + _ABOVE_CROSSTALK))
            own[other] &= ~speech[one] | (difference < max(middle, high - _ABOVE_CROSSTALK))
            differ = True
        elif len(heard):  # both hear one speaker, whose microphone is the louder
            louder, fainter = (one, other) if np.median(heard) >= 0 else (other, one)
            own[fainter] &= ~speech[louder]
            differ |= abs(np.median(heard)) > _ALIKE
    return own if differ else None
