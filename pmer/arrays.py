"""The array types that signatures use, and arrays of text."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


def texts(values: Iterable[str]) -> Array:
    """An array of strings in which one long entry does not widen the rest."""
    return np.fromiter(map(str, values), object)


def blanks(count: int) -> Array:
    return np.full(count, "", object)


def positions_by_value(values: Array) -> dict[Any, Array]:
    """Where each distinct value stands, in the values' sorted order."""
    order = np.argsort(values, kind="stable")
    names, starts = np.unique(values[order], return_index=True)
    return dict(zip(names.tolist(), np.split(order, starts[1:]), strict=False))
