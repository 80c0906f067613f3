"""A two-covariance PLDA in closed form, for far fewer vectors than dimensions.

Ridge regression on the classes spans the same subspace as a discriminant analysis whose covariance
within a class is shrunk towards the identity. The training vectors separate far too well in that
subspace, so the two covariances there are measured on held-out speakers.
"""

import numpy as np

from pmer.arrays import Array
from pmer.core.algebra import (
    group_means,
    leading_axes,
    mean_square,
    principal_axes,
    renumber,
    ridge,
    scatter,
)
from pmer.errors import PmerError

_FOLDS = 5
_ONE_FOLD_FROM = 3000  # vectors; one held-out fold is then enough


def train_shrunk_plda(
    rows: Array, classes: Array, speakers: Array, *, rank: int, shrinkage: float, seed: int = 0
) -> tuple[Array, Array, Array, Array]:
    """The transform to the diagonal form, the variances between classes and the class means
    there, and the matrix that takes that form back to the regression's score for each class.

    `rows` are centred. `classes` and `speakers` are numbered from 0; an unknown speaker is −1.
    """
    shares = np.bincount(classes) / len(classes)
    basis = np.eye(len(shares))
    if len(shares) - 1 > rank:
        basis = principal_axes(group_means(rows, classes).T * np.sqrt(shares), rank, seed)[1]
    targets = ((np.eye(len(shares)) - shares) / np.sqrt(shares) @ basis)[classes]
    strength = shrinkage * mean_square(rows)
    weights = ridge(rows, targets, strength)

    points = (rows @ weights).astype(np.float64)
    total, axes = leading_axes(points.T @ points / len(points), 1e-6)
    if not len(total) or total[0] < 1e-10:
        raise PmerError("PLDA found no difference between the classes")
    sphere = axes / np.sqrt(total)
    means = group_means(points, classes)

    folds = _folds(classes, speakers)
    tested = folds == 0 if len(rows) >= _ONE_FOLD_FROM else folds >= 0
    for fold in np.unique(folds[tested]):
        out = folds == fold
        points[out] = rows[out] @ ridge(rows[~out], targets[~out], strength)
    points, present = points[tested], renumber(classes[tested])
    means[np.unique(classes[tested])] = group_means(points, present)
    within = scatter(points @ sphere, present)
    within += np.eye(len(within)) * (np.trace(within) / len(points) + 1e-6)

    spread, axes = leading_axes(within)
    whiten = sphere @ axes / np.sqrt(spread)
    white_means = means @ whiten
    variances, axes = np.linalg.eigh((white_means.T * shares) @ white_means)
    variances, whiten = np.maximum(variances[::-1], 1e-9), whiten @ axes[:, ::-1]
    return weights @ whiten, variances, means @ whiten, np.linalg.pinv(whiten) @ basis.T


def _folds(classes: Array, speakers: Array) -> Array:
    """Folds of whole speakers if there are enough, else folds that take turns within a class."""
    if speakers.min() >= 0 and speakers.max() >= 2:
        return speakers % _FOLDS
    folds = np.empty(len(classes), int)
    folds[np.argsort(classes, kind="stable")] = np.arange(len(classes)) % _FOLDS
    return folds
