"""Two ridge regressions from a clip's vector to its class: with and without a voice to go by."""

from dataclasses import dataclass

import numpy as np

from pmer.arrays import Array
from pmer.core.algebra import group_residuals, renumber
from pmer.speech.joint.network import InferenceNetwork, shipped_network
from pmer.speech.joint.regression import regress
from pmer.speech.offsets import TrainingSet
from pmer.speech.scaling import Scaling, fit_scaling
from pmer.speech.settings import PldaSettings
from pmer.speech.voices import VoiceSpace, train_voice_space

# Voices are found only roughly, so most of each speaker's offset stays for the model to ignore.
_CENTRING = 0.4
_ONE_CLASS_WEIGHT = 0.2  # of a corpus or speaker whose offset passes for its only class
_ABSOLUTE_PENALTY = 0.4  # against the relative regression's: it has the offsets to learn as well


@dataclass(frozen=True)
class Classifier:
    """Both sets of scores sum to zero over the classes, and put unseen clips' classes 1 apart."""

    TAG = "emotion-classifier"

    classes: Array
    mean: Array  # dimensions
    scaling: Scaling
    relative: Array  # dimensions × classes; equation 5
    absolute: Array  # dimensions × classes; equation 4
    bias: Array  # classes
    centres: Array  # classes × classes: each class's mean relative scores
    coherence: float  # the deviation of one voice's scores in one class, over unrelated columns'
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
    parts = data.corpora * len(data.names) + classes
    worths, mixed = np.bincount(parts)[parts] ** -0.5, data.mixed_corpora >= 0
    weights = np.where(mixed, 1, _ONE_CLASS_WEIGHT) * worths
    penalty = settings.shrinkage

    rows, cells = scaling.apply(data.rows), data.all_speakers * len(data.names) + classes
    absolute = relative = regress(rows, classes, weights, _ABSOLUTE_PENALTY * penalty, rows[:0])
    if settings.centre_speakers:
        rows = scaling.apply(centred - _CENTRING * offsets)
        kept = mixed | (len(set(classes[mixed])) < len(data.names))
        # A corpus of one class has no contrasts, but shows what the scores should not follow.
        steady = group_residuals(rows[~kept], renumber(data.corpora[~kept]))
        steady *= np.sqrt(worths[~kept, None] / weights[kept].mean())
        weights[data.speakers < 0] *= _ONE_CLASS_WEIGHT
        rows, cells = rows[kept], cells[kept]
        relative = regress(rows, classes[kept], weights[kept], penalty, steady)
    # Where each clip has a speaker id of its own, only the classes show what varies within them.
    cells = np.where(np.bincount(cells)[cells] > 1, cells, -1 - cells % len(data.names))
    coherence = relative.coherence(group_residuals(rows, renumber(cells)))
    heads = relative.slopes, absolute.slopes, absolute.bias, relative.centres, coherence
    return Classifier(data.names, data.mean, scaling, *heads, voice_space, shipped_network())
