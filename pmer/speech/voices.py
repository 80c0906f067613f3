"""Voice prints: the columns of a vector that tell speakers apart, whatever their emotion."""

from dataclasses import dataclass

import numpy as np

from pmer.arrays import Array
from pmer.core.algebra import group_means, one_hot, renumber, whitening
from pmer.speech.joint.network import shipped_network
from pmer.speech.voice_search import search_voices

_COLUMNS = 159  # of a voice print that has to be sought in other programs' vectors
_SPEAKERS_FOR_WIDE_PRINT = 30  # with fewer, the encoder's columns find emotions as voices
_MOST_CLIPS = 2000
_LEAST_BETWEEN = 0.05  # of the variance of those columns must lie between speakers
_TRAINING_SHRINKAGE, _OWN_SHRINKAGE = 0.15, 3.0  # of the covariance within a voice


@dataclass(frozen=True)
class VoiceSpace:
    """Whitens voice prints of unit variance by their covariance within a training speaker."""

    TAG = "voice-space"

    columns: Array
    transform: Array

    def prints(self, rows: Array) -> Array:
        """As they differ within this set."""
        centred = rows[:, self.columns] - rows[:, self.columns].mean(axis=0)
        deviations = centred.std(axis=0)
        return centred / np.maximum(deviations, 1e-3 * deviations.mean() + 1e-20) @ self.transform


def train_voice_space(
    rows: Array, classes: Array, speakers: Array, columns: Array | None
) -> VoiceSpace | None:
    """None unless speakers differ. `speakers` are numbered from 0, and −1 where unknown.

    Without two known speakers, the voices in what the classes leave unexplained stand in.
    """
    if columns is None:
        columns = _voice_columns(rows, classes, speakers)
    if speakers.max() < _SPEAKERS_FOR_WIDE_PRINT:
        columns = columns[-_COLUMNS:]
    prints = rows[:, columns]
    if speakers.max() < 1:
        step = -(-len(rows) // _MOST_CLIPS)
        residuals = (prints - group_means(prints, classes)[classes])[::step]
        rough = residuals @ whitening(residuals, _OWN_SHRINKAGE)
        groupings = search_voices(rough, one_hot(classes[::step]))
        speakers = groupings.likeliest(shipped_network().voice_merit[1])
        prints = prints[::step]
    prints, speakers = prints[speakers >= 0], speakers[speakers >= 0]
    residuals = prints - group_means(prints, speakers)[speakers]
    chance = speakers.max() / len(prints)
    if residuals.var(axis=0).sum() >= (1 - chance - _LEAST_BETWEEN) * prints.var(axis=0).sum():
        return None
    transform = prints.std(axis=0)[:, None] * whitening(residuals, _TRAINING_SHRINKAGE)
    return VoiceSpace(columns, transform.astype(np.float16))  # it is most of a model's size


def _voice_columns(rows: Array, classes: Array, speakers: Array) -> Array:
    """Those that speakers explain most of; without speakers, those that emotions explain least."""
    residuals = rows - group_means(rows, classes)[classes]
    if speakers.max() > 0:
        known = renumber(speakers[speakers >= 0])
        residuals = group_means(residuals[speakers >= 0], known)[known]
    shares = residuals.var(axis=0) / (rows.var(axis=0) + 1e-12)
    return np.sort(np.argsort(-shares, kind="stable")[:_COLUMNS])
