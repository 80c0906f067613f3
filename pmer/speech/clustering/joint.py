"""The default clusterer: a cluster is the clips that joint inference gives one class."""

from collections.abc import Mapping
from functools import cached_property

import numpy as np

from pmer.arrays import Array, texts
from pmer.core.algebra import group_sums, renumber
from pmer.core.linkage import cut, linkage
from pmer.errors import PmerError
from pmer.io.rows import Rows
from pmer.parallel import Workers
from pmer.speech.clustering.base import Partition, on_principal_axes
from pmer.speech.joint.classifier import Classifier
from pmer.speech.joint.inference import JointInference
from pmer.speech.settings import ClusterSettings

_MOST_REGROUPED = 12  # clusters; more are left as the tree has them
_CLIPS_IN_GROUP = 4  # on average; with fewer there is nothing to infer from
_SCORE_WEIGHT = 0.1  # against the beliefs, so that classes part first, and then their members


class JointClusterer:
    def __init__(
        self,
        model: Classifier,
        vectors: Array | Rows,
        speakers: Array | None,
        settings: ClusterSettings,
        labels: Mapping[int, str],
        anchors: int,
        workers: Workers | None,
    ) -> None:
        self._inference = JointInference(model, vectors, speakers, settings, workers)
        found, own = self._inference.posterior(labels), slice(len(vectors) - anchors)
        self._names, self._beliefs, self._scores = (
            texts(found.names),
            found.beliefs[own],
            found.scores[own],
        )
        self._classes, self._settings = self._beliefs.argmax(axis=1), settings
        self._labelled = np.isin(np.arange(len(self._classes)), list(labels))
        self._taught = bool(labels)
        self.voices = renumber(found.voices[own])
        self.points = on_principal_axes(self._beliefs + 2 * _SCORE_WEIGHT * self._scores)

    @cached_property
    def tree(self) -> Array:
        places = np.hstack([self._beliefs, _SCORE_WEIGHT * self._scores])
        return linkage(places, self._settings.linkage)

    def partition(self, fewest: int, most: int) -> Partition:
        found = len(set(self._classes))
        k = int(np.clip(found, fewest, most))
        if self._taught or (fewest < most and k == found):
            return self._of_beliefs(self._beliefs, self._names, k)
        enough = len(np.unique(self._scores, axis=0)) >= _CLIPS_IN_GROUP * k
        if not (self._settings.refine and 1 < k <= _MOST_REGROUPED and enough):
            return self.described(cut(self.tree, k))
        # That there are k groups is evidence, so the inference runs again with it.
        beliefs = self._inference.regrouped(k)
        if k == len(self._names):
            return self._of_beliefs(beliefs, self._names, k)
        best = self._of_beliefs(beliefs, np.arange(k), k)
        return best._replace(hints=self.described(best.labels).hints)

    def described(self, labels: Array) -> Partition:
        totals = group_sums(self._beliefs, labels, labels.max() + 1)
        return Partition(labels, _confidence(self._beliefs, labels), self._names[totals.argmax(1)])

    def _of_beliefs(self, beliefs: Array, names: Array, k: int) -> Partition:
        """Exactly `k` clusters: the smallest classes go, or the largest clusters are halved."""
        if len(given := set(self._classes[self._labelled])) > k:
            raise PmerError(
                f"the labels name {len(given)} emotions, so there cannot be {k} clusters"
            )
        sizes = np.bincount(beliefs.argmax(axis=1), minlength=len(names))
        kept = sorted(np.flatnonzero(sizes), key=lambda c: (c not in given, -sizes[c]))[:k]
        classes = np.array(kept)[beliefs[:, kept].argmax(axis=1)]
        labels = renumber(classes)
        while labels.max() + 1 < k:
            rows = np.flatnonzero(labels == np.bincount(labels).argmax())
            labels[rows[cut(linkage(self._scores[rows]), 2) == 1]] = labels.max() + 1
        hints = names[classes[np.unique(labels, return_index=True)[1]]]
        return Partition(labels, np.where(self._labelled, 1, _confidence(beliefs, labels)), hints)


def _confidence(beliefs: Array, labels: Array) -> Array:
    """The belief in each class, times the share of that class's clips that the cluster holds."""
    members = group_sums(np.eye(beliefs.shape[1])[beliefs.argmax(axis=1)], labels, labels.max() + 1)
    return np.vecdot(beliefs, (members / np.maximum(members.sum(axis=0), 1))[labels]).clip(0, 1)
