"""A ridge regression on the classes, and what its scores will be for clips that it has not met."""

from typing import NamedTuple

import numpy as np

from pmer.arrays import Array
from pmer.core.algebra import group_means, mean_square, one_hot, ridge
from pmer.errors import PmerError

_CLIPS_AT_PENALTY = 400  # beyond this the penalty grows with the set, as clips repeat speakers
_PROBES = 32
_MOST_LEVERAGE = 0.85  # of the fitted separation, or like classes would get endless scores


class Regression(NamedTuple):
    """Its scores sum to zero over the classes, and unseen clips' classes lie 1 apart."""

    slopes: Array  # dimensions × classes
    bias: Array
    centres: Array  # classes × classes: each class's mean scores, less the mean of all
    leverage: float  # the share of a training clip's score that is owed to its own label

    def coherence(self, residuals: Array) -> float:
        """The deviation of unseen clips' scores, over what unrelated columns would give.

        `residuals` are training rows, less the means of each speaker's classes.
        """
        unrelated = np.sum(residuals.var(axis=0) @ self.slopes**2) + 1e-30
        return (mean_square(residuals @ self.slopes) / unrelated) ** 0.5 / (1 - self.leverage)


def regress(
    rows: Array, classes: Array, weights: Array, penalty: float, steady: Array
) -> Regression:
    """Equation 3, with every class counting alike. The `steady` rows are to have no scores."""
    weights = weights / np.bincount(classes, weights)[classes]
    penalty *= max(1, len(classes) / _CLIPS_AT_PENALTY) ** 0.5
    weights = (weights / weights.mean()).astype(np.float32)
    centre, means = weights @ rows / len(rows), group_means(rows, classes)
    count, roots = len(means), np.sqrt(weights)[:, None]
    stacked = np.vstack([rows, steady])
    rows = stacked[: len(rows)]
    rows -= centre
    rows *= roots
    # How much of some random slopes the regression recovers is the sum of the rows' leverages.
    probes = np.random.default_rng(0).choice([-1, 1], (rows.shape[1], _PROBES)).astype(np.float32)
    targets = np.hstack([(one_hot(classes) - 1 / count) * roots, rows @ probes])
    targets = np.pad(targets, [(0, len(steady)), (0, 0)])
    slopes, recovered = np.hsplit(ridge(stacked, targets, penalty * mean_square(rows)), [count])
    centres = (means - means.mean(axis=0)) @ slopes
    fitted = np.trace(centres) / (count - 1)
    if not fitted > 1e-6:
        raise PmerError("training found no difference between the classes")
    leverage = float(min(np.vdot(probes, recovered) / _PROBES / len(rows), _MOST_LEVERAGE * fitted))
    centres = (centres - leverage * (np.eye(count) - 1 / count)) / (1 - leverage)
    separation = float(np.trace(centres)) / (count - 1)
    slopes = slopes / separation
    return Regression(slopes, -centre @ slopes, centres / separation, leverage)
