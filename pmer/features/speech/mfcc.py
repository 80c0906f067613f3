"""Mel-frequency cepstra of 16 kHz speech: 25 ms frames every 10 ms."""

from functools import cache
from typing import Literal

import numpy as np
from scipy.fft import rfft

from pmer.arrays import Array
from pmer.features.framing import BLOCK_FRAMES, deltas, frame_view

RATE = 16000
FRAME = 400
HOP = 160
CEPSTRA = 13

Style = Literal["pmer", "kaldi"]

_FFT = 512
_PREEMPHASIS = np.float32(0.97)
_BANDS = {"pmer": 40, "kaldi": 23}
_POWER_FLOOR = 1e-10
_KALDI_FULL_SCALE = 32768
_KALDI_LIFTER = 22


def log_mel(samples: Array, style: Style = "pmer") -> tuple[Array, Array]:
    """Natural logarithms of the mel powers (frames × bands) and of each frame's energy."""
    if style == "kaldi":
        frames = frame_view(samples * np.float32(_KALDI_FULL_SCALE), FRAME, HOP)
        raw = frames - frames.mean(axis=1, keepdims=True)
        emphasised = raw - _PREEMPHASIS * np.hstack([raw[:, :1], raw[:, :-1]])
        floor = float(np.finfo(np.float32).eps)
    else:
        raw = frame_view(samples, FRAME, HOP)
        filtered = samples.copy()
        filtered[1:] -= _PREEMPHASIS * samples[:-1]
        emphasised = frame_view(filtered, FRAME, HOP)
        floor = _POWER_FLOOR
    mel, energy = _mel_powers(emphasised, style), np.vecdot(raw, raw)
    return np.log(np.maximum(mel, floor, out=mel), out=mel), np.log(np.maximum(energy, floor))


def cepstra(mel: Array, energy: Array, style: Style = "pmer", count: int = CEPSTRA) -> Array:
    """Frames × count from `log_mel`'s output, with the energy in place of the first coefficient."""
    coefficients = mel @ _cosines(style, count)
    coefficients[:, 0] = energy
    return coefficients


def with_deltas(frames: Array) -> Array:
    slope = deltas(frames)
    return np.concatenate([frames, slope, deltas(slope)], axis=1)


def _mel_powers(frames: Array, style: Style) -> Array:
    window, bank = _window(style), _filter_bank(style)
    powers = np.empty((len(frames), bank.shape[1]), np.float32)
    padded = np.zeros((min(BLOCK_FRAMES, len(frames)), _FFT), np.float32)
    for start in range(0, len(frames), BLOCK_FRAMES):
        block = frames[start : start + BLOCK_FRAMES]
        windowed = padded[: len(block)]
        np.multiply(block, window, out=windowed[:, :FRAME])
        parts = rfft(windowed).view(np.float32)
        np.matmul(np.square(parts, out=parts), bank, out=powers[start : start + BLOCK_FRAMES])
    return powers


@cache
def _window(style: Style) -> Array:
    window = np.hanning(FRAME) ** 0.85 if style == "kaldi" else np.hamming(FRAME)
    return window.astype(np.float32)


@cache
def _filter_bank(style: Style) -> Array:
    """Each bin's row stands twice, so that one product also sums real² and imaginary²."""
    bins = np.fft.rfftfreq(_FFT, 1 / RATE)
    edges = np.linspace(np.log1p(20 / 700), np.log1p(RATE / 2 / 700), _BANDS[style] + 2)
    if style == "kaldi":  # its triangles are straight in mels, ours in hertz
        bins = np.log1p(bins / 700)
    else:
        edges = 700 * np.expm1(edges)
    rising = (bins[:, None] - edges[:-2]) / (edges[1:-1] - edges[:-2])
    falling = (edges[2:] - bins[:, None]) / (edges[2:] - edges[1:-1])
    return np.repeat(np.maximum(0, np.minimum(rising, falling)), 2, axis=0).astype(np.float32)


@cache
def _cosines(style: Style, count: int) -> Array:
    bands, orders = _BANDS[style], np.arange(count)
    basis = np.sqrt(2 / bands) * np.cos(np.outer(np.arange(bands) + 0.5, orders) * np.pi / bands)
    if style == "kaldi":
        basis *= 1 + _KALDI_LIFTER / 2 * np.sin(np.pi * orders / _KALDI_LIFTER)
    return basis.astype(np.float32)
