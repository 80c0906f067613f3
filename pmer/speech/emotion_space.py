"""The paper's PLDA, and the choice between it and the default classifier."""

from dataclasses import dataclass

import numpy as np

from pmer.arrays import Array
from pmer.core.algebra import group_means
from pmer.core.plda import train_plda
from pmer.errors import PmerError
from pmer.io.rows import Rows
from pmer.speech.joint.classifier import Classifier, train_classifier
from pmer.speech.offsets import TrainingSet
from pmer.speech.settings import PldaSettings


@dataclass(frozen=True)
class EmotionSpace:
    """A PLDA model in diagonal form. The baseline, which fits nothing, has no `transform`."""

    TAG = "emotion-space"

    classes: Array
    mean: Array  # dimensions
    transform: Array | None = None  # dimensions × rank; gives unit variance within a class
    variances: Array | None = None  # between classes, along each of those axes
    class_scores: Array | None = None  # rank × classes; regresses the classes on those axes

    def project(self, vectors: Array) -> Array:
        rows = np.asarray(vectors - self.mean, np.float32)
        return rows if self.transform is None else (rows @ self.transform).astype(np.float64)


def train(
    vectors: Array,
    classes: Array,
    speakers: Array | None,
    settings: PldaSettings,
    *,
    summary_size: int,
    spectra: Array | None = None,
    corpora: Array | None = None,
    seed: int = 0,
) -> EmotionSpace | Classifier:
    """Each row of `vectors` is a supervector followed by `summary_size` statistics."""
    if settings.method == "none":
        return EmotionSpace(np.unique(classes), np.zeros(vectors.shape[1], np.float32))
    if settings.rank < 1 or settings.shrinkage <= 0:
        raise PmerError("PLDA needs rank >= 1 and shrinkage > 0")
    data = TrainingSet.of(vectors, classes, speakers, corpora)
    if settings.method == "shrinkage":
        return train_classifier(data, settings, summary_size, spectra)

    rows = data.rows
    if settings.centre_speakers:
        rows = data.without_corpus_offsets()
        rows = rows - data.speaker_offsets(rows)
    transform, variances = train_plda(
        rows,
        data.classes,
        rank=settings.rank,
        within_rank=settings.within_rank,
        iterations=settings.iterations,
        seed=seed,
    ).diagonalise()
    if not len(variances):
        raise PmerError("PLDA found no difference between the classes")
    class_means, shares = group_means(rows, data.classes) @ transform, np.bincount(data.classes)
    class_scores = (class_means / (1 + variances)).T * np.sqrt(shares / len(rows))
    return EmotionSpace(
        data.names, data.mean, transform.astype(np.float32), variances, class_scores
    )


def check_vectors(space: EmotionSpace | Classifier, vectors: Array | Rows) -> None:
    if len(vectors.shape) != 2 or vectors.shape[1] != len(space.mean):
        raise PmerError(
            f"the model takes vectors of {len(space.mean)} dimensions, "
            f"and these have {vectors.shape[-1]}"
        )


def classifier_of(space: EmotionSpace | Classifier) -> Classifier:
    if not isinstance(space, Classifier):
        raise PmerError(
            "the paper's models only cluster; to name emotions or to take labels, "
            "use a starter model, or train one with the config default or encoder"
        )
    return space
