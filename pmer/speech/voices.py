"""Voice prints: the columns of a vector that tell speakers apart, whatever their emotion."""

from dataclasses import dataclass

import numpy as np

from pmer.arrays import Array
from pmer.core.algebra import (
    group_means,
    group_residuals,
    one_hot,
    principal_axes,
    renumber,
    whitening,
)
from pmer.speech.joint.network import shipped_network
from pmer.speech.offsets import TrainingSet
from pmer.speech.voice_search import search_voices

_FEW_COLUMNS, _MANY_COLUMNS = 159, 4096
_AXES = 80  # of a print that is learned from many speakers
_MOST_CLIPS = 2000
_LEAST_BETWEEN = 0.05  # of the variance of those columns must lie between speakers
_FEW_SHRINKAGE, _MANY_SHRINKAGE, _OWN_SHRINKAGE = 0.15, 1.5, 3.0  # of the covariance within a voice
_MOOD_WEIGHT = 1.6  # an emotion moves many clips at once, so it misleads more than its size says


@dataclass(frozen=True)
class VoiceSpace:
    """From columns of unit variance to prints, in which a training speaker varies little."""

    TAG = "voice-space"

    columns: Array
    transform: Array  # in half precision, as it is most of a model's size

    def prints(self, rows: Array) -> Array:
        """As they differ within this set."""
        centred = rows[:, self.columns] - rows[:, self.columns].mean(axis=0)
        deviations = centred.std(axis=0)
        return centred / np.maximum(deviations, 1e-3 * deviations.mean() + 1e-20) @ self.transform


def train_voice_space(rows: Array, data: TrainingSet, spectra: Array | None) -> VoiceSpace | None:
    """None unless speakers differ. `spectra` are the columns that hold mean spectra, if any do."""
    # A speaker of one clip, as Kaldi's lists often have, shows nothing of how a voice varies.
    if np.sum(np.bincount(data.all_speakers[data.has_speaker]) > 1) > _AXES:
        return _discriminants(rows, data)
    return _whitened(rows, data.classes, data.speakers, spectra)


def _discriminants(rows: Array, data: TrainingSet) -> VoiceSpace:
    """The directions in which speakers of one corpus differ most, against their words and moods."""
    classes, corpora, speakers = (
        renumber(each[data.has_speaker]) for each in (data.classes, data.corpora, data.all_speakers)
    )
    rows = rows[data.has_speaker]
    columns = _voice_columns(rows, classes, speakers, _MANY_COLUMNS)
    rows = rows.take(columns, axis=1)
    rows -= group_means(rows, corpora)[corpora]
    deviations, voices = rows.std(axis=0), group_means(rows, speakers)
    rows -= voices[speakers]
    cells = renumber(speakers * len(data.names) + classes)
    rows += (_MOOD_WEIGHT - 1) * group_means(rows, cells)[cells]
    # A corpus counts as the root of its size.
    homes = corpora[np.unique(speakers, return_index=True)[1]]
    rows *= np.bincount(corpora)[corpora, None] ** -0.25
    voices *= np.bincount(homes)[homes, None] ** -0.25
    within = whitening(rows, _MANY_SHRINKAGE)
    variances, axes = principal_axes(voices @ within, _AXES)
    transform = deviations[:, None] * (within @ axes.astype(np.float32)) * variances**0.25
    return VoiceSpace(columns, (transform / np.abs(transform).max()).astype(np.float16))


def _whitened(
    rows: Array, classes: Array, speakers: Array, columns: Array | None
) -> VoiceSpace | None:
    """Few speakers do not show how voices differ, so a few likely columns are only whitened.

    Without two known speakers, the voices in what the classes leave unexplained stand in.
    """
    if columns is None:
        columns = _voice_columns(rows, classes, speakers, _FEW_COLUMNS)
    prints = rows[:, columns]
    if speakers.max() < 1:
        step = -(-len(rows) // _MOST_CLIPS)
        residuals = group_residuals(prints, classes)[::step]
        rough = residuals @ whitening(residuals, _OWN_SHRINKAGE)
        groupings = search_voices(rough, one_hot(classes[::step]))
        speakers = groupings.likeliest(shipped_network().voice_merit[1])
        prints = prints[::step]
    prints, speakers = prints[speakers >= 0], speakers[speakers >= 0]
    residuals = group_residuals(prints, speakers)
    chance = speakers.max() / len(prints)
    if residuals.var(axis=0).sum() >= (1 - chance - _LEAST_BETWEEN) * prints.var(axis=0).sum():
        return None
    transform = prints.std(axis=0)[:, None] * whitening(residuals, _FEW_SHRINKAGE)
    return VoiceSpace(columns, transform.astype(np.float16))


def _voice_columns(rows: Array, classes: Array, speakers: Array, count: int) -> Array:
    """Those that speakers explain most of; without speakers, those that emotions explain least."""
    if rows.shape[1] <= count:
        return np.arange(rows.shape[1])
    residuals = group_residuals(rows, classes)
    if speakers.max() > 0:
        known = renumber(speakers[speakers >= 0])
        residuals = group_means(residuals[speakers >= 0], known)[known]
    shares = residuals.var(axis=0) / (rows.var(axis=0) + 1e-12)
    return np.sort(np.argsort(-shares, kind="stable")[:count])
