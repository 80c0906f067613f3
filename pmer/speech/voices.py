"""Grouping clips by voice, where nobody says who is speaking."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from pmer.arrays import Array
from pmer.core.algebra import (
    group_means,
    mean_square,
    one_hot,
    renumber,
    ridge,
    unit_rows,
    whitening,
)
from pmer.core.linkage import cut, linkage

_COLUMNS = 159  # of a voice print that has to be sought in other programs' vectors
_SPEAKERS_FOR_WIDE_PRINT = 30  # with fewer, the encoder's columns find emotions as voices
_MOST_CLIPS = 2000
_LEAST_BETWEEN = 0.05  # of the variance of those columns must lie between speakers
_FEWEST_CLIPS = 6  # for each voice, on average
_COUNTS = (2, 3, 4, 5, 6, 7, 8, 10, 12, 14, 17, 20, 24, 29, 35, 42, 50, 64, 80, 100)
_COARSE_COUNTS, _FINE_COUNTS = (2, 4, 7, 12), (4, 7, 12, 20)
# The silhouette that splitting one speaker's clips reaches; it is higher with fewer columns.
_ONE_VOICE = 0.11
_TRAINING_SHRINKAGE, _OWN_SHRINKAGE = 0.15, 3.0  # of the covariance within a voice
_DAMPING = 0.15
_HANDICAP = 0.025  # in merit, of prints that keep their emotions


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
        speakers = find_voices(rough, one_hot(classes[::step]))[0]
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


def coarse_voices(prints: Array, scores: Array) -> list[Array]:
    """Groupings of a few voices each, where only the clips' `scores` hint at their emotions."""
    if len(prints) < 2 * _FEWEST_CLIPS or not prints.any():
        return [np.zeros(len(prints), int)]
    points = unit_rows(_damped(prints, scores - scores.mean(axis=0)))
    return _cuts(points, linkage(points), _COARSE_COUNTS)


def find_voices(prints: Array, emotions: Array) -> tuple[Array, list[Array]]:
    """Each clip's likeliest voice; and that grouping, with others from coarse to fine.

    `emotions` are the clips' memberships of each class, as far as they can be guessed.
    """
    voices = np.zeros(len(prints), int)
    if not (counts := [count for count in _COUNTS if count * _FEWEST_CLIPS <= len(prints)]):
        return voices, [voices]
    emotions = emotions - emotions.mean(axis=0)
    best = _ONE_VOICE * np.sqrt(_COLUMNS / prints.shape[1])
    # Where the guessed emotions are in truth voices, the prints are clearer with them left in.
    residuals = prints - emotions @ ridge(emotions, prints, 1.0)
    for own, handicap in ((prints, _HANDICAP), (residuals, 0)):
        points = unit_rows(own).astype(np.float32)
        tree = linkage(points)
        for candidate in _cuts(points, tree, counts):
            if (merit := _merit(points, emotions, candidate) - handicap) > best:
                voices, best = candidate, merit
    return voices, [voices, *_cuts(points, tree, _FINE_COUNTS)]


def _cuts(points: Array, tree: Array, counts: Iterable[int]) -> list[Array]:
    most = len(points) // _FEWEST_CLIPS
    return [_reassign(points, cut(tree, min(count, most))) for count in counts]


def _damped(prints: Array, emotions: Array) -> Array:
    """The prints, shrunk in the directions in which they follow the emotions."""
    slopes = (emotions @ whitening(emotions, 1e-4)).T @ prints / len(prints)
    _, sizes, axes = np.linalg.svd(slopes, full_matrices=False)
    kept = (1 + _DAMPING * sizes**2 * prints.shape[1] / mean_square(prints)) ** -0.5
    return (prints - (prints @ axes.T * (1 - kept)) @ axes).astype(np.float32)


def _reassign(points: Array, voices: Array) -> Array:
    """Two rounds of k-means on the sphere."""
    for _ in range(2):
        voices = renumber((points @ unit_rows(group_means(points, voices)).T).argmax(axis=1))
    return voices


def _merit(points: Array, emotions: Array, voices: Array) -> float:
    """The mean silhouette under the cosine distance, with three corrections.

    Small groups reach a high silhouette by chance. Two groups, men and women, reach one although
    finer groups centre better. But fine groups that differ in emotion are one speaker's moods.
    """
    sizes, rows = np.bincount(voices), np.arange(len(voices))
    if len(sizes) < 2:
        return -np.inf
    distances = 1 - points @ group_means(points, voices).T
    own = distances[rows, voices] * sizes[voices] / np.maximum(sizes[voices] - 1, 1)
    distances[rows, voices] = np.inf
    other = distances.min(axis=1)
    silhouette = np.mean((other - own) / np.maximum(np.maximum(own, other), 1e-9))
    chance = (len(sizes) - 1) / len(voices)
    emotional = mean_square(group_means(emotions, voices)[voices]) / mean_square(emotions) - chance
    return float(silhouette - 0.8 * chance + 0.03 * np.log(len(sizes)) * (1 - 2 * emotional))
