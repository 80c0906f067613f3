"""The paper's M steps: MAP, and linear regression (MLLR and MAPLR) with tied components.

Statistics may have leading axes, so that many listeners are adapted in one call.
"""

import numpy as np

from pmer.arrays import Array
from pmer.music.gaussians import invert, outer
from pmer.music.settings import AdaptSettings, Tying

IDENTITY = np.array([[0.0, 1, 0], [0, 0, 1]])  # w̄, as W = [b R]


def extend(means: Array) -> Array:
    """m = [1, μ], on which a transform acts."""
    return np.concatenate([np.ones((*means.shape[:-1], 1)), means], axis=-1)


def tie(means: Array, tying: Tying) -> Array:
    """Groups × components, true for members: the four quadrants, or else a single group."""
    if tying != "quadrant":
        return np.ones((*means.shape[:-2], 1, means.shape[-2]), bool)
    quadrant = 2 * (means[..., 0] >= 0) + (means[..., 1] >= 0)
    return quadrant[..., None, :] == np.arange(4)[:, None]


def map_means(means: Array, counts: Array, sums: Array, beta: float) -> Array:
    """(Σγx + βμ) / (Σγ + β), from counts Σγ (K) and sums Σγx (K × 2)."""
    return (sums + beta * means) / (counts[..., None] + beta)


def fit_transforms(
    means: Array,
    precisions: Array,
    counts: Array,
    sums: Array,
    membership: Array,
    settings: AdaptSettings,
) -> Array:
    """Equation 4: each group's transform, groups × 2 × 3. C = 0 is MLLR."""
    extended = extend(means)
    # M̃ᵀ Σ⁻¹ M̃ = Σ⁻¹ ⊗ m mᵀ
    kronecker = precisions[..., :, None, :, None] * outer(extended)[..., None, :, None, :]
    share = membership * counts[..., None, :]
    gram = share @ kronecker.reshape(*kronecker.shape[:-4], 36)
    gram = gram.reshape(*gram.shape[:-1], 6, 6)
    # Equation 4 is solved for the step from w̄, so a vanishing ridge gives a singular group the
    # solution nearest the identity.
    gradient = precisions @ (sums - counts[..., None] * means)[..., None] * extended[..., None, :]
    gradient = membership @ gradient.reshape(*gradient.shape[:-2], 6)
    ridge = _prior_precision(share.sum(axis=-1), gram, settings)
    step = np.linalg.solve(gram + ridge[..., None, None] * np.eye(6), gradient[..., None])
    return IDENTITY + step.reshape(*step.shape[:-2], 2, 3)


def untied_means(
    means: Array, precisions: Array, counts: Array, sums: Array, settings: AdaptSettings
) -> Array:
    """Equations 4 and 1 with a group for each component, where they reduce to 2 × 2."""
    reach = (1 + np.vecdot(means, means))[..., None, None] * precisions
    gram = counts[..., None, None] * reach
    ridge = _prior_precision(counts, gram, settings)
    gradient = reach @ (sums - counts[..., None] * means)[..., None]
    return means + (invert(gram + ridge[..., None, None] * np.eye(2))[0] @ gradient)[..., 0]


def apply_transforms(transforms: Array, means: Array) -> Array:
    """Equation 1, with a transform for each mean or one for all."""
    return np.vecdot(transforms, extend(means)[..., None, :])


def _prior_precision(counts: Array, gram: Array, settings: AdaptSettings) -> Array:
    """Equation 5, kept above rounding error."""
    precision = settings.c * np.exp(-np.maximum(counts - settings.tau, 0))
    return np.maximum(precision, 1e-9 * (1 + np.trace(gram, axis1=-2, axis2=-1)))
