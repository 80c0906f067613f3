"""A small dilated convolutional network over log-mel frames of 16 kHz audio, run in NumPy."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from zlib import crc32

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from pmer.arrays import Array
from pmer.core.fourier import rfft, triangular_bands
from pmer.core.framing import frame_view

RATE = 16_000
FFT = 512
HOP = 320
BANDS = 64
STEP_SAMPLES = 2 * HOP  # the network takes two frames a step
STEP = STEP_SAMPLES / RATE  # seconds
DILATIONS = (1, 2, 4, 8, 16)  # a network has the first few
_PEAK_REACH = 75  # frames either way
_FLOOR = 1e-7  # of the peak's power
_CONTEXT = (sum(DILATIONS) + _PEAK_REACH // 2 + 2) * STEP_SAMPLES  # all that reaches a step
_PASSAGE = 750 * STEP_SAMPLES


@dataclass(frozen=True)
class Network:
    """An input layer, residual convolutions of three taps, a hidden layer and a linear one."""

    layers: list[Array]  # each (inputs + 1) × outputs, the bias last
    checksum: int  # for cache keys

    @staticmethod
    @cache
    def load(path: Path) -> Network:
        with np.load(path) as stored:
            layers = [stored[name].astype(np.float32) for name in stored.files]
        return Network(layers, crc32(path.read_bytes()))

    def __call__(self, inputs: Array) -> Array:
        """Steps × outputs, from `network_inputs`."""
        first, *convolutions, hidden, last = self.layers
        state = _rectified(inputs, first)
        for layer, dilation in zip(convolutions, DILATIONS, strict=False):
            padded = np.zeros((len(state) + 2 * dilation, state.shape[1]), np.float32)
            padded[dilation:-dilation] = state
            taps = np.hstack([padded[: len(state)], state, padded[2 * dilation :]])
            state += _rectified(taps, layer)
        return _rectified(state, hidden) @ last[:-1] + last[-1]


def _rectified(inputs: Array, layer: Array) -> Array:
    return np.maximum(inputs @ layer[:-1] + layer[-1], 0)


def power_spectra(samples: Array) -> Array:
    """Frames × bins, two frames for each step begun, without the constant offset."""
    margin = (FFT - HOP) // 2
    padded = np.pad(samples - samples.mean(), (margin, margin + -len(samples) % STEP_SAMPLES))
    spectra = rfft(frame_view(padded.astype(np.float32), FFT, HOP) * _window())
    return spectra.real**2 + spectra.imag**2


def mel_powers(spectra: Array) -> Array:
    return spectra @ _filter_bank()


def network_inputs(mel: Array) -> Array:
    """(…, frames, bands) to (…, steps, 2 × bands), relative to the loudest frame nearby."""
    total = np.pad(mel.sum(-1), [(0, 0)] * (mel.ndim - 2) + [(_PEAK_REACH, _PEAK_REACH)])
    peak = sliding_window_view(total, 2 * _PEAK_REACH + 1, -1).max(-1)[..., None]
    logs = np.log(mel / (peak + 1e-20) + _FLOOR)
    return (logs / 4 + 2.5).reshape(*mel.shape[:-2], -1, 2 * BANDS)  # of about unit size


def mel_passages(blocks: Iterable[Array]) -> Iterator[tuple[Array, slice]]:
    """Mel powers of 30 s at a time with context around them, and the steps that are their own."""
    held, before = np.zeros(0, np.float32), 0
    for block in blocks:
        held = np.concatenate([held, block])
        while len(held) > (end := before + _PASSAGE) + _CONTEXT:
            own = slice(before // STEP_SAMPLES, end // STEP_SAMPLES)
            yield mel_powers(power_spectra(held[: end + _CONTEXT])), own
            held, before = held[end - _CONTEXT :], _CONTEXT
    if len(held):
        yield mel_powers(power_spectra(held)), slice(before // STEP_SAMPLES, None)


@cache
def _window() -> Array:
    return np.hanning(FFT).astype(np.float32)


@cache
def _filter_bank() -> Array:
    edges = 700 * (np.geomspace(1 + 60 / 700, 1 + 7600 / 700, BANDS + 2) - 1)
    return triangular_bands(np.fft.rfftfreq(FFT, 1 / RATE), edges).astype(np.float32)
