"""What every clusterer offers."""

from typing import NamedTuple, Protocol

import numpy as np

from pmer.arrays import Array
from pmer.core.algebra import principal_axes

_MAP_DIMENSIONS = 8
_MAP_SAMPLE = 2000


class Partition(NamedTuple):
    labels: Array  # from 0, with no number unused
    confidence: Array  # for each item
    hints: Array  # for each cluster


class Clusterer(Protocol):
    points: Array
    voices: Array

    @property
    def tree(self) -> Array: ...

    def partition(self, fewest: int, most: int) -> Partition:
        """Its own best clusters, as many as it finds within those bounds."""

    def described(self, labels: Array) -> Partition:
        """Those clusters as they are."""


def on_principal_axes(positions: Array) -> Array:
    sample = positions[:: -(-len(positions) // _MAP_SAMPLE)]
    mean = sample.mean(axis=0)
    axes = principal_axes(sample - mean, _MAP_DIMENSIONS)[1].astype(positions.dtype)
    if not axes.size:
        return np.zeros((len(positions), 1))
    return (positions @ axes - mean @ axes).astype(np.float64)
