"""Pure functions from truth and prediction to a number."""

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.stats import random_table

from pmer.arrays import Array
from pmer.core.algebra import contingency

ELLIPSE_90 = -2 * np.log(0.1)  # the squared Mahalanobis radius that holds 90% in two dimensions


def matched_classes(truth: Array, labels: Array) -> Array:
    """Each item's class under the best one-to-one matching of clusters; empty if it has none."""
    classes, actual = np.unique(truth, return_inverse=True)
    counts = contingency(labels, actual)
    clusters, matches = linear_sum_assignment(counts, maximize=True)
    names = np.full(len(counts), "", object)
    names[clusters] = classes[matches]
    return names[labels]


def accuracy(truth: Array, labels: Array) -> float:
    return float(np.mean(matched_classes(truth, labels) == truth))


def unweighted_recall(truth: Array, labels: Array) -> float:
    right = matched_classes(truth, labels) == truth
    return float(np.mean([right[truth == name].mean() for name in np.unique(truth)]))


def chance_levels(truth: Array, labels: Array, permutations: int = 200) -> Array:
    """The mean matched accuracy and unweighted recall when the items are shuffled among clusters.

    A shuffle keeps the sizes of clusters and classes, so only its table of counts is drawn.
    """
    clusters, classes = (np.unique(each, return_counts=True)[1] for each in (labels, truth))
    if min(len(clusters), len(classes)) == 1:
        tables = (np.outer(clusters, classes) / len(truth))[None]
    else:
        tables = random_table(clusters, classes, seed=0).rvs(permutations)
    right = np.zeros(len(classes))
    for counts in tables:
        rows, columns = linear_sum_assignment(counts, maximize=True)
        right[columns] += counts[rows, columns] / len(tables)
    return np.array([right.sum() / len(truth), np.mean(right / classes)])


def named_scores(counts: Array) -> Array:
    """Unweighted recall, macro F1 and accuracy, from … × true × predicted classes.

    The first two are means over the classes that truly occur.
    """
    right = counts.diagonal(axis1=-2, axis2=-1)
    true, predicted = counts.sum(axis=-1), counts.sum(axis=-2)
    sizes = np.where(true > 0, true, np.nan)
    recall, f1 = np.nanmean([right / sizes, 2 * right / (sizes + predicted)], axis=-1)
    return np.stack([recall, f1, right.sum(axis=-1) / true.sum(axis=-1)], axis=-1)


def majority_level(truth: Array) -> float:
    return float(np.unique(truth, return_counts=True)[1].max() / len(truth))


def r_squared(truth: Array, predicted: Array) -> Array:
    """Of each column; NaN where the truth is constant."""
    return 1 - _ratio(((truth - predicted) ** 2).mean(0), truth.var(0))


def correlation(truth: Array, predicted: Array) -> Array:
    return _ratio(_covariance(truth, predicted), truth.std(0) * predicted.std(0))


def concordance(truth: Array, predicted: Array) -> Array:
    """Lin's coefficient, of each column."""
    spread = truth.var(0) + predicted.var(0) + (truth.mean(0) - predicted.mean(0)) ** 2
    return _ratio(2 * _covariance(truth, predicted), spread)


def equal_error_rate(same: Array, different: Array) -> float:
    """Where misses equal false alarms, for scores that are higher on `same` pairs."""
    thresholds = np.unique(np.concatenate([same, different, [np.inf]]))
    misses = np.searchsorted(np.sort(same), thresholds) / len(same)
    false_alarms = 1 - np.searchsorted(np.sort(different), thresholds) / len(different)
    return float(np.interp(0, misses - false_alarms, misses))


def _covariance(first: Array, second: Array) -> Array:
    return ((first - first.mean(0)) * (second - second.mean(0))).mean(0)


def _ratio(numerator: Array, denominator: Array) -> Array:
    return numerator / np.where(denominator > 1e-12, denominator, np.nan)
