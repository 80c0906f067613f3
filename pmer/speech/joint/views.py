"""A set's clips less some offsets, and the regression that self-training needs for them.

Equations are numbered as in docs/methods-speech.md.
"""

from typing import NamedTuple

import numpy as np

from pmer.arrays import Array
from pmer.core.algebra import renumber
from pmer.speech.joint.self_training import self_train

_PENALTY = 0.45  # of the regressions, as a multiple of a row's squared length


class View(NamedTuple):
    offsets: Array  # clips × clips, equation 5
    kernel: Array
    regression: Array  # equation 6
    size: float  # the rows' mean squared length, which the kernel is divided by

    @classmethod
    def of(cls, gram: Array) -> View:
        """The clips as they are."""
        size = float(np.trace(gram)) / len(gram) + 1e-9
        return cls(np.zeros_like(gram), gram / size, leave_one_out(gram / size, _PENALTY), size)

    def within(self, *groupings: Array, weights: Array | None = None) -> View:
        """Each clip less the mean of the others in its group, averaged over the groupings."""
        offsets = np.zeros_like(self.kernel)
        for number, groups in enumerate(groupings):
            offsets += _others_mean(
                groups, 1 / len(groupings) if weights is None else weights[number]
            )
        gram = self.kernel - offsets @ self.kernel
        _, kernel, regression, size = View.of(gram - gram @ offsets.T)
        return View(offsets, kernel, regression - regression @ offsets, size * self.size)

    def memberships(self, scores: Array, centres: Array, weight: float) -> Array:
        """Clips × classes, if the classes came in like numbers."""
        count = scores.shape[1]
        shares, nobody = np.full((1, count), 1 / count, np.float32), np.zeros((count, 0))
        own, centres = (scores - self.offsets @ scores).T, centres.T.astype(np.float32)
        return self_train(own, centres, self.regression, shares, nobody, weight).memberships[0].T


def _others_mean(groups: Array, weight: float) -> Array:
    """Equation 5: the matrix that gives each clip the mean of the others in its group.

    The clip's own place counts as one at the set's mean, which shrinks a small group's.
    """
    shares = weight / np.bincount(groups := renumber(groups))
    matrix = (groups[:, None] == groups) * shares[groups].astype(np.float32)
    np.fill_diagonal(matrix, 0)
    return matrix


def leave_one_out(kernel: Array, penalty: float) -> Array:
    """Equation 6: the weights that predict each clip's target by a ridge fit to the others'."""
    identity = np.eye(len(kernel), dtype=np.float32)
    factor = _inverse_cholesky(kernel + penalty * identity)
    inverse = factor.T @ factor
    return identity - inverse / inverse.diagonal()[:, None]


def _inverse_cholesky(matrix: Array) -> Array:
    """The lower triangular W for which Wᵀ W is the inverse of a positive definite matrix.

    It works by halves, in matrix products, since NumPy's own inverse is always in double precision.
    """
    if len(matrix) <= 128:
        return np.linalg.inv(np.linalg.cholesky(matrix))
    half, factor = len(matrix) // 2, np.zeros_like(matrix)
    factor[:half, :half] = first = _inverse_cholesky(matrix[:half, :half])
    cross = matrix[half:, :half] @ first.T
    factor[half:, half:] = second = _inverse_cholesky(matrix[half:, half:] - cross @ cross.T)
    factor[half:, :half] = -second @ cross @ first
    return factor
