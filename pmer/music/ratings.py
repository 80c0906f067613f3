"""Ratings as the models take them."""

from dataclasses import dataclass

import numpy as np

from pmer.arrays import Array
from pmer.errors import PmerError


@dataclass(frozen=True)
class TrainingRatings:
    """One row a rating. Songs and listeners are numbered from 0, with no number unused."""

    song: Array
    listener: Array | None  # None for mean ratings
    values: Array  # N × 2, on −1…1

    def by_listener(self, least: int, most: int) -> list[Array]:
        """The rows of the `most` busiest listeners among those with at least `least` ratings."""
        if self.listener is None:
            return []
        counts = np.bincount(self.listener)
        rows = np.split(np.argsort(self.listener, kind="stable"), counts.cumsum()[:-1])
        return [rows[i] for i in np.argsort(-counts, kind="stable")[:most] if counts[i] >= least]


def sum_by(index: Array, values: Array) -> Array:
    """The sum of the rows of `values`, which may be matrices, for each value of `index`."""
    columns = [np.bincount(index, column) for column in values.reshape(len(values), -1).T]
    return np.stack(columns, axis=1).reshape(-1, *values.shape[1:])


def checked_inputs(inputs: Array, width: int | None = None) -> Array:
    """Songs × features as floats, refused unless finite and, where given, of that width."""
    inputs = np.asarray(inputs)
    if inputs.ndim != 2 or inputs.shape[1] == 0:
        raise PmerError(f"expected a table of songs × features, not shape {inputs.shape}")
    if width is not None and inputs.shape[1] != width:
        raise PmerError(f"the model takes {width} features, and the songs have {inputs.shape[1]}")
    if not np.isfinite(inputs).all():
        raise PmerError("the songs' features hold a value that is not a finite number")
    return inputs if inputs.dtype.kind == "f" else inputs.astype(np.float64)


def checked_values(values: Array, count: int) -> Array:
    """`count` ratings as N × 2 floats, refused unless they lie on the plane."""
    values = np.asarray(values, np.float64)
    if values.size == count == 0:
        return values.reshape(0, 2)
    if values.shape != (count, 2):
        raise PmerError(f"expected {count} pairs of valence and arousal, not shape {values.shape}")
    if not (np.abs(values) <= 1 + 1e-6).all():
        raise PmerError("ratings must be numbers from -1 to 1")
    return values
