"""A Gaussian mixture over a few dimensions, which refines a partition and rates its members."""

from dataclasses import dataclass

import numpy as np

from pmer.arrays import Array
from pmer.models.speech.algebra import group_means, mean_square, softmax


@dataclass(frozen=True)
class Mixture:
    """Components share one covariance, up to a factor each."""

    log_weights: Array
    means: Array  # components × dimensions, after `whiten`
    spreads: Array  # each component's factor
    whiten: Array  # dimensions × dimensions

    def distances(self, points: Array) -> Array:
        """Squared Mahalanobis distances under the shared covariance, points × components."""
        white = points @ self.whiten
        distances = white @ (-2 * self.means.T)
        distances += np.vecdot(self.means, self.means)
        distances += np.vecdot(white, white)[:, None]
        return distances

    def scores(self, points: Array) -> Array:
        """log p(point, component), up to a constant that all mixtures of a dimension share."""
        constant = np.linalg.slogdet(self.whiten).logabsdet + self.log_weights
        constant -= len(self.whiten) / 2 * np.log(self.spreads)
        return constant - self.distances(points) / (2 * self.spreads)


def fit_mixture(
    points: Array,
    memberships: Array,
    steps: int,
    *,
    roundness: float = 0.5,
    size_power: float = 1.0,
    own_spreads: bool = False,
) -> Mixture:
    """EM from `memberships` (points × components).

    `roundness` shrinks the covariance towards a sphere. A `size_power` below 1 keeps a large
    component from swallowing its neighbours.
    """
    count, dimensions = points.shape
    second_moment, floor = points.T @ points, 1e-4 * mean_square(points) / dimensions
    for step in range(steps):
        sizes = memberships.sum(axis=0) + 1e-9
        means = memberships.T @ points / sizes[:, None]
        covariance = (second_moment - (means.T * sizes) @ means) / count
        sphere = roundness * np.trace(covariance) / dimensions + floor
        covariance *= 1 - roundness
        covariance.flat[:: dimensions + 1] += sphere
        whiten = np.linalg.inv(np.linalg.cholesky(covariance)).T
        log_weights = size_power * np.log(sizes / count)
        mixture = Mixture(log_weights, means @ whiten, np.ones(len(sizes)), whiten)
        if own_spreads:
            scatter = (memberships * mixture.distances(points)).sum(axis=0) / dimensions
            mixture.spreads[:] = (scatter + 0.2 * count) / (sizes + 0.2 * count)
        if step < steps - 1:
            memberships = softmax(mixture.scores(points))
    return mixture


def fit_clusters(points: Array, memberships: Array, steps: int, *, lopsided: bool) -> Mixture:
    """The mixture that suits clusters of like sizes, or one tight cluster that outnumbers all."""
    if lopsided:
        return fit_mixture(points, memberships, steps, **_LOP)
    return fit_mixture(points, memberships, steps, size_power=0.5)


_LOP = dict(roundness=1, own_spreads=True)


def one_hot(labels: Array) -> Array:
    return np.eye(labels.max() + 1)[labels]


def rate_members(points: Array, labels: Array, temperature: float) -> tuple[Array, Array]:
    """Each point's probability of belonging to its cluster, and a log-density that ranks it."""
    means, sizes = group_means(points, labels), np.bincount(labels)
    residuals = points - means[labels]
    # The prior of one item keeps clusters of copies from having no variance at all.
    variance = (mean_square(residuals) + mean_square(points) / len(points)) / points.shape[1]
    bias = np.log(sizes) / 2 - np.vecdot(means, means) / (2 * variance)
    confidence = np.empty(len(points))
    block = max(1, 2**20 // len(means))
    for start in range(0, len(points), block):
        rows = slice(start, start + block)
        posteriors = softmax((points[rows] @ means.T / variance + bias) / temperature)
        confidence[rows] = np.take_along_axis(posteriors, labels[rows, None], axis=1)[:, 0]
    return confidence, np.log(confidence + 1e-12) - np.vecdot(residuals, residuals) / (2 * variance)
