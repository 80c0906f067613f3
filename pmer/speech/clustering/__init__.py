"""Clustering vectors by emotion, by whichever method the model was trained for."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from pmer.arrays import Array
from pmer.core.algebra import group_residuals, mean_square
from pmer.core.linkage import cut
from pmer.errors import PmerError, UsageError, whole
from pmer.io.rows import Rows
from pmer.parallel import Workers
from pmer.speech.clustering.base import Clusterer
from pmer.speech.clustering.joint import JointClusterer
from pmer.speech.clustering.likelihood_ratio import LikelihoodRatioTree
from pmer.speech.emotion_space import EmotionSpace, check_vectors, classifier_of
from pmer.speech.joint.classifier import Classifier
from pmer.speech.settings import ClusterSettings


@dataclass(frozen=True)
class Request:
    """`k` clusters, or the tree's cut at `threshold`, or else as many as are found.

    `min_k` and `max_k` bound the last two.
    """

    k: int | None = None
    min_k: int | None = None
    max_k: int | None = None
    threshold: float | None = None

    def __post_init__(self) -> None:
        for name in ("k", "min_k", "max_k"):
            object.__setattr__(self, name, whole(getattr(self, name), name))
        if self.k and (self.min_k, self.max_k, self.threshold) != (None, None, None):
            raise UsageError("give the number of clusters, or bounds and a threshold, but not both")
        if self.min_k and self.max_k and self.min_k > self.max_k:
            raise UsageError(
                f"the least number of clusters, {self.min_k}, is above the most, {self.max_k}"
            )
        if self.threshold is not None and not self.threshold >= 0:
            raise PmerError(
                f"the threshold is a height in the tree, 0 or more, not {self.threshold}"
            )

    def bounds(self, items: int) -> tuple[int, int]:
        if (fewest := self.k or self.min_k or 1) > items:
            raise PmerError(f"cannot make {fewest} clusters of {items} items")
        return fewest, min(items, self.k or self.max_k or items)


@dataclass(frozen=True)
class Clustering:
    labels: Array  # from 0, largest cluster first
    confidence: Array  # 0…1, for each item
    typicality: Array  # higher for an item that is more typical of its cluster
    hints: Array  # each cluster's label, or its nearest training class; "" for the baseline
    voices: Array  # as found in the sound, numbered from 0
    tree: Array  # in SciPy's format, the same whatever number of clusters is asked for
    points: Array  # items × a few coordinates, the widest first


def cluster(
    space: EmotionSpace | Classifier,
    vectors: Array | Rows,
    speakers: Array | None,
    settings: ClusterSettings,
    request: Request = Request(),
    labels: Mapping[int, str] | None = None,
    anchors: int = 0,
    workers: Workers | None = None,
) -> Clustering:
    """An empty speaker is unknown. The last `anchors` vectors only teach, and are not clustered."""
    check_vectors(space, vectors)
    fewest, most = request.bounds(len(vectors) - anchors)
    clusterer: Clusterer
    if isinstance(space, Classifier) or labels:
        clusterer = JointClusterer(
            classifier_of(space), vectors, speakers, settings, labels or {}, anchors, workers
        )
    else:
        clusterer = LikelihoodRatioTree(space, vectors, speakers, settings)

    if request.threshold is None:
        found = clusterer.partition(fewest, most)
    elif any(row < len(vectors) - anchors for row in labels or {}):
        raise UsageError("a threshold cuts the tree whatever the labels say: give one or the other")
    else:
        count = 1 + np.sum(clusterer.tree[:, 2] > request.threshold)
        found = clusterer.described(cut(clusterer.tree, int(np.clip(count, fewest, most))))

    _, first, sizes = np.unique(found.labels, return_index=True, return_counts=True)
    order = np.lexsort([first, -sizes])
    residuals = group_residuals(clusterer.points, found.labels)
    distances = np.vecdot(residuals, residuals) / mean_square(residuals)
    return Clustering(
        np.argsort(order)[found.labels],
        found.confidence,
        np.log(found.confidence + 1e-12) - distances / 2,
        found.hints[order],
        clusterer.voices,
        clusterer.tree,
        clusterer.points,
    )
