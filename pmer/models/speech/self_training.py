"""Adapting the emotion space to unlabelled recordings.

Each clip's cluster is predicted from its whole vector, by a ridge regression on the other clips'
clusters. That finds cues to emotion which these recordings have and the training set lacked.
Leaving the clip itself out keeps a wrong guess from confirming itself.
"""

from collections.abc import Callable

import numpy as np

from pmer.arrays import Array
from pmer.models.speech.algebra import mean_square, softmax, unit_rows
from pmer.models.speech.mixture import fit_mixture

_RIDGE = 0.7  # as a multiple of a vector's squared length
_ROUNDS = 8
_SHARPNESS = 3.5


class LeaveOneOut:
    """Ridge regression from fixed rows to any targets."""

    def __init__(self, rows: Array) -> None:
        self._rows, self._strength = rows, _RIDGE * mean_square(rows)
        self._wide = len(rows) < rows.shape[1]
        gram = rows @ rows.T if self._wide else rows.T @ rows
        gram.flat[:: len(gram) + 1] += self._strength
        self._inverse = np.linalg.inv(gram)
        if self._wide:
            self._freedom = self._strength * self._inverse.diagonal()[:, None]
        else:
            self._freedom = 1 - np.vecdot(rows @ self._inverse, rows)[:, None]

    def weights(self, targets: Array) -> Array:
        targets = targets.astype(self._rows.dtype)
        if self._wide:
            return self._rows.T @ (self._inverse @ targets)
        return self._inverse @ (self._rows.T @ targets)

    def predict(self, targets: Array) -> Array:
        """Each row's target, as predicted by a fit to the other rows."""
        if self._wide:
            errors = self._strength * (self._inverse @ targets.astype(self._rows.dtype))
        else:
            errors = targets - self._rows @ self.weights(targets)
        return targets - errors / self._freedom


def self_train(
    rows: Array, points: Array, memberships: Array, say: float, *, lopsided: bool
) -> tuple[Array, Array]:
    """A correction to add to `points`, and the weights that give it for other rows.

    `points` have a mean square of 1, and at least as many dimensions as clusters less one.
    """
    regression = LeaveOneOut(rows)
    regroup = _by_mixture if lopsided else _by_direction(points, memberships)
    correction = np.zeros_like(points)
    for _ in range(_ROUNDS):
        memberships = regroup((1 - say) * points + correction, memberships)
        targets = memberships - memberships.mean(axis=0)
        targets /= np.sqrt(targets.var(axis=0) + 0.01)
        predicted = regression.predict(targets)
        # Procrustes: the rotation that best lays the predictions over the points.
        left, _, right = np.linalg.svd(predicted.T @ points, full_matrices=False)
        rotation = left @ right * (say / np.sqrt(mean_square(predicted)))
        correction = predicted @ rotation
    return correction, regression.weights(targets @ rotation), memberships


def _by_mixture(points: Array, memberships: Array) -> Array:
    mixture = fit_mixture(points, memberships, 3, roundness=1, own_spreads=True)
    return softmax(mixture.scores(points))


def _by_direction(start_points: Array, start: Array) -> Callable[[Array, Array], Array]:
    """Direction tells the kind of emotion; distance from the centre tells only its strength."""
    anchors = unit_rows(start.T @ start_points)

    def regroup(points: Array, memberships: Array) -> Array:
        scores = points @ unit_rows(anchors + unit_rows(memberships.T @ points)).T
        return softmax(_SHARPNESS * scores / (scores.std() + 1e-12))

    return regroup
