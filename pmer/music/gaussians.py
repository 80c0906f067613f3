"""Gaussians and Gaussian mixtures on the valence-arousal plane."""

from typing import NamedTuple

import numpy as np

from pmer.arrays import Array

GAUSSIAN_COLUMNS = ("valence", "arousal", "valence_var", "arousal_var", "covariance")


def invert(covariance: Array) -> tuple[Array, Array]:
    """The inverses and determinants of … × 2 × 2 symmetric matrices, without a call for each."""
    a, b, d = covariance[..., 0, 0], covariance[..., 0, 1], covariance[..., 1, 1]
    determinant = a * d - b * b
    inverse = np.stack([d, -b, -b, a], axis=-1) / determinant[..., None]
    return inverse.reshape(covariance.shape), determinant


def floor_covariance(covariance: Array, least: float) -> Array:
    """The most likely covariances whose variance is at least `least` in every direction."""
    variances, axes = np.linalg.eigh(covariance)
    return (axes * np.maximum(variances, least)[..., None, :]) @ axes.mT


class Gaussians(NamedTuple):
    mean: Array  # N × 2
    covariance: Array  # N × 2 × 2

    def squared_distance(self, points: Array) -> Array:
        """The squared Mahalanobis distance of each point from its Gaussian; shapes broadcast."""
        return self._distance_and_determinant(points)[0]

    def log_density(self, points: Array) -> Array:
        """The log-density of each point under its Gaussian; shapes broadcast."""
        distance, determinant = self._distance_and_determinant(points)
        return -0.5 * distance - (0.5 * np.log(determinant) + np.log(2 * np.pi))

    def _distance_and_determinant(self, points: Array) -> tuple[Array, Array]:
        precision, determinant = invert(self.covariance)
        x, y = (points[..., axis] - self.mean[..., axis] for axis in (0, 1))
        cross = precision[..., 0, 0] * x + 2 * precision[..., 0, 1] * y
        return x * cross + precision[..., 1, 1] * y * y, determinant


class SongMixtures(NamedTuple):
    """One set of components, weighted in its own way for each song."""

    weights: Array  # N × K
    means: Array  # K × 2
    covariances: Array  # K × 2 × 2

    def collapse(self) -> Gaussians:
        """The Gaussian nearest each song's mixture: it has the same mean and covariance."""
        mean = self.weights @ self.means
        moments = self.covariances + outer(self.means)
        second = (self.weights @ moments.reshape(-1, 4)).reshape(-1, 2, 2)
        return Gaussians(mean, second - outer(mean))

    def explain(self, points: Array) -> tuple[Array, Array]:
        """Equation 3 for one point a song, N × K, and the log-density of each point.

        Weights, means and points may share leading axes.
        """
        components = Gaussians(self.means[..., None, :, :], self.covariances)
        log_joint = components.log_density(points[..., None, :])
        log_joint += np.log(np.maximum(self.weights, 1e-300))
        return normalise(log_joint)


def normalise(log_joint: Array) -> tuple[Array, Array]:
    """Probabilities along the last axis, and the logarithm of what they summed to."""
    peak = log_joint.max(axis=-1, keepdims=True)
    joint = np.exp(np.maximum(log_joint - peak, -200))  # subnormal floats are slow
    total = joint.sum(axis=-1, keepdims=True)
    return joint / total, (np.log(total) + peak)[..., 0]


def outer(vectors: Array) -> Array:
    """Each vector's product with its own transpose."""
    return vectors[..., :, None] * vectors[..., None, :]


def pack(gaussians: Gaussians) -> Array:
    """As rows of GAUSSIAN_COLUMNS."""
    return np.column_stack([gaussians.mean, gaussians.covariance[:, [0, 1, 0], [0, 1, 1]]])


def unpack(rows: Array) -> Gaussians:
    return Gaussians(rows[..., :2], rows[..., [[2, 4], [4, 3]]])
