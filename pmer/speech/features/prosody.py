"""Pitch, voicing and voice quality, on the same 10 ms grid as the cepstra."""

from functools import cache

import numpy as np

from pmer.arrays import Array
from pmer.core.fourier import rfft
from pmer.core.framing import frame_view
from pmer.speech.features.mfcc import FRAME, HOP, RATE

LOWEST_PITCH = 60.0
HIGHEST_PITCH = 650.0
VOICE_QUALITIES = (
    "periodicity",
    "harmonics to noise",
    "cepstral peak",
    "H1 - H2",
    "H2 - H4",
    "H1 - A1",
    "H1 - A3",
    "H1 - total",
    "comb depth to 1 kHz",
    "comb depth to 2 kHz",
    "comb depth to 4 kHz",
)

_WINDOW = 720  # 45 ms: nearly three periods of the lowest pitch
_BLOCK_FRAMES = 128  # the spectra of this many stay in the processor's cache
_FFT = 1024
_BINS = _FFT // 4 + 1  # up to 4 kHz, where the harmonics are
_BIN_HERTZ = RATE / _FFT
_LAG_RATE = RATE // 2
_SHORTEST_LAG = int(_LAG_RATE / HIGHEST_PITCH)
_LONGEST_LAG = int(_LAG_RATE / LOWEST_PITCH) + 2

# The tracker's costs follow Boersma (1993).
_CANDIDATES = 5
_VOICING_THRESHOLD = 0.45
_OCTAVE_COST = 0.03
_JUMP_COST = 0.7
_SWITCH_COST = 0.2


def voice_contours(samples: Array, audible: Array) -> tuple[Array, Array]:
    """Pitch in hertz (0 where unvoiced), and frames × `VOICE_QUALITIES`.

    Only frames marked in `audible` can be voiced.
    """
    frames = frame_view(np.pad(samples, (_WINDOW - FRAME) // 2), _WINDOW, HOP)
    window, window_correlation, band = _tables()
    power = np.empty((len(frames), _BINS), np.float32)
    padded = np.zeros((min(_BLOCK_FRAMES, len(frames)), _FFT), np.float32)
    for start in range(0, len(frames), _BLOCK_FRAMES):
        block = frames[start : start + _BLOCK_FRAMES]
        windowed = padded[: len(block)]
        np.multiply(block, window, out=windowed[:, :_WINDOW])
        np.abs(rfft(windowed)[:, :_BINS], out=power[start : start + _BLOCK_FRAMES])
    np.square(power, out=power)
    power += np.float32(1e-12)

    correlation = np.fft.irfft(power * band)[:, : _LONGEST_LAG + 1]
    pitch, periodicity = _track(correlation / (correlation[:, :1] * window_correlation), audible)
    log_power = np.log(power)
    cepstral_peak = np.fft.irfft(log_power)[:, _SHORTEST_LAG:_LONGEST_LAG].max(axis=1)
    first, second, fourth = _harmonic_levels(log_power, pitch)
    qualities = [
        periodicity,
        -np.log(1.005 - periodicity),
        np.log(np.maximum(cepstral_peak, 1e-3)),
        first - second,
        second - fourth,
        first - log_power[:, _bins(300, 1000)].max(axis=1),
        first - log_power[:, _bins(2000, 4000)].max(axis=1),
        first - np.log(power.sum(axis=1)),
        *_comb_depths(log_power, pitch),
    ]
    return pitch, np.column_stack(qualities)


def _bins(low: float, high: float) -> slice:
    return slice(round(low / _BIN_HERTZ), round(high / _BIN_HERTZ))


def _harmonic_levels(log_power: Array, pitch: Array) -> Array:
    """The first, second and fourth harmonic's level in each frame."""
    centres = np.rint(np.outer([1, 2, 4], np.maximum(pitch, LOWEST_PITCH)) / _BIN_HERTZ).astype(int)
    return log_power[np.arange(len(pitch)), np.add.outer([-1, 0, 1], centres)].max(axis=0)


def _comb_depths(log_power: Array, pitch: Array) -> list[Array]:
    """How far the harmonics stand above the noise between them, in three bands."""
    step = (2 * np.pi * _BIN_HERTZ) / np.maximum(pitch, LOWEST_PITCH)
    comb = np.cos(step[:, None] * np.arange(_BINS, dtype=np.float32))
    bands = [
        (log_power[:, b], comb[:, b])
        for b in map(_bins, (50, 1000, 2000), (1000, 2000, 4000), strict=True)
    ]
    return [np.vecdot(a, b) / a.shape[1] - a.mean(axis=1) * b.mean(axis=1) for a, b in bands]


@cache
def _tables() -> tuple[Array, Array, Array]:
    window = np.hanning(_WINDOW + 2)[1:-1]
    correlation = np.correlate(window, window, "full")[_WINDOW - 1 :: 2][: _LONGEST_LAG + 1]
    hertz = np.arange(_BINS) * _BIN_HERTZ
    # Hum and an offset go, and high harmonics fade: their peaks would fall between the lags.
    band = np.clip((hertz - 35) / 30, 0, 1) / (1 + (hertz / 1000) ** 2)
    correlation /= correlation[0]
    return window.astype(np.float32), correlation.astype(np.float32), band.astype(np.float32)


def _track(correlation: Array, audible: Array) -> tuple[Array, Array]:
    """The pitch along the best path through the peaks, and each frame's highest peak."""
    heights, octaves = _peaks(correlation)
    unvoiced = np.where(audible, _VOICING_THRESHOLD, 2).astype(np.float32)
    merits = np.vstack([unvoiced, heights + _OCTAVE_COST * (octaves - 1.5)])  # state 0: unvoiced

    steps = np.full((len(merits), len(merits), len(audible)), -_SWITCH_COST, np.float32)
    steps[0, 0] = steps[:, :, 0] = 0
    steps[1:, 1:, 1:] = -_JUMP_COST * np.abs(octaves[:, None, :-1] - octaves[:, 1:])
    states = _best_path(steps + merits)[1:]
    chosen = octaves[states - 1, np.arange(len(states))]
    return np.where(states > 0, LOWEST_PITCH * 2**chosen, 0), np.maximum(heights.max(axis=0), 0)


def _peaks(correlation: Array) -> tuple[Array, Array]:
    """Heights (−1 for none) and octaves above the lowest pitch, both candidates × frames."""
    left, middle, right = (correlation[:, _SHORTEST_LAG + d : _LONGEST_LAG + d] for d in (-1, 0, 1))
    lags = np.arange(_SHORTEST_LAG, _LONGEST_LAG, dtype=np.float32)
    is_peak = (middle > left) & (middle >= right) & (middle > 0.2)
    # A period's multiples are peaks too, and must not crowd it out.
    merits = is_peak * (middle - _OCTAVE_COST * np.log2(lags / _LONGEST_LAG))
    frames, places = np.arange(len(middle)), np.empty((_CANDIDATES, len(middle)), int)
    found = np.empty(places.shape, bool)
    for rank in range(_CANDIDATES):
        places[rank] = merits.argmax(axis=1)
        found[rank] = merits[frames, places[rank]] > 0
        merits[frames, places[rank]] = 0
    left, middle, right = left[frames, places], middle[frames, places], right[frames, places]
    shift = found * (right - left) / np.maximum(2 * (2 * middle - left - right), 1e-6)
    heights = np.where(found, np.minimum(middle + (right - left) * shift / 4, 1), -1)
    return heights, np.log2(_LAG_RATE / LOWEST_PITCH / (lags[places] + shift))


def _best_path(steps: Array) -> Array:
    """The states that maximise the sum of `steps[from, to, time]`; one more than there are steps.

    Viterbi's path without a loop over time: join the steps in pairs, solve that problem of half
    the length, and fill in the states between.
    """
    size, _, count = steps.shape
    if count == 1:
        return np.array(divmod(steps.argmax(), size))
    first, second = steps[:, :, : count - 1 : 2], steps[:, :, 1::2]
    joined = (first[:, :, None] + second).max(axis=1)
    outer = _best_path(np.concatenate([joined, steps[:, :, count - count % 2 :]], axis=2))
    pairs = np.arange(count // 2)
    through = first[outer[pairs], :, pairs] + second[:, outer[pairs + 1], pairs].T
    path = np.full(count + 1, outer[-1])
    path[::2] = outer[: count // 2 + 1]
    path[1:count:2] = through.argmax(axis=1)
    return path
