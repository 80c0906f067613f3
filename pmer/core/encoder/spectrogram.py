"""The log mel spectrogram that Whisper takes. `xp` is NumPy here, and torch in scripts/student."""

from functools import cache
from typing import Any

import numpy as np

from pmer.arrays import Array
from pmer.core.fourier import rfft, triangular_bands
from pmer.core.framing import frame_view

RATE, FRAME, HOP = 16000, 400, 160
WINDOW = np.hanning(FRAME + 1)[:-1].astype(np.float32)
HERTZ = np.fft.rfftfreq(FRAME, 1 / RATE)


def spectrogram(samples: Array, bands: int) -> Array:
    """Frames × bands."""
    frames = frame_view(np.pad(samples, FRAME // 2, "reflect"), FRAME, HOP)[:-1]
    return compressed(np.square(np.abs(rfft(frames * WINDOW))) @ mel_filters(bands))


def compressed(powers: Any, xp: Any = np) -> Any:
    """The 80 dB below each clip's peak, scaled to about −1…1."""
    bels = xp.log10(powers.clip(min=1e-10))
    return xp.maximum(bels, xp.amax(bels, (-2, -1), keepdims=True) - 8) / 4 + 1


@cache
def mel_filters(bands: int) -> Array:
    """Bins × bands. Slaney's mels are linear up to 1 kHz, and each triangle has the same area."""
    step = np.log(6.4) / 27
    mels = np.linspace(0, 15 + np.log(RATE / 2000) / step, bands + 2)
    edges = np.where(mels < 15, mels * 1000 / 15, 1000 * np.exp(step * (mels - 15)))
    # Another order in memory could change the last bits of the features.
    return (triangular_bands(HERTZ, edges) * 2 / (edges[2:] - edges[:-2])).astype(np.float32, "F")
