"""Statistics of contours over time."""

import numpy as np

from pmer.arrays import Array


def spread_statistics(contours: Array) -> Array:
    """The mean of each column, then the deviation of each."""
    return np.concatenate([contours.mean(axis=0), contours.std(axis=0)])


def moving_average(contours: Array, span: int) -> Array:
    """The mean of every `span` successive rows; fewer rows than that give one mean."""
    span = min(span, len(contours))
    running = np.zeros((len(contours) + 1, *contours.shape[1:]))
    np.cumsum(contours, axis=0, out=running[1:])
    return (running[span:] - running[:-span]) / span
