"""The paper's clusterer: a tree on PLDA's likelihood ratio, or on Euclidean distance."""

import numpy as np

from pmer.arrays import Array
from pmer.core.algebra import group_means, mean_square, renumber, scatter, softmax
from pmer.core.linkage import cut, linkage
from pmer.core.plda import ratio_terms
from pmer.io.rows import Rows
from pmer.speech.clustering.base import Partition, on_principal_axes
from pmer.speech.emotion_space import EmotionSpace
from pmer.speech.settings import ClusterSettings

_BLOCK = 2000  # vectors that are read at a time, and on which the count is chosen
_MOST_ESTIMATED = 10
_CLIPS_IN_OFFSET_PRIOR = 3
_TEMPERATURE = 3.0  # a tree's clusters are better separated than the emotions in them


class LikelihoodRatioTree:
    def __init__(
        self,
        space: EmotionSpace,
        vectors: Array | Rows,
        speakers: Array | None,
        settings: ClusterSettings,
    ) -> None:
        blocks = (vectors[start : start + _BLOCK] for start in range(0, len(vectors), _BLOCK))
        self._space, self._projected = space, np.concatenate([*map(space.project, blocks)])
        if speakers is not None and settings.centre_speakers != "never":
            self._projected -= _offsets(self._projected, speakers, settings)
        positions, offsets = self._projected, None
        if space.variances is not None:
            positions, offsets = ratio_terms(self._projected, space.variances)  # equation 2
        self.tree = linkage(positions, settings.linkage, offsets=offsets)
        self.points, self.voices = on_principal_axes(positions), np.zeros(len(vectors), int)

    def partition(self, fewest: int, most: int) -> Partition:
        most = min(
            most, len(self.points) // 2, _MOST_ESTIMATED if most == len(self.points) else most
        )
        counts = range(fewest, max(fewest, most) + 1)
        return self.described(cut(self.tree, min(counts, key=self._cost) if counts[1:] else fewest))

    def described(self, labels: Array) -> Partition:
        space, hints = self._space, np.full(labels.max() + 1, "")
        if space.class_scores is not None:
            scores = group_means(self._projected, labels) @ space.class_scores
            hints = space.classes[scores.argmax(axis=1)]
        return Partition(labels, _confidence(self.points, labels), hints)

    def _cost(self, k: int) -> float:
        """The Bayesian information criterion for each item, under one shared covariance."""
        (count, rank), labels = self.points.shape, cut(self.tree, k)
        floor = np.eye(rank) * 1e-3 * mean_square(self.points) / rank
        volume = np.linalg.slogdet(floor + scatter(self.points, labels)).logabsdet
        count = min(count, _BLOCK)  # no emotion is Gaussian, so enough clips would justify any k
        return volume + 2 * np.log(k) + k * rank * np.log(count) / count


def _offsets(points: Array, speakers: Array, settings: ClusterSettings) -> Array:
    groups = renumber(speakers)
    others = np.bincount(groups)[groups] - 1
    shares = (
        1 if settings.centre_speakers == "always" else others / (others + _CLIPS_IN_OFFSET_PRIOR)
    )
    return group_means(points, groups)[groups] * (shares * (speakers != ""))[:, None]


def _confidence(points: Array, labels: Array) -> Array:
    """Each point's posterior for its cluster, under round Gaussians."""
    means, sizes = group_means(points, labels), np.bincount(labels)
    # The prior of one item keeps clusters of copies from having no variance at all.
    variance = mean_square(points - means[labels]) + mean_square(points) / len(points)
    variance /= points.shape[1]
    bias = np.log(sizes) / 2 - np.vecdot(means, means) / (2 * variance)
    confidence, block = np.empty(len(points)), max(1, 2**20 // len(means))
    for start in range(0, len(points), block):
        rows = slice(start, start + block)
        posteriors = softmax((points[rows] @ means.T / variance + bias) / _TEMPERATURE)
        confidence[rows] = np.take_along_axis(posteriors, labels[rows, None], axis=1)[:, 0]
    return confidence
