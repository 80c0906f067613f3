"""Probabilistic linear discriminant analysis after Prince and Elder (2007).

A vector is x = μ + F h + G w + ε (1), where h belongs to its class, w to the vector itself, and ε
has the diagonal covariance Σ. No dimensions × dimensions matrix is ever formed. The numbers are
those of the equations in docs/methods-plda.md.
"""

from dataclasses import dataclass

import numpy as np

from pmer.arrays import Array
from pmer.core.algebra import group_means, group_sums, leading_axes, principal_axes
from pmer.errors import PmerError

_NOISE_FLOOR = 1e-4  # of a column's variance; it keeps Σ invertible when G explains a column
_CONSTANT = 1e-12  # of the median variance; a column with less tells nothing


@dataclass(frozen=True)
class Plda:
    mean: Array  # μ
    between: Array  # F, dimensions × at most (classes − 1)
    within: Array  # G, dimensions × rank
    noise: Array  # the diagonal of Σ
    log_likelihoods: Array  # per vector, before each iteration

    def diagonalise(self) -> tuple[Array, Array]:
        """A transform under which x − μ has unit variance within a class, and the variances
        between classes there, largest first. It keeps all that the likelihood ratio depends on.
        """
        weighted = self.within / self.noise[:, None]
        inner = np.eye(self.within.shape[1]) + self.within.T @ weighted
        solved = self.between / self.noise[:, None]  # becomes (G Gᵀ + Σ)⁻¹ F, by Woodbury
        solved -= weighted @ np.linalg.solve(inner, weighted.T @ self.between)
        variances, axes = leading_axes(self.between.T @ solved)  # (3)
        return solved @ (axes / np.sqrt(variances)), variances  # (8)


def number_classes(classes: Array) -> tuple[Array, Array]:
    """The distinct classes and each vector's index into them, if PLDA can learn from them."""
    names, index = np.unique(classes, return_inverse=True)
    if len(names) < 2:
        raise PmerError(f"PLDA needs at least two classes, and there are {len(names)}")
    if len(names) == len(classes):
        raise PmerError("PLDA needs repeats, but every class has a single vector")
    return names, index


def train_plda(
    vectors: Array, classes: Array, *, rank: int, within_rank: int, iterations: int, seed: int = 0
) -> Plda:
    """Fit by EM from a start on principal axes. The ranks of F and G shrink to fit the data.

    The two large products of an iteration run in the precision of `vectors`.
    """
    names, index = number_classes(classes)
    count, dimensions = vectors.shape
    sizes = np.bincount(index)
    mean = vectors.mean(axis=0, dtype=np.float64)
    precision = np.result_type(vectors.dtype, np.float32)
    x = vectors - mean.astype(precision)
    variance = np.einsum("nd,nd->d", x, x, dtype=np.float64) / count
    if not variance.any():
        raise PmerError("PLDA cannot learn from vectors that are all the same")
    # A UBM component that no training frame chose leaves columns of mere rounding error.
    usual = np.median(variance[variance > 0])
    floor = np.where(variance > _CONSTANT * usual, _NOISE_FLOOR * variance, variance.mean())

    class_means = group_means(x, index)
    spread, axes = principal_axes(class_means, min(rank, len(names) - 1), seed)
    f = axes * np.sqrt(spread)
    residuals = x - class_means[index]
    noise = np.einsum("nd,nd->d", residuals, residuals, dtype=np.float64) / count
    # With as many columns as the residuals have, G would leave nothing to Σ.
    within_rank = min(within_rank, dimensions - 1, (count - len(names)) // 2)
    spread, axes = principal_axes(residuals, within_rank, seed)
    del residuals
    g = axes * np.sqrt(spread)
    noise = np.maximum(noise - (g**2).sum(axis=1), np.maximum(0.1 * noise, floor))

    history = []
    for _ in range(iterations):
        latent, moments, gain = _expect(x, index, sizes, f, g, noise)
        history.append(gain / count - 0.5 * np.sum(np.log(2 * np.pi * noise) + variance / noise))
        cross = (latent.T.astype(precision) @ x).astype(np.float64)
        loadings = np.linalg.inv(moments) @ cross  # (6)
        noise = np.maximum(variance - (loadings * cross).sum(axis=0) / count, floor)  # (7)
        f, g = np.hsplit(loadings.T, [f.shape[1]])
    return Plda(mean, f, g, noise, np.array(history))


def _expect(
    x: Array, index: Array, sizes: Array, f: Array, g: Array, noise: Array
) -> tuple[Array, Array, float]:
    """E[y] for y = (h, w), the sum of E[y yᵀ], and the log-likelihood's gain over Σ alone."""
    rank = f.shape[1]
    loadings = np.hstack([f, g])
    weighted = loadings / noise[:, None]
    gram = loadings.T @ weighted
    on_f, on_g = np.hsplit((x @ weighted.astype(x.dtype)).astype(np.float64), [rank])

    w_covariance = np.linalg.inv(np.eye(g.shape[1]) + gram[rank:, rank:])  # (2)
    w_slope = w_covariance @ gram[rank:, :rank]  # K of (2)
    precisions, axes = np.linalg.eigh(gram[:rank, :rank] - gram[:rank, rank:] @ w_slope)  # (3)
    h_variances = 1 / (1 + sizes[:, None] * precisions)  # (4), along those axes
    h_information = group_sums(on_f - on_g @ w_slope, index, len(sizes)) @ axes
    h = ((h_information * h_variances) @ axes.T)[index]  # (4)
    w_base = on_g @ w_covariance

    latent = np.hstack([h, w_base - h @ w_slope.T])  # (2)
    latent_axes = np.vstack([axes, -w_slope @ axes])
    moments = latent.T @ latent + (latent_axes * (sizes @ h_variances)) @ latent_axes.T
    moments[rank:, rank:] += len(x) * w_covariance  # (5)
    gain = np.sum(w_base * on_g) + len(x) * np.linalg.slogdet(w_covariance).logabsdet
    gain += np.sum(h_information**2 * h_variances + np.log(h_variances))
    return latent, moments, 0.5 * gain


def ratio_terms(points: Array, variances: Array) -> tuple[Array, Array]:
    """Positions z and offsets b with −log ratio(i, j) = |zᵢ − zⱼ|² + bᵢ + bⱼ, by (9) and (10).

    `points` and `variances` are in the space of `Plda.diagonalise`.
    """
    pair = 2 * variances + 1
    positions = points * np.sqrt(variances / (2 * pair))
    constant = np.sum(np.log(pair) / 4 - np.log1p(variances) / 2)
    return positions, constant - positions**2 @ (1 / (variances + 1))


def log_likelihood_ratios(points_a: Array, points_b: Array, variances: Array) -> Array:
    """log p(same class) / p(different classes) for every pair, as one matrix product."""

    def extended(points: Array) -> tuple[Array, Array, Array]:
        positions, offsets = ratio_terms(points, variances)
        own = -offsets - np.vecdot(positions, positions)
        return np.sqrt(2) * positions, own, np.ones(len(points))

    a, own_a, ones_a = extended(points_a)
    b, own_b, ones_b = extended(points_b)
    precision = np.result_type(points_a.dtype, points_b.dtype, np.float32)
    left = np.column_stack([a, own_a, ones_a]).astype(precision, copy=False)
    return left @ np.column_stack([b, ones_b, own_b]).astype(precision, copy=False).T
