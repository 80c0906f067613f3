"""Small pieces of linear algebra that the speech models share."""

import numpy as np

from pmer.arrays import Array


def leading_axes(covariance: Array, tolerance: float = 1e-9) -> tuple[Array, Array]:
    """Eigenvalues above `tolerance` × the largest, in falling order, and their eigenvectors."""
    variances, axes = np.linalg.eigh(covariance)
    kept = np.flatnonzero(variances > tolerance * variances.max(initial=0))[::-1]
    return variances[kept], axes[:, kept]


def group_sums(rows: Array, groups: Array, count: int) -> Array:
    """The sum of the rows of each group, for groups numbered 0 … count − 1."""
    if count <= 64:
        return (groups == np.arange(count)[:, None]).astype(rows.dtype) @ rows
    from scipy.sparse import csc_array

    ones = np.ones(len(rows), rows.dtype)
    return csc_array((ones, groups, np.arange(len(rows) + 1)), (count, len(rows))) @ rows


def group_means(rows: Array, groups: Array) -> Array:
    """The mean row of each group, for groups numbered from 0 with none empty."""
    sizes = np.bincount(groups)
    return group_sums(rows, groups, len(sizes)) / sizes[:, None].astype(rows.dtype)


def group_residuals(rows: Array, groups: Array) -> Array:
    """Each row less the mean of its group, for groups numbered as in `group_means`."""
    return rows - group_means(rows, groups)[groups]


def scatter(rows: Array, groups: Array) -> Array:
    """The pooled covariance within the groups."""
    residuals = group_residuals(rows, groups)
    return residuals.T @ residuals / max(len(rows) - groups.max() - 1, 1)


def principal_axes(rows: Array, rank: int, seed: int = 0) -> tuple[Array, Array]:
    """The largest variances about zero and their axes (as columns), by a randomised sketch."""
    width = min(rank + 10, *rows.shape)
    sketch = np.random.default_rng(seed).standard_normal((len(rows), width)).astype(rows.dtype)
    for _ in range(2):
        basis = np.linalg.qr(rows.T @ sketch).Q
        sketch = rows @ basis
    sketch = sketch.astype(np.float64)
    variances, axes = leading_axes(sketch.T @ sketch / len(rows))
    return variances[:rank], basis @ axes[:, :rank]


def ridge(rows: Array, targets: Array, strength: float) -> Array:
    """The W that minimises |rows W − targets|² + strength |W|², solved on the shorter side."""
    wide = len(rows) < rows.shape[1]
    gram = (rows @ rows.T if wide else rows.T @ rows).astype(np.float64)
    gram.flat[:: len(gram) + 1] += strength
    if wide:
        return rows.T @ np.linalg.solve(gram, targets).astype(rows.dtype)
    return np.linalg.solve(gram, rows.T @ targets.astype(rows.dtype)).astype(rows.dtype)


def one_hot(labels: Array) -> Array:
    return np.eye(labels.max() + 1)[labels]


def contingency(first: Array, second: Array) -> Array:
    """How many items have each pair of labels, both numbered from 0."""
    counts = np.zeros((first.max() + 1, second.max() + 1))
    np.add.at(counts, (first, second), 1)
    return counts


def renumber(labels: Array) -> Array:
    """Labels of any kind as 0, 1, … in sorted order."""
    return np.unique(labels, return_inverse=True)[1]


def mean_square(rows: Array) -> float:
    """The mean squared length of the rows, kept above zero so that it can divide."""
    return max(float(np.vecdot(rows, rows).mean(dtype=np.float64)), 1e-30)


def unit_rows(rows: Array) -> Array:
    return rows / np.sqrt(np.maximum(np.vecdot(rows, rows), 1e-30))[:, None]


def in_bytes(matrix: Array) -> tuple[Array, Array]:
    """Rounded to int8, and each column's step. A vector counts as one row."""
    steps = np.abs(np.atleast_2d(matrix)).max(axis=0) / 127 + 1e-30
    return np.rint(matrix / steps).astype(np.int8), steps


def softmax(scores: Array) -> Array:
    odds = np.exp(scores - scores.max(axis=1, keepdims=True))
    return odds / odds.sum(axis=1, keepdims=True)


def whitening(rows: Array, shrinkage: float) -> Array:
    """A transform to unit covariance about zero, after adding `shrinkage` × the mean variance."""
    covariance = (rows.T @ rows).astype(np.float64) / len(rows)
    covariance.flat[:: len(covariance) + 1] += shrinkage * mean_square(rows) / rows.shape[1]
    return np.linalg.inv(np.linalg.cholesky(covariance)).T.astype(rows.dtype)
