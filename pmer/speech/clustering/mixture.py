"""A Gaussian mixture over a few dimensions, which refines a partition and rates its members."""

from dataclasses import dataclass

import numpy as np

from pmer.arrays import Array
from pmer.core.algebra import group_means, mean_square, softmax

_ROUNDNESS = 0.5  # how far the covariance is shrunk towards a sphere
# Powers of the mixture's weights. Below 1, a large cluster cannot swallow its neighbours; above 1,
# small clusters cannot nibble at a large one.
EVEN, FREE, LOPSIDED = 0.5, 1.0, 1.2
# Clusters are better separated than the emotions in them: their odds need softening this much.
_TEMPERATURE = 3.0


@dataclass(frozen=True)
class Mixture:
    """The components share one covariance, so their log-odds are linear."""

    means: Array  # components × dimensions
    shares: Array
    slopes: Array  # dimensions × components
    biases: Array

    def scores(self, points: Array) -> Array:
        """Each component's log-probability for each point, up to a constant for that point."""
        return points @ self.slopes + self.biases


def fit_mixture(points: Array, memberships: Array, steps: int, size_power: float) -> Mixture:
    """EM from `memberships` (points × components)."""
    count, dimensions = points.shape
    second_moment, floor = points.T @ points, 1e-4 * mean_square(points) / dimensions
    for _ in range(steps):
        sizes = memberships.sum(axis=0) + 1e-9
        means = memberships.T @ points / sizes[:, None]
        covariance = (second_moment - (means.T * sizes) @ means) / count
        sphere = _ROUNDNESS * np.trace(covariance) / dimensions + floor
        covariance *= 1 - _ROUNDNESS
        covariance.flat[:: dimensions + 1] += sphere
        slopes = np.linalg.solve(covariance, means.T)
        biases = size_power * np.log(sizes) - np.vecdot(means, slopes.T) / 2
        mixture = Mixture(means, sizes / count, slopes, biases)
        memberships = softmax(mixture.scores(points))
    return mixture


def rate_members(points: Array, labels: Array) -> tuple[Array, Array]:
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
        posteriors = softmax((points[rows] @ means.T / variance + bias) / _TEMPERATURE)
        confidence[rows] = np.take_along_axis(posteriors, labels[rows, None], axis=1)[:, 0]
    return confidence, np.log(confidence + 1e-12) - np.vecdot(residuals, residuals) / (2 * variance)
