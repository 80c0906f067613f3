"""A heavy-tailed prior over listeners, and one listener's posterior under it.

A listener is nine numbers: the transform W = [b R] row by row, then the logarithms of the
deviations of their noise in valence and in arousal, and the Fisher transform of its correlation.
Given the noise, W has a Gaussian posterior; the noise is integrated out by quadrature.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import NamedTuple

import numpy as np

from pmer.arrays import Array
from pmer.music.gaussians import invert, normalise, outer
from pmer.music.maplr import IDENTITY

# Most listeners are drawn with the prior's covariance, and a few with a multiple of it. Under one
# Gaussian, an unusual listener would need many ratings to be believed.
SCALES = np.array([1.0, 5.0])
SCALE_SHARES = np.array([0.85, 0.15])

# Gauss-Hermite quadrature against a standard normal, three points on each of three axes.
_NODES = np.array(list(product((-(3**0.5), 0, 3**0.5), repeat=3)))
_LOG_WEIGHTS = np.log(list(product((1 / 6, 2 / 3, 1 / 6), repeat=3))).sum(axis=1)
_RATINGS_IN_PRIOR = 3  # about what the prior on the noise is worth; only places the nodes
_LISTENERS_IN_HYPERPRIOR = 4


class Evidence(NamedTuple):
    """All that matters of a listener's ratings. Leading axes are listeners."""

    scatter: Array  # 5 × 5, of [1, the background's mean, the rating]
    ratings: Array  # how many


class Posterior(NamedTuple):
    mean: Array  # 9
    covariance: Array  # 9 × 9
    noise: Array  # 2 × 2, the expected covariance of the noise
    log_evidence: Array


class _Cases(NamedTuple):
    """The posterior at each scale of the prior and each node of the noise."""

    mean: Array  # cases × 9
    spread: Array  # cases × 6 × 6, the covariance of W
    log_joint: Array  # cases


@dataclass(frozen=True)
class ListenerPrior:
    TAG = "listener-prior"

    mean: Array  # 9
    covariance: Array  # 9 × 9

    @cached_property
    def _conditional(self) -> tuple[Array, Array, Array]:
        """The noise's precision, the regression of W on the noise, and W's precision given it."""
        noise_precision = np.linalg.inv(self.covariance[6:, 6:])
        slope = noise_precision @ self.covariance[6:, :6]
        remaining = self.covariance[:6, :6] - self.covariance[:6, 6:] @ slope
        return noise_precision, slope, np.linalg.inv(remaining)

    def posterior(self, evidence: Evidence) -> Posterior:
        cases = self._cases(evidence)
        weights, log_evidence = normalise(cases.log_joint)
        mean, covariance = _moments(weights, cases)
        noise = (weights[..., None, None] * noise_covariance(cases.mean[..., 6:])).sum(axis=-3)
        return Posterior(mean, covariance, noise, log_evidence)

    def refit(self, evidence: Evidence, hyperprior: ListenerPrior, steps: int) -> ListenerPrior:
        """EM on many listeners, held towards `hyperprior` where they are few."""
        prior = self
        for _ in range(steps):
            prior = prior._em_step(evidence, hyperprior)
        return prior

    def _em_step(self, evidence: Evidence, hyperprior: ListenerPrior) -> ListenerPrior:
        cases = self._cases(evidence)
        weights = normalise(cases.log_joint)[0] / np.repeat(SCALES, len(_NODES))
        usualness = weights.sum(axis=-1)
        means, covariances = _moments(weights / usualness[:, None], cases)
        extra = _LISTENERS_IN_HYPERPRIOR
        mean = (usualness @ means + extra * hyperprior.mean) / (usualness.sum() + extra)
        scatter = np.tensordot(usualness, covariances + outer(means - mean), 1)
        scatter += extra * (hyperprior.covariance + outer(hyperprior.mean - mean))
        return ListenerPrior(mean, scatter / (len(means) + extra))

    def _cases(self, evidence: Evidence) -> _Cases:
        # Two new axes: the scale of the prior, and the node.
        scatter = evidence.scatter[..., None, None, :, :]
        count = evidence.ratings[..., None, None]
        nodes, log_weights = self._nodes(scatter, count)
        transform, spread, log_likelihood = self._given_noise(nodes, scatter, count)
        shape = (*evidence.ratings.shape, -1)
        return _Cases(
            np.concatenate([transform, nodes], axis=-1).reshape(*shape, 9),
            spread.reshape(*shape, 6, 6),
            (np.log(SCALE_SHARES)[:, None] + log_weights + log_likelihood).reshape(shape),
        )

    def _nodes(self, scatter: Array, count: Array) -> tuple[Array, Array]:
        """Nodes around a guess at the noise's posterior, and their log weights under the prior."""
        noise_precision = self._conditional[0] / SCALES[:, None, None]
        usual = self.mean[None, 6:]
        transform, spread, _ = self._given_noise(usual, scatter, count)
        blocks = spread.reshape(*spread.shape[:-2], 2, 3, 2, 3)
        errors = _residual_scatter(transform, scatter)
        errors += np.einsum("...iajb,...ab->...ij", blocks, scatter[..., :3, :3])
        errors += _RATINGS_IN_PRIOR * noise_covariance(usual)
        centre = noise_parameters(errors / (count + _RATINGS_IN_PRIOR)[..., None, None])
        information = count[..., None] * np.diag([1.5, 1.5, 0.75])
        root = np.linalg.cholesky(np.linalg.inv(noise_precision + information))
        nodes = centre + _NODES @ root.mT
        gap = nodes - usual
        log_ratio = 0.5 * (np.vecdot(_NODES, _NODES) - np.vecdot(gap @ noise_precision, gap))
        volume = np.linalg.slogdet(root)[1] + 0.5 * np.linalg.slogdet(noise_precision)[1]
        return nodes, _LOG_WEIGHTS + log_ratio + volume[..., None]

    def _given_noise(self, nodes: Array, scatter: Array, count: Array) -> tuple[Array, ...]:
        """At each node: W's posterior mean and covariance, and the ratings' log-likelihood."""
        _, slope, prior_precision = self._conditional
        prior_precision = prior_precision / SCALES[:, None, None, None]
        expected = self.mean[:6] + (nodes - self.mean[6:]) @ slope
        precision, determinant = invert(noise_covariance(nodes))
        design = scatter[..., :3, :3]
        gram = precision[..., :, None, :, None] * design[..., None, :, None, :]
        gram = gram.reshape(*gram.shape[:-4], 6, 6) + prior_precision
        gradient = precision @ (scatter[..., 3:, :3] - _as_matrix(expected) @ design)
        gradient = gradient.reshape(*gradient.shape[:-2], 6)
        spread = np.linalg.inv(gram)
        step = np.vecdot(spread, gradient[..., None, :])
        misfit = (precision * _residual_scatter(expected, scatter)).sum(axis=(-2, -1))
        volume = np.linalg.slogdet(gram)[1] - np.linalg.slogdet(prior_precision)[1]
        volume += count * np.log(4 * np.pi**2 * determinant)
        return expected + step, spread, 0.5 * (np.vecdot(gradient, step) - misfit - volume)


def vague_prior(noise: Array, centre: Array, diversity: float = 1.0) -> ListenerPrior:
    """The prior before any listener is seen: around the identity, with about that noise.

    Its transforms shift, and independently stretch about `centre`, the average song.
    """
    row = diversity * np.diag([0.5 * np.sqrt(np.trace(noise) / 2), 0.3, 0.3])
    row[0, 1:] = -centre * row.diagonal()[1:]
    root = 0.3 * np.eye(9)
    root[:3, :3] = root[3:6, 3:6] = row
    return ListenerPrior(np.concatenate([IDENTITY.ravel(), noise_parameters(noise)]), root @ root.T)


def noise_covariance(parameters: Array) -> Array:
    covariance = outer(np.exp(parameters[..., :2]))
    covariance[..., 0, 1] *= np.tanh(parameters[..., 2])
    covariance[..., 1, 0] = covariance[..., 0, 1]
    return covariance


def noise_parameters(covariance: Array) -> Array:
    deviations = np.sqrt(covariance.diagonal(axis1=-2, axis2=-1))
    correlation = covariance[..., 0, 1:] / deviations.prod(axis=-1, keepdims=True)
    return np.concatenate([np.log(deviations), np.arctanh(correlation)], axis=-1)


def _as_matrix(transform: Array) -> Array:
    return transform.reshape(*transform.shape[:-1], 2, 3)


def _residual_scatter(transform: Array, scatter: Array) -> Array:
    """Σ (x − W m)(x − W m)ᵀ."""
    matrix = _as_matrix(transform)
    half = scatter[..., 3:, :] - matrix @ scatter[..., :3, :]
    return half[..., 3:] - half[..., :3] @ matrix.mT


def _moments(weights: Array, cases: _Cases) -> tuple[Array, Array]:
    """The mean and covariance of the nine numbers over the weighted cases."""
    mean = (weights[..., None] * cases.mean).sum(axis=-2)
    gaps = cases.mean - mean[..., None, :]
    covariance = (gaps.mT * weights[..., None, :]) @ gaps
    covariance[..., :6, :6] += (weights[..., None, None] * cases.spread).sum(axis=-3)
    return mean, covariance
