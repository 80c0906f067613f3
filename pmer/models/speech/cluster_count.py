"""Estimating the number of clusters.

A plain information criterion will not do: no emotion is Gaussian, so with enough clips it finds
any number of clusters. Both rules here charge a price for each clip instead.
"""

from collections.abc import Iterator

import numpy as np

from pmer.arrays import Array
from pmer.models.linkage import cut, linkage
from pmer.models.speech.algebra import group_means, mean_square, renumber
from pmer.models.speech.mixture import EVEN, fit_mixture, one_hot


def count_in_units(points: Array, positions: Array, counts: range) -> int:
    """For `points` whose classes have unit variance; they are cut as their `positions` lie.

    A cluster must pay for itself in volume. It costs less when the points spread along every axis,
    as several emotions do and one does not, and more when there are few of them.
    """
    count, rank = points.shape
    spreads = np.linalg.eigvalsh(_scatter(points, np.zeros(count, int)))
    fullness = np.log(np.clip(spreads, np.exp(-1), np.exp(0.5))).mean()
    costs = [
        np.linalg.slogdet(np.eye(rank) + _scatter(points, labels)).logabsdet
        + (0.73 - 1.08 * fullness) * np.log(k)
        + 23 * k / np.clip(count, 60, 1000)
        + 0.54 * max(0, k - 1 - rank)  # the model has an axis for each class but one
        for k, labels in _partitions(positions, counts)
    ]
    return counts[np.argmin(costs)]


def count_without_units(points: Array, counts: range) -> int:
    """By the likelihood of the partition under one shared covariance, less its parameters."""
    count, rank = points.shape
    floor = np.eye(rank) * 1e-3 * mean_square(points) / rank
    costs = [
        np.linalg.slogdet(floor + _scatter(points, labels)).logabsdet
        + 2 * np.log(k)
        + k * rank * np.log(count) / count
        for k, labels in _partitions(points, counts)
    ]
    return counts[np.argmin(costs)]


def _partitions(positions: Array, counts: range) -> Iterator[tuple[int, Array]]:
    tree = linkage(positions)
    for k in counts:
        mixture = fit_mixture(positions, one_hot(cut(tree, k)), 5, EVEN)
        yield k, renumber(mixture.scores(positions).argmax(axis=1))


def _scatter(points: Array, labels: Array) -> Array:
    residuals = points - group_means(points, labels)[labels]
    return residuals.T @ residuals / max(len(points) - labels.max() - 1, 1)
