"""The short-time spectrum of music, and the descriptors of its shape."""

from functools import cache
from typing import NamedTuple

import numpy as np
import scipy

from pmer.arrays import Array
from pmer.core.fourier import triangular_bands
from pmer.core.framing import frame_view

RATE = 22050
FRAME_LENGTH = 1102  # 50 ms
HOP = FRAME_LENGTH // 2
FRAME_RATE = RATE / HOP
FFT_LENGTH = 1152  # the next length with small factors only
FREQUENCIES = np.fft.rfftfreq(FFT_LENGTH, 1 / RATE)
BINS = len(FREQUENCIES)
MEL_BANDS = 40
BRIGHTNESS_CUTOFF = 1500.0
SHAPE_NAMES = (
    "centroid", "spread", "skewness", "kurtosis", "entropy", "flatness",
    "rolloff_85", "rolloff_95", "brightness", "roughness", "irregularity",
)  # fmt: skip

# Far below the noise of 16-bit audio; keeps logarithms and ratios finite in digital silence.
MAGNITUDE_FLOOR = 1e-9
_BLOCK_FRAMES = 256  # fewer would fit the cache better, but cost more in calls
_PEAK_THRESHOLD = 0.01  # of the frame's largest magnitude
_ROLLOFF_STEP = 32
_RUNNING_SUM = np.triu(np.ones((_ROLLOFF_STEP, _ROLLOFF_STEP), np.float32))
_ROUGHNESS_STEP = 32
_MOMENT_ORIGIN = 2000.0  # near a usual centroid, so that central moments cancel little


class ShortTime(NamedTuple):
    """One row a frame."""

    rms: Array
    zero_crossings: Array  # a share of the frame's samples
    shape: Array  # in the order of SHAPE_NAMES
    flux: Array
    mel: Array  # power in MEL_BANDS bands
    chroma: Array  # power in 12 pitch classes, from C


def hann(length: int) -> Array:
    """A periodic Hann window, scaled so that a sinusoid's peak is its amplitude."""
    return ((1 - np.cos(2 * np.pi * np.arange(length) / length)) * 2 / length).astype(np.float32)


def pitch(frequency: Array) -> Array:
    """MIDI note numbers of frequencies in Hz."""
    return 69 + 12 * np.log2(frequency / 440)


def peak_mask(magnitude: Array) -> Array:
    """The local maxima of each row that are not negligible beside its largest."""
    mask = magnitude > _PEAK_THRESHOLD * magnitude.max(axis=1, keepdims=True)
    flat, values = mask.reshape(-1), magnitude.reshape(-1)
    rising = values[1:] > values[:-1]
    flat[1:-1] &= rising[:-1] > rising[1:]
    mask[:, 0] = mask[:, -1] = False
    return mask


def dissonance(lower: Array, upper: Array) -> Array:
    """Plomp and Levelt's roughness of two partials, in Sethares's form."""
    distance = 0.24 * np.maximum(upper - lower, 0) / (0.021 * lower + 19)
    return np.exp(-3.5 * distance) - np.exp(-5.75 * distance)


def analyse(samples: Array) -> ShortTime:
    """Everything that comes from the 50 ms spectrum, which is computed once."""
    frames = frame_view(samples, FRAME_LENGTH, HOP)
    count = len(frames)
    window = np.pad(hann(FRAME_LENGTH), (0, FFT_LENGTH - FRAME_LENGTH))
    padded = np.zeros((min(count, _BLOCK_FRAMES), FFT_LENGTH), np.float32)
    # Row 0 holds the frame before the block, for the flux.
    spectra = np.empty((_BLOCK_FRAMES + 1, BINS), np.float32)
    blocks = []
    for start in range(0, count, _BLOCK_FRAMES):
        size = min(_BLOCK_FRAMES, count - start)
        padded[:size, :FRAME_LENGTH] = frames[start : start + size]
        padded[:size] *= window
        magnitude = spectra[1 : size + 1]
        np.abs(scipy.fft.rfft(padded[:size]), out=magnitude)
        magnitude += MAGNITUDE_FLOOR
        if start == 0:
            spectra[0] = magnitude[0]
        blocks.append(_sum_block(magnitude, spectra[:size]))
        spectra[0] = magnitude[-1]
    sums = _Sums(*(np.concatenate(part) for part in zip(*blocks, strict=True)))

    halves = samples[: (count + 1) * HOP].reshape(-1, HOP)
    energy = np.vecdot(halves, halves)
    return ShortTime(
        rms=np.sqrt((energy[:-1] + energy[1:]) / FRAME_LENGTH),
        zero_crossings=_zero_crossings(halves),
        shape=_shape(sums),
        flux=np.sqrt(sums.squared_change),
        mel=sums.bands[:, :MEL_BANDS],
        chroma=sums.bands[:, MEL_BANDS:],
    )


class _Sums(NamedTuple):
    """Sums over the bins of each frame."""

    moments: Array
    bright: Array
    log: Array
    weighted_log: Array
    rolloff: Array
    roughness: Array
    irregularity: Array
    squared_change: Array
    bands: Array


def _sum_block(magnitude: Array, previous: Array) -> _Sums:
    linear = magnitude @ _magnitude_weights()
    work = np.log(magnitude)
    log, weighted_log = work @ np.ones(BINS, np.float32), np.vecdot(work, magnitude)
    np.subtract(magnitude, previous, out=work)
    squared_change = np.vecdot(work, work)
    power = np.square(magnitude, out=work)
    bands = np.hstack([power[:, bins] @ weights for bins, weights in _power_weights()])
    peaks = peak_mask(magnitude)
    # Most music has no peaks in its top octaves.
    top = np.flatnonzero(peaks.any(axis=0)).max(initial=0) + 1
    peaks = peaks[:, :top].copy()
    amplitudes = magnitude[:, :top] * peaks
    return _Sums(
        moments=linear[:, :5],
        bright=linear[:, 5],
        log=log,
        weighted_log=weighted_log,
        rolloff=_rolloff(magnitude, linear[:, 6:], linear[:, :1]),
        roughness=_roughness(amplitudes),
        irregularity=_irregularity(amplitudes, peaks),
        squared_change=squared_change,
        bands=bands,
    )


def _shape(sums: _Sums) -> Array:
    total = sums.moments[:, 0].astype(np.float64)
    m1, m2, m3, m4 = sums.moments[:, 1:].T / total
    # No finer than a bin: below that, rounding decides the higher moments.
    variance = np.maximum(m2 - m1 * m1, FREQUENCIES[1] ** 2)
    spread = np.sqrt(variance)
    return np.column_stack(
        [
            m1 + _MOMENT_ORIGIN,
            spread,
            (m3 - m1 * (3 * m2 - 2 * m1 * m1)) / (variance * spread),
            (m4 - m1 * (4 * m3 - m1 * (6 * m2 - 3 * m1 * m1))) / variance**2,
            (np.log(total) - sums.weighted_log / total) / np.log(BINS),
            np.exp(sums.log / BINS) * BINS / total,
            sums.rolloff,
            sums.bright / total,
            sums.roughness,
            sums.irregularity,
        ]
    ).astype(np.float32)


def _zero_crossings(halves: Array) -> Array:
    negative = halves.reshape(-1) < 0
    crossed = np.zeros(halves.shape, np.uint8)
    np.not_equal(negative[1:], negative[:-1], out=crossed.reshape(-1)[1:].view(bool))
    counts = crossed.sum(axis=1, dtype=np.uint16)
    return (counts[:-1] - crossed[:-1, 0] + counts[1:]).astype(np.float32) / FRAME_LENGTH


def _rolloff(magnitude: Array, coarse: Array, total: Array) -> Array:
    """Finds the step of bins, then the bin: a full running sum costs as much as the FFT."""
    wanted = total * np.array([0.85, 0.95], np.float32)
    rows = np.arange(len(magnitude))[:, None]
    step = (coarse[:, None, 1:] < wanted[:, :, None]).sum(axis=2)
    bins = magnitude[:, :-1].reshape(len(magnitude), -1, _ROLLOFF_STEP)[rows, step]
    fine = bins.reshape(-1, _ROLLOFF_STEP) @ _RUNNING_SUM
    below = fine < (wanted - coarse[rows, step]).reshape(-1, 1)
    return FREQUENCIES[step * _ROLLOFF_STEP + below.sum(axis=1, dtype=np.uint8).reshape(-1, 2)]


def _roughness(peaks: Array) -> Array:
    """The sum over pairs of peaks of both amplitudes and their dissonance."""
    total = np.zeros(len(peaks), np.float32)
    for lower, upper, weights in _dissonance_band():
        these, others = peaks[:, lower], peaks[:, upper]
        if these.size:
            total += np.vecdot(others @ weights[: others.shape[1], : these.shape[1]], these)
    return total


def _irregularity(amplitudes: Array, peaks: Array) -> Array:
    """Jensen's measure: squared steps between successive peaks over their squared amplitudes."""
    where = np.flatnonzero(peaks)
    first = np.searchsorted(where, np.arange(len(peaks)) * peaks.shape[1])
    steps = np.zeros(len(where) + 1, np.float32)  # from the peak before; none at a frame's first
    steps[1:-1] = np.square(np.diff(amplitudes.take(where)))
    steps[first] = 0
    return np.add.reduceat(steps, first) / (np.vecdot(amplitudes, amplitudes) + MAGNITUDE_FLOOR**2)


@cache
def _dissonance_band() -> list[tuple[slice, slice, Array]]:
    """The dissonance of all pairs of bins, as the blocks near the diagonal where it matters."""
    blocks = []
    for start in range(0, BINS - 1, _ROUGHNESS_STEP):
        lower = slice(start, start + _ROUGHNESS_STEP)
        weights = dissonance(FREQUENCIES[lower], FREQUENCIES[:, None])
        upper = slice(start, np.flatnonzero(weights.max(axis=1) > 3e-3)[-1] + 1)
        blocks.append((lower, upper, weights[upper].astype(np.float32)))
    return blocks


@cache
def _magnitude_weights() -> Array:
    """Columns for the moments 0 to 4, the bright part, and the sums below each roll-off step."""
    moments = (FREQUENCIES[:, None] - _MOMENT_ORIGIN) ** np.arange(5)
    below = np.arange(BINS)[:, None] < np.arange(0, BINS - 1, _ROLLOFF_STEP)
    return np.column_stack([moments, FREQUENCIES >= BRIGHTNESS_CUTOFF, below]).astype(np.float32)


@cache
def _power_weights() -> list[tuple[slice, Array]]:
    """Triangular bands on the HTK mel scale, then pitch classes from 100 to 5,000 Hz."""
    edges = 700 * np.expm1(np.linspace(0, np.log1p(RATE / 2 / 700), MEL_BANDS + 2))
    pitched = np.flatnonzero((FREQUENCIES >= 100) & (FREQUENCIES <= 5000))
    chroma = np.zeros((BINS, 12))
    chroma[pitched, np.rint(pitch(FREQUENCIES[pitched])).astype(int) % 12] = 1
    weights = np.hstack([triangular_bands(FREQUENCIES, edges), chroma]).astype(np.float32)
    # Most weights are zero: keep the blocks that hold the others.
    blocks = []
    for columns in (slice(0, 24), slice(24, 32), slice(32, MEL_BANDS), slice(MEL_BANDS, None)):
        used = np.flatnonzero(weights[:, columns].any(axis=1))
        bins = slice(used[0], used[-1] + 1)
        blocks.append((bins, weights[bins, columns].copy()))
    return blocks
