"""Mel-frequency cepstra of 16 kHz speech: 25 ms frames every 10 ms."""

from functools import cache
from typing import Literal

import numpy as np

from pmer.arrays import Array
from pmer.core.fourier import triangular_bands
from pmer.core.framing import deltas, frame_view

RATE = 16000
FRAME = 400
HOP = 160
CEPSTRA = 13

Style = Literal["pmer", "kaldi"]

_FFT = 512
_BLOCK_FRAMES = 384
_SECTION_BANDS = 16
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
        filtered = np.empty_like(samples)
        filtered[0] = 0
        np.multiply(samples[:-1], -_PREEMPHASIS, out=filtered[1:])
        filtered += samples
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
    window, sections = _window(style), _bank_sections(style)
    powers = np.empty((len(frames), _BANDS[style]), np.float32)
    padded = np.zeros((min(_BLOCK_FRAMES, len(frames)), _FFT), np.float32)
    for start in range(0, len(frames), _BLOCK_FRAMES):
        block = frames[start : start + _BLOCK_FRAMES]
        windowed = padded[: len(block)]
        windowed[:, :FRAME] = block
        windowed *= window
        parts = np.fft.rfft(windowed, norm="forward").view(np.float32)  # real, imaginary, …
        np.square(parts, out=parts)
        for bins, bands, weights in sections:
            np.matmul(parts[:, bins], weights, out=powers[start : start + len(block), bands])
    return powers


@cache
def _bank_sections(style: Style) -> list[tuple[slice, slice, Array]]:
    """The filter bank is nearly all zeros, so each few bands are taken from their own bins."""
    bank, sections = _filter_bank(style), []
    for first in range(0, bank.shape[1], _SECTION_BANDS):
        bands = slice(first, first + _SECTION_BANDS)
        used = np.flatnonzero(bank[:, bands].any(axis=1))
        bins = slice(used[0], used[-1] + 1)
        sections.append((bins, bands, bank[bins, bands].copy()))
    return sections


@cache
def _window(style: Style) -> Array:
    """It also undoes the FFT's scaling, which is there for speed: see pmer.core.fourier."""
    window = np.hanning(FRAME) ** 0.85 if style == "kaldi" else np.hamming(FRAME)
    return np.pad(_FFT * window, (0, _FFT - FRAME)).astype(np.float32)


def _filter_bank(style: Style) -> Array:
    """Each bin's row stands twice, so that one product also sums real² and imaginary²."""
    bins = np.fft.rfftfreq(_FFT, 1 / RATE)
    edges = np.linspace(np.log1p(20 / 700), np.log1p(RATE / 2 / 700), _BANDS[style] + 2)
    if style == "kaldi":  # its triangles are straight in mels, ours in hertz
        bins = np.log1p(bins / 700)
    else:
        edges = 700 * np.expm1(edges)
    return np.repeat(triangular_bands(bins, edges), 2, axis=0).astype("f4")


@cache
def _cosines(style: Style, count: int) -> Array:
    bands, orders = _BANDS[style], np.arange(count)
    basis = np.sqrt(2 / bands) * np.cos(np.outer(np.arange(bands) + 0.5, orders) * np.pi / bands)
    if style == "kaldi":
        basis *= 1 + _KALDI_LIFTER / 2 * np.sin(np.pi * orders / _KALDI_LIFTER)
    return basis.astype(np.float32)
