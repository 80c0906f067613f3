"""Spectra: bands, and the FFT in single precision without SciPy's tenth of a second to import."""

import numpy as np

from pmer.arrays import Array


def rfft(signals: Array, size: int | None = None, axis: int = -1) -> Array:
    """As NumPy's, which is eight times as slow on float32 unless it is asked to scale."""
    spectra = np.fft.rfft(signals, size, axis, norm="forward")
    spectra *= size or signals.shape[axis]
    return spectra


def triangular_bands(bins: Array, edges: Array) -> Array:
    """Bins × bands. A band rises from one edge to 1 at the next, and falls to the third."""
    bands = range(len(edges) - 2)
    return np.column_stack([np.interp(bins, edges[band : band + 3], [0, 1, 0]) for band in bands])
