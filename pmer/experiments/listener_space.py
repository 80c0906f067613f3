"""PLDA with listeners as its classes, to verify and to group their supervectors."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import cdist

from pmer.arrays import Array
from pmer.core.linkage import Method, cut, linkage
from pmer.core.plda import log_likelihood_ratios, number_classes, ratio_terms, train_plda
from pmer.core.shrunk_plda import train_shrunk_plda
from pmer.speech.scaling import Scaling, fit_scaling
from pmer.speech.settings import PldaSettings


@dataclass(frozen=True)
class ListenerSpace:
    """A PLDA model in diagonal form. The Euclidean baseline has no `transform`."""

    TAG = "listener-space"

    mean: Array
    transform: Array | None = None  # dimensions × rank
    variances: Array | None = None  # between listeners, along each of those axes
    scaling: Scaling | None = None  # comes before `transform`

    def similarities(self, vectors: Array) -> Array:
        """Of every pair: the log-likelihood ratio of one listener, or minus the distance."""
        if self.variances is None:
            return -cdist(vectors, vectors)
        points = self._points(vectors, self.mean)
        return log_likelihood_ratios(points, points, self.variances)

    def groups(self, vectors: Array, k: int, method: Method) -> Array:
        # A scaling clips, so it measures from these listeners' own mean.
        points = self._points(vectors, vectors.mean(axis=0) if self.scaling else self.mean)
        if self.variances is None:
            return cut(linkage(points, method), k)
        positions, offsets = ratio_terms(points.astype(np.float64), self.variances)
        return cut(linkage(positions, method, offsets=offsets), k)

    def _points(self, vectors: Array, centre: Array) -> Array:
        rows = self.scaling.apply(vectors - centre) if self.scaling else vectors - centre
        return rows if self.transform is None else rows @ self.transform


def train_listener_space(
    vectors: Array, listeners: Array, settings: PldaSettings, seed: int
) -> ListenerSpace:
    if settings.method == "none":
        return ListenerSpace(np.zeros(vectors.shape[1], np.float32))
    index = number_classes(listeners)[1]
    mean = vectors.mean(axis=0, dtype=np.float64).astype(np.float32)
    rows, scaling = vectors - mean, None
    if settings.method == "em":
        transform, variances = train_plda(
            rows,
            index,
            rank=settings.rank,
            within_rank=settings.within_rank,
            iterations=settings.iterations,
            seed=seed,
        ).diagonalise()
    else:
        scaling, nobody = fit_scaling(rows, rows.shape[1]), np.full(len(index), -1)
        transform, variances, *_ = train_shrunk_plda(
            scaling.apply(rows),
            index,
            nobody,
            rank=settings.rank,
            shrinkage=settings.shrinkage,
            seed=seed,
        )
    return ListenerSpace(mean, transform.astype(np.float32), variances, scaling)
