"""Pitch, voicing and voice quality, on the same 10 ms grid as the cepstra."""

from functools import cache

import numba
import numpy as np
from scipy.fft import irfft, rfft

from pmer.arrays import Array
from pmer.features.framing import BLOCK_FRAMES, frame_view
from pmer.features.mfcc import FRAME, HOP, RATE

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
_FFT = 1024
_BINS = _FFT // 4 + 1  # up to 4 kHz, where the harmonics are
_BIN_HERTZ = RATE / _FFT
_LAG_RATE = RATE // 2
_SHORTEST_LAG = int(_LAG_RATE / HIGHEST_PITCH)
_LONGEST_LAG = int(_LAG_RATE / LOWEST_PITCH) + 1

# The tracker's costs follow Boersma (1993).
_CANDIDATES = 5
_VOICING_THRESHOLD = 0.45
_OCTAVE_COST = 0.03
_JUMP_COST = 0.5
_SWITCH_COST = 0.2


def voice_contours(samples: Array, audible: Array) -> tuple[Array, Array]:
    """Pitch in hertz (0 where unvoiced), and frames × `VOICE_QUALITIES`.

    Only frames marked in `audible` can be voiced.
    """
    frames = frame_view(np.pad(samples, (_WINDOW - FRAME) // 2), _WINDOW, HOP)
    window, window_correlation, band = _tables()
    power = np.empty((len(frames), _BINS), np.float32)
    padded = np.zeros((min(BLOCK_FRAMES, len(frames)), _FFT), np.float32)
    for start in range(0, len(frames), BLOCK_FRAMES):
        block = frames[start : start + BLOCK_FRAMES]
        windowed = padded[: len(block)]
        np.multiply(block, window, out=windowed[:, :_WINDOW])
        np.abs(rfft(windowed)[:, :_BINS], out=power[start : start + BLOCK_FRAMES])
    np.square(power, out=power)
    power += np.float32(1e-12)

    correlation = irfft(power * band)[:, : _LONGEST_LAG + 2]
    pitch, periodicity = _track(correlation / (correlation[:, :1] * window_correlation), audible)
    log_power = np.log(power)
    cepstral_peak = irfft(log_power)[:, _SHORTEST_LAG:_LONGEST_LAG].max(axis=1)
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
        (log_power[:, b], comb[:, b]) for b in map(_bins, (50, 1000, 2000), (1000, 2000, 4000))
    ]
    return [np.vecdot(a, b) / a.shape[1] - a.mean(axis=1) * b.mean(axis=1) for a, b in bands]


@cache
def _tables() -> tuple[Array, Array, Array]:
    window = np.hanning(_WINDOW + 2)[1:-1]
    correlation = np.correlate(window, window, "full")[_WINDOW - 1 :: 2][: _LONGEST_LAG + 2]
    hertz = np.arange(_BINS) * _BIN_HERTZ
    # Hum and an offset go, and high harmonics fade: their peaks would fall between the lags.
    band = np.clip((hertz - 35) / 30, 0, 1) / (1 + (hertz / 1000) ** 2)
    correlation /= correlation[0]
    return window.astype(np.float32), correlation.astype(np.float32), band.astype(np.float32)


@numba.njit(nogil=True, cache=True)
def _track(correlation: Array, audible: Array) -> tuple[Array, Array]:
    """The best path through each frame's correlation peaks; state 0 is "unvoiced"."""
    count, states = len(correlation), _CANDIDATES + 1
    octaves = np.zeros((count, states), np.float32)
    merit = np.full((count, states), -1e9, np.float32)
    periodicity = np.zeros(count, np.float32)
    for t in range(count):
        merit[t, 0] = _VOICING_THRESHOLD if audible[t] else 2.0
        for lag in range(_SHORTEST_LAG, _LONGEST_LAG + 1):
            left, peak, right = (
                correlation[t, lag - 1],
                correlation[t, lag],
                correlation[t, lag + 1],
            )
            if peak < 0.2 or peak <= left or peak < right:
                continue
            shift = 0.5 * (right - left) / ((peak - left) + (peak - right))
            height = min(peak + 0.25 * (right - left) * shift, 1.0)
            periodicity[t] = max(periodicity[t], height)
            octave = np.log2(_LAG_RATE / (lag + shift) / LOWEST_PITCH)
            weakest = 1
            for state in range(2, states):
                if merit[t, state] < merit[t, weakest]:
                    weakest = state
            value = height + _OCTAVE_COST * (octave - 1.5)
            if value > merit[t, weakest]:
                merit[t, weakest], octaves[t, weakest] = value, octave

    source = np.zeros((count, states), np.int64)
    for t in range(1, count):
        for state in range(states):
            best = -np.inf
            for before in range(states):
                if state and before:
                    cost = _JUMP_COST * abs(octaves[t, state] - octaves[t - 1, before])
                else:
                    cost = _SWITCH_COST if state != before else 0.0
                if merit[t - 1, before] - cost > best:
                    best, source[t, state] = merit[t - 1, before] - cost, before
            merit[t, state] += best

    pitch = np.zeros(count, np.float32)
    state = 0
    for last in range(states):
        if merit[-1, last] > merit[-1, state]:
            state = last
    for t in range(count - 1, -1, -1):
        if state:
            pitch[t] = LOWEST_PITCH * 2 ** octaves[t, state]
        state = source[t, state]
    return pitch, periodicity
