"""Ratings as the models take them."""

from dataclasses import dataclass

import numpy as np

from pmer.arrays import Array
from pmer.errors import PmerError

_INNER_FOLDS = 4


@dataclass(frozen=True)
class TrainingRatings:
    """One row a rating. Songs and listeners are numbered from 0, with no number unused."""

    song: Array
    listener: Array | None  # None for mean ratings
    values: Array  # N × 2, on −1…1

    def take(self, rows: Array) -> TrainingRatings:
        """With the same numbers, of which some may then be unused."""
        listener = None if self.listener is None else self.listener[rows]
        return TrainingRatings(self.song[rows], listener, self.values[rows])

    def by_listener(self, least: int, most: int) -> list[Array]:
        """The rows of the `most` busiest listeners among those with at least `least` ratings."""
        if self.listener is None:
            return []
        counts = np.bincount(self.listener)
        rows = np.split(np.argsort(self.listener, kind="stable"), counts.cumsum()[:-1])
        return [rows[i] for i in np.argsort(-counts, kind="stable")[:most] if counts[i] >= least]


def inner_folds(count: int, groups: Array | None, rng: np.random.Generator) -> Array:
    """Whole groups, largest first, each into the smallest fold; songs, where groups are too few."""
    if groups is not None:
        _, group, sizes = np.unique(groups, return_inverse=True, return_counts=True)
        if len(sizes) >= _INNER_FOLDS and sizes.max() <= count / 2:
            fold, filled = np.zeros(len(sizes), int), np.zeros(_INNER_FOLDS)
            for index in np.argsort(-sizes, kind="stable"):
                fold[index] = filled.argmin()
                filled[fold[index]] += sizes[index]
            return fold[group]
    return rng.permutation(count) % _INNER_FOLDS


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
