"""The FFT in single precision, without the tenth of a second that importing SciPy's takes."""

import numpy as np

from pmer.arrays import Array


def rfft(signals: Array, size: int | None = None, axis: int = -1) -> Array:
    """As NumPy's, which is eight times as slow on float32 unless it is asked to scale."""
    spectra = np.fft.rfft(signals, size, axis, norm="forward")
    spectra *= size or signals.shape[axis]
    return spectra
