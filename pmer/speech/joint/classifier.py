"""Two ridge regressions from a clip's vector to its class: with and without a voice to go by."""

from dataclasses import dataclass

import numpy as np

from pmer.arrays import Array
from pmer.core.algebra import group_means, mean_square, one_hot, renumber, ridge
from pmer.errors import PmerError
from pmer.speech.joint.network import InferenceNetwork, shipped_network
from pmer.speech.offsets import TrainingSet
from pmer.speech.scaling import Scaling, fit_scaling
from pmer.speech.settings import PldaSettings
from pmer.speech.voices import VoiceSpace, train_voice_space

# Leaving some of each speaker's offset in teaches the model to bear voices that are found badly.
_CENTRING = 0.85
_ONE_CLASS_WEIGHT = 0.2  # of a corpus or speaker whose offset passes for its only class
_CLIPS_AT_SHRINKAGE = 400  # beyond this the penalty grows with the set, as clips repeat speakers
_ABSOLUTE_PENALTY = 0.4  # against the relative regression's: it has the offsets to learn as well


@dataclass(frozen=True)
class Classifier:
    """Both sets of scores sum to zero over the classes, and lie 1 apart for training classes."""

    TAG = "emotion-classifier"

    classes: Array
    mean: Array  # dimensions
    scaling: Scaling
    relative: Array  # dimensions × classes; equation 5
    absolute: Array  # dimensions × classes; equation 4
    bias: Array  # classes
    centres: Array  # classes × classes: each class's mean relative scores
    coherence: float  # the deviation of scores within a class, over that from unrelated columns
    voice_space: VoiceSpace | None
    network: InferenceNetwork | None = None  # None: the one that ships with pmer

    def project(self, vectors: Array) -> Array:
        """Each clip's own scores, whatever the others are."""
        return self.scaling.apply(vectors - self.mean) @ self.absolute + self.bias


def train_classifier(
    data: TrainingSet, settings: PldaSettings, summary_size: int, spectra: Array | None
) -> Classifier:
    """`spectra` are the columns that hold mean spectra, where the vectors' layout is known."""
    classes, centred = data.classes, data.without_corpus_offsets()
    offsets = data.speaker_offsets(centred)
    scaling = fit_scaling(centred - offsets, summary_size)
    voice_space = train_voice_space(scaling.apply(centred), data, spectra)

    # Within a class, a large corpus counts less than its size.
    cells = data.corpora * len(data.names) + classes
    worths, mixed = np.bincount(cells)[cells] ** -0.5, data.mixed_corpora >= 0
    weights = np.where(mixed, 1, _ONE_CLASS_WEIGHT) * worths
    penalty = settings.shrinkage

    absolute, bias = _regress(
        scaling.apply(data.rows), classes, weights, _ABSOLUTE_PENALTY * penalty
    )
    rows, relative = scaling.apply(centred - _CENTRING * offsets), absolute
    if settings.centre_speakers:
        kept = mixed | (len(set(classes[mixed])) < len(data.names))
        # A corpus of one class has no contrasts, but shows what the scores should not follow.
        steady, own = rows[~kept], renumber(data.all_speakers[~kept])
        if len(steady):
            steady -= group_means(steady, own)[own]
            steady *= np.sqrt(worths[~kept, None] / weights[kept].mean())
        weights[data.speakers < 0] *= _ONE_CLASS_WEIGHT
        rows, classes = rows[kept], classes[kept]
        relative, _ = _regress(rows, classes, weights[kept], penalty, steady)
    means = group_means(rows, classes)
    rows -= means[classes]
    unrelated = np.sum(rows.var(axis=0) @ relative**2) + 1e-30
    coherence = float(np.sqrt(mean_square(rows @ relative) / unrelated))
    heads = relative, absolute, bias, (means - means.mean(axis=0)) @ relative, coherence
    return Classifier(data.names, data.mean, scaling, *heads, voice_space, shipped_network())


def _regress(
    rows: Array, classes: Array, weights: Array, penalty: float, steady: Array | None = None
) -> tuple[Array, Array]:
    """Equation 3, with every class counting alike. The `steady` rows are to have no scores."""
    weights = weights / np.bincount(classes, weights)[classes]
    penalty *= max(1, len(classes) / _CLIPS_AT_SHRINKAGE)
    weights = (weights / weights.mean()).astype(np.float32)
    centre, means = weights @ rows / len(rows), group_means(rows, classes)
    targets, roots = one_hot(classes) - 1 / len(means), np.sqrt(weights)[:, None]
    stacked = np.vstack([rows, rows[:0] if steady is None else steady])
    rows = stacked[: len(rows)]
    rows -= centre
    rows *= roots
    targets = np.pad(targets * roots, [(0, len(stacked) - len(rows)), (0, 0)])
    slopes = ridge(stacked, targets, penalty * mean_square(rows))
    separation = np.trace((means - centre) @ slopes) / (len(means) - 1)
    if not separation > 1e-6:
        raise PmerError("training found no difference between the classes")
    slopes /= separation
    return slopes, -centre @ slopes
