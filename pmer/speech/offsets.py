"""Training vectors, and the offsets that their corpora and speakers add to them."""

from dataclasses import dataclass

import numpy as np

from pmer.arrays import Array
from pmer.core.algebra import contingency, group_means, renumber
from pmer.core.plda import number_classes
from pmer.errors import PmerError


@dataclass(frozen=True)
class TrainingSet:
    """Classes, speakers and corpora are numbered from 0."""

    names: Array  # of the classes
    mean: Array
    rows: Array  # the vectors less their mean
    classes: Array
    corpora: Array
    speakers: Array  # −1 for one who is unknown, or has a single class
    all_speakers: Array  # a corpus's unknown speakers count as one
    has_speaker: Array

    @classmethod
    def of(
        cls, vectors: Array, classes: Array, speakers: Array | None, corpora: Array | None
    ) -> TrainingSet:
        """An empty speaker is unknown. A speaker's id belongs to its corpus."""
        vectors = np.asarray(vectors, np.float32)
        if not np.isfinite(vectors).all():
            raise PmerError("a training vector holds a value that is not finite")
        names, index = number_classes(classes)
        if np.all(vectors == vectors[0]):
            raise PmerError("PLDA cannot learn from vectors that are all the same")
        mean = vectors.mean(axis=0, dtype=np.float64).astype(np.float32)
        corpus = np.zeros(len(index), int) if corpora is None else renumber(corpora)
        ids = np.full(len(index), "") if speakers is None else np.asarray(speakers)
        speaker, scoped = np.full(len(index), -1), renumber(ids) * (corpus.max() + 1) + corpus
        if (known := ids != "").any():
            speaker[known] = _with_several_classes(scoped[known], index[known])
        return cls(names, mean, vectors - mean, index, corpus, speaker, scoped, known)

    @property
    def mixed_corpora(self) -> Array:
        return _with_several_classes(self.corpora, self.classes)

    def without_corpus_offsets(self) -> Array:
        if not self.corpora.any():
            return self.rows
        return self.rows - _offsets(self.rows, self.mixed_corpora, self.classes)

    def speaker_offsets(self, rows: Array) -> Array:
        return _offsets(rows, self.speakers, self.classes)


def _with_several_classes(groups: Array, classes: Array) -> Array:
    """The groups numbered afresh; −1 for one whose offset cannot be told from its single class."""
    groups, numbers = renumber(groups), np.full(len(groups), -1)
    pairs = np.unique(np.column_stack([groups, classes]), axis=0)
    several = (np.bincount(pairs[:, 0]) > 1)[groups]
    numbers[several] = renumber(groups[several])
    return numbers


def _offsets(rows: Array, groups: Array, classes: Array) -> Array:
    """Each row's group's offset, allowing for that group's own mix of classes."""
    known = groups >= 0
    if not known.any():
        return np.zeros(1, rows.dtype)
    groups = renumber(groups)
    means = group_means(rows, groups)
    counts = contingency(groups, classes).astype(rows.dtype)
    mixes, shares = counts / counts.sum(axis=1, keepdims=True), (counts / counts.sum(axis=0)).T
    class_means = effects = group_means(rows, classes)
    for _ in range(3):
        offsets = means - mixes @ effects
        if not known.all():
            offsets[0] = 0
        effects = class_means - shares @ offsets
    return offsets[groups]
