"""Texture over a whole clip: how each register's level moves, and how steady its partials are."""

from itertools import pairwise

import numpy as np
import scipy

from pmer.arrays import Array
from pmer.core.framing import frame_view
from pmer.music.features.spectral import FRAME_RATE, MAGNITUDE_FLOOR, MEL_BANDS, hann

_SHORTEST = 32  # frames; a shorter clip is repeated
_LEVEL_LAGS = (1, 2, 4, 8, 16)  # frames of 25 ms
_PERIODS = (4, 8, 16, 32, 64, 160)  # edges of ranges, in frames: from a semiquaver to two bars
_RATES = (0, 0.5, 1, 2, 4, 8, 14)  # lower edges in Hz
_RIPPLES = (0, 1, 2, 4, 8, 14)  # lower edges, in cycles over all the mel bands
_FRAME_LENGTH = 2048  # 93 ms
_OCTAVE_EDGES = (4, 16, 32, 64, 128, 256, 512, 740)  # bins, up to 8 kHz
_PARTIAL_LAGS = (1, 2, 4, 10)  # hops of 46 ms


def texture_summary(samples: Array, mel: Array) -> Array:
    """From levelled samples, and their frames × bands of power."""
    mel = np.resize(mel, (max(len(mel), _SHORTEST), MEL_BANDS))
    samples = np.resize(samples, max(len(samples), _SHORTEST * _FRAME_LENGTH // 2))
    return np.concatenate([_levels(mel), _pulses(mel), _ripples(mel), _partials(samples)])


def _registers(bands: Array, count: int) -> Array:
    return bands @ np.repeat(np.eye(count, dtype=np.float32), MEL_BANDS // count, axis=0)


def _levels(mel: Array) -> Array:
    """In ten registers: the mean level, its spread, and the size and evenness of its steps."""
    power = _registers(mel, 10) + 1e-7 * mel.max()
    level, mean = np.log(power.T), np.log(power.mean(axis=0))
    parts = [mean, *np.quantile(level, [0.1, 0.5, 0.9], axis=1) - mean]
    for lag in _LEVEL_LAGS:
        steps = np.abs(level[:, lag:] - level[:, :-lag])
        parts += [steps.mean(axis=1), np.median(steps, axis=1) / (steps.mean(axis=1) + 1e-9)]
    return np.concatenate(parts)


def _pulses(mel: Array) -> Array:
    """In five registers: how periodic and how sharp the onsets are, and how far they coincide."""
    onsets = _registers(np.maximum(np.diff(mel**0.3, axis=0), 0), 5).T
    onsets -= onsets.mean(axis=1, keepdims=True)
    onsets /= np.linalg.norm(onsets, axis=1, keepdims=True) + 1e-12
    length = scipy.fft.next_fast_len(onsets.shape[1] + _PERIODS[-1], real=True)
    correlation = scipy.fft.irfft(np.abs(scipy.fft.rfft(onsets, length)) ** 2, length).T
    periodic = [correlation[low:high].max(axis=0) for low, high in pairwise(_PERIODS)]
    return np.concatenate(
        [*periodic, *correlation[1:4], (onsets @ onsets.T)[np.triu_indices(5, 1)]]
    )


def _ripples(mel: Array) -> Array:
    """The log power of fluctuation, by its density across the bands and its rate in time."""
    level = np.log(mel + 1e-6 * mel.max())
    length = scipy.fft.next_fast_len(max(len(mel), 256), real=True)
    power = np.abs(scipy.fft.rfft2((level - level.mean(axis=0)).T, (MEL_BANDS, length))) ** 2
    density = np.abs(np.fft.fftfreq(MEL_BANDS, 1 / MEL_BANDS))
    rate = np.fft.rfftfreq(length, 1 / FRAME_RATE)
    means = _averaging(density, _RIPPLES) @ power @ _averaging(rate, _RATES).T
    return np.log(means / len(mel) + 1e-9).ravel()


def _averaging(places: Array, edges: tuple[float, ...]) -> Array:
    member = np.digitize(places, edges) == np.arange(1, len(edges) + 1)[:, None]
    return member / member.sum(axis=1, keepdims=True)


def _partials(samples: Array) -> Array:
    """By octave: how far the partials stand out, and how alike they are a moment later."""
    frames = frame_view(samples, _FRAME_LENGTH, _FRAME_LENGTH // 2) * hann(_FRAME_LENGTH)
    root = np.sqrt(np.abs(scipy.fft.rfft(frames)[:, : _OCTAVE_EDGES[-1]]) + MAGNITUDE_FLOOR)
    parts = []
    for low, high in pairwise(_OCTAVE_EDGES):
        mean = root[:, low:high].mean(axis=1, keepdims=True)
        shape = root[:, low:high] / mean - 1
        contrast = np.sqrt(np.vecdot(shape, shape)) + 1e-6
        shape /= contrast[:, None]
        likeness = (np.vecdot(shape[lag:], shape[:-lag]) for lag in _PARTIAL_LAGS)
        parts += [(each.mean(), each.std()) for each in (np.log(contrast), *likeness)]
    return np.ravel(parts)
