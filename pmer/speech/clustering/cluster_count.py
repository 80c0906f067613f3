"""Estimating the number of clusters.

A plain information criterion will not do: no emotion is Gaussian, so with enough clips it finds
any number of clusters. Both rules here charge a price for each clip instead.
"""

from collections.abc import Iterator

import numpy as np

from pmer.arrays import Array
from pmer.core.algebra import group_means, mean_square, one_hot, renumber, scatter
from pmer.core.linkage import cut, linkage
from pmer.speech.clustering.mixture import EVEN, fit_mixture

_DISTINCT = 5.0  # deviations between two clusters' means
_SLACK = 1.35  # of a cluster's variance over what the model and sampling error allow


def count_in_units(points: Array, positions: Array, counts: range) -> int:
    """For `points` whose classes have unit variance; they are cut as their `positions` lie.

    The first count whose clusters are distinct, and no wider than classes, is the answer. Real
    emotions are seldom so clear, and then a cluster must pay for itself in volume. The prices were
    fitted to subsets of three corpora.
    """
    count, rank = points.shape
    spreads = np.linalg.eigvalsh(scatter(points, np.zeros(count, int)))
    fullness = np.log(np.clip(spreads, np.exp(-1), np.exp(0.5))).mean()
    widest = _SLACK * (1 + np.sqrt(rank / count)) ** 2
    costs = []
    for k, labels in _partitions(positions, counts):
        spreads, means = np.linalg.eigvalsh(scatter(points, labels)), group_means(points, labels)
        gaps = np.linalg.norm(means[:, None] - means, axis=2)[np.triu_indices(len(means), 1)]
        if spreads[-1] <= widest and np.all(gaps >= _DISTINCT):
            return k
        shares = np.bincount(labels) / count
        costs.append(
            np.log1p(spreads).sum()
            + 5.2 * k / np.sqrt(np.clip(count, 60, 1000))
            - 1.9 * fullness * np.log(k)  # several emotions spread along every axis, one does not
            + 0.65 * (np.log(k) + shares @ np.log(shares))  # a few outliers are no emotion
            + 0.5 * max(0, k - 1 - rank)  # the model has an axis for each class but one
        )
    return counts[np.argmin(costs)]


def count_without_units(points: Array, counts: range) -> int:
    """By the likelihood of the partition under one shared covariance, less its parameters."""
    count, rank = points.shape
    floor = np.eye(rank) * 1e-3 * mean_square(points) / rank
    costs = [
        np.linalg.slogdet(floor + scatter(points, labels)).logabsdet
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
