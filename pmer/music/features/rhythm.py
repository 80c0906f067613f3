"""Onsets, pulse and dynamics over a whole clip, from its mel spectrogram."""

import numpy as np
import scipy

from pmer.arrays import Array
from pmer.music.features.spectral import FRAME_RATE
from pmer.music.features.statistics import moving_average
from pmer.music.features.tonal import shares

_REGISTERS = 4  # groups of mel bands
_LAGS = np.arange(round(0.2 * FRAME_RATE), round(2 * FRAME_RATE))  # 300 to 30 beats a minute
_MODULATION_EDGES = np.array([0.25, 0.5, 1, 2, 3, 4.5, 7, 11, FRAME_RATE / 2])  # Hz
_DYNAMIC_RANGE = 1e-6  # power below the clip's peak that still counts


def rhythm_summary(mel: Array) -> Array:
    """A vector that does not depend on the gain, from frames × bands of power.

    It starts with the tempo, as log₂ of beats a minute, and the clarity of that pulse.
    """
    level = np.log(mel + _DYNAMIC_RANGE * mel.max()).astype(np.float64)
    loudness = (mel / mel.mean()).astype(np.float64) ** 0.3
    parts = []
    for contour in (level, loudness):
        change = np.diff(contour, axis=0, prepend=contour[:1])
        by_register = np.maximum(change, 0).reshape(len(mel), _REGISTERS, -1).mean(axis=2)
        onsets = by_register.mean(axis=1)
        parts += [
            _pulse(onsets),
            by_register.mean(axis=0),
            by_register.std(axis=0),
            _skewness(change).reshape(_REGISTERS, -1).mean(axis=1),
            _events(onsets),
            _modulation(contour),
        ]
    return np.concatenate([*parts, _dynamics(mel)])


def _pulse(onsets: Array) -> Array:
    """Log tempo in beats a minute, the clarity of that pulse, and how periodic the onsets are."""
    centred = onsets - onsets.mean()
    length = scipy.fft.next_fast_len(len(onsets) + _LAGS[-1] + 1, real=True)
    correlation = scipy.fft.irfft(np.abs(scipy.fft.rfft(centred, length)) ** 2, length)
    periodic = correlation[_LAGS] / (correlation[0] + 1e-12)
    log_tempo = np.log2(60 * FRAME_RATE / _LAGS)
    # Multiples of a period correlate as well as the period: prefer the one nearest 120.
    beat = np.argmax(periodic * np.exp(-0.5 * (log_tempo - np.log2(120)) ** 2))
    typical = shares(np.maximum(periodic, 0) ** 2) @ log_tempo
    return np.array(
        [log_tempo[beat], periodic[beat], periodic.max(), periodic.min(), periodic.std(), typical]
    )


def _skewness(contours: Array) -> Array:
    centred = contours - contours.mean(axis=0)
    squared = centred * centred
    return (squared * centred).mean(axis=0) / (squared.mean(axis=0) + 1e-12) ** 1.5


def _events(onsets: Array) -> Array:
    """Onsets a second at three strengths, and the spread of the onset curve."""
    middle = onsets[1:-1]
    peaks = middle[(middle > onsets[:-2]) & (middle >= onsets[2:])]
    low, median, high = np.quantile(onsets, [0.1, 0.5, 0.95])
    rates = (peaks[:, None] > median * np.array([1.25, 1.75, 3])).sum(axis=0) / len(onsets)
    return np.array([*rates * FRAME_RATE, low, median, high, _skewness(onsets)])


def _modulation(contours: Array) -> Array:
    """The log power of fluctuation by register and rate: of the bands alone, then together."""
    count = len(contours)
    length = scipy.fft.next_fast_len(max(count, 256), real=True)
    spectrum = scipy.fft.rfft((contours - contours.mean(axis=0)).T, length)
    rate = np.fft.rfftfreq(length, 1 / FRAME_RATE)[:, None]
    bands = (rate > _MODULATION_EDGES[:-1]) & (rate <= _MODULATION_EDGES[1:])
    alone = (np.abs(spectrum) ** 2).reshape(_REGISTERS, -1, len(rate)).mean(axis=1)
    together = np.abs(spectrum.mean(axis=0)) ** 2
    return np.log(np.vstack([alone, together]) @ bands / (count * length) + 1e-9).ravel()


def _dynamics(mel: Array) -> Array:
    """The spread of the level at two time scales, and the share of quiet frames."""
    power = mel.sum(axis=1, dtype=np.float64)
    parts = [np.array([np.mean(power < power.mean())])]
    for span in (1, round(FRAME_RATE)):
        level = np.log(moving_average(power, span) / power.mean() + _DYNAMIC_RANGE)
        parts.append(np.quantile(level, [0.1, 0.5, 0.9, 1]))
    return np.concatenate(parts)
