"""Putting the columns of any feature table on one footing, then weighting them."""

from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from pmer.arrays import Array

_SCORES = np.linspace(-2.5, 2.5, 17)
_QUANTILES = np.array([0, *(NormalDist().cdf(score) for score in _SCORES[1:-1]), 1])
_MOST_SONGS = 1000  # that the weights are learned from; its cost is their cube
_LOG_WEIGHT_DEVIATION = 1.4
_EVALUATIONS = 25


@dataclass(frozen=True)
class ColumnMap:
    """A rising, piecewise linear map for each column, constant beyond its ends."""

    TAG = "column-map"

    knots: Array  # columns × knots
    levels: Array  # columns × knots

    def apply(self, inputs: Array) -> Array:
        columns = zip(inputs.T, self.knots, self.levels, strict=True)
        return np.array([np.interp(*column) for column in columns]).T

    def weighted(self, weights: Array) -> ColumnMap:
        """With the columns' variances multiplied by `weights`."""
        return ColumnMap(self.knots, (self.levels * np.sqrt(weights)[:, None]).astype(np.float32))


def fit_normal_scores(inputs: Array) -> ColumnMap:
    """Maps each column to about a standard normal, whatever its unit, skew or outliers."""
    knots = np.quantile(inputs, _QUANTILES, axis=0).T.astype(np.float64)
    # Equal knots share their mean score, so that a column with few values has no jumps.
    tied = knots[:, :, None] == knots[:, None, :]
    levels = tied @ _SCORES / tied.sum(axis=2)
    scores = ColumnMap(knots, levels).apply(inputs)
    levels -= scores.mean(axis=0)[:, None]
    deviation = scores.std(axis=0)[:, None]
    return ColumnMap(knots, levels / np.where(deviation > 1e-9, deviation, np.inf))


def squared_distances(first: Array, second: Array) -> Array:
    distances = first @ second.T
    distances *= -2
    distances += np.vecdot(first, first)[:, None]
    distances += np.vecdot(second, second)
    return np.maximum(distances, 0, out=distances)


def learn_log_weights(
    scores: Array, targets: Array, song_weights: Array, rng: np.random.Generator
) -> Array:
    """Automatic relevance determination: each column's log weight in a Gaussian process.

    The weights maximise the marginal likelihood under a log-normal prior, which leaves them near
    one where the songs are too few to tell.
    """
    from scipy.optimize import minimize  # slow to import, and prediction does not need it

    rows = rng.permutation(len(scores))[:_MOST_SONGS]
    targets = targets[rows] - targets[rows].mean(axis=0)
    targets /= targets.std(axis=0) + 1e-6
    width = scores.shape[1]
    found = minimize(
        ard_objective,
        np.r_[np.zeros(width), -2, 0, -1],
        args=(scores[rows] / np.sqrt(width), targets, song_weights[rows]),
        jac=True,
        method="L-BFGS-B",
        bounds=[(-8, 8)] * (width + 3),
        options={"maxfun": _EVALUATIONS},
    )
    return _LOG_WEIGHT_DEVIATION * found.x[:width]


def ard_objective(
    parameters: Array, scores: Array, targets: Array, song_weights: Array
) -> tuple[float, Array]:
    """The negative log posterior and its gradient, under a squared-exponential kernel.

    The parameters are the columns' standardised log weights, then the logarithms of a common
    weight, the signal's variance and the noise's.
    """
    from scipy.linalg import cho_factor, lapack

    own, (common, signal, noise) = parameters[:-3], parameters[-3:]
    points = scores * np.exp(0.5 * (_LOG_WEIGHT_DEVIATION * own + common))
    kernel = np.exp(signal - squared_distances(points, points))
    noises = np.exp(noise) / song_weights
    factor = cho_factor(kernel + np.diag(noises), lower=True, check_finite=False)[0]
    inverse = np.tril(lapack.dpotri(factor, lower=True)[0])
    inverse += np.tril(inverse, -1).T
    dual, outputs = inverse @ targets, targets.shape[1]
    value = 0.5 * (np.vdot(dual, targets) + own @ own) + outputs * np.log(factor.diagonal()).sum()

    slope = 0.5 * (outputs * inverse - dual @ dual.T)  # of the value, in the covariance
    by_noise = slope.diagonal() @ noises
    slope *= kernel
    by_weight = 2 * ((slope @ points - slope.sum(axis=1)[:, None] * points) * points).sum(axis=0)
    by_own = _LOG_WEIGHT_DEVIATION * by_weight + own
    return float(value), np.r_[by_own, by_weight.sum(), slope.sum(), by_noise]
