"""Grouping clips by voice, where nobody says who is speaking."""

from typing import NamedTuple

import numpy as np

from pmer.arrays import Array
from pmer.core.algebra import (
    group_means,
    group_residuals,
    leading_axes,
    mean_square,
    renumber,
    ridge,
    unit_rows,
    whitening,
)
from pmer.core.linkage import cut, linkage

_FEWEST_CLIPS = 6  # for each voice, on average
_COARSE_COUNTS = (2, 4, 7, 12)
# Each grouping sharpens the next, so the counts rise, and then fall through the sharpened prints.
_COUNTS = (2, 4, 8, 16, 32, 60, 35, 25, 18, 13, 10, 8, 6, 4, 3, 2)
_COUNTS_WITH_EMOTIONS = (4, 8)
_FEWEST_AXES, _MOST_AXES, _CLIPS_AN_AXIS = 8, 80, 12
_LEAST_ODDS = 0.15  # of a grouping that counts, against the likeliest
_CUES = 7
EMOTION_CUES = [3, 6]  # those that are worse where the groups follow the emotions
_DAMPING = 0.4


class Groupings(NamedTuple):
    """The first has one voice."""

    voices: Array  # groupings × clips, numbered from 0
    cues: Array  # groupings × cues

    @classmethod
    def one_voice(cls, clips: int) -> Groupings:
        return cls(np.zeros((1, clips), int), np.eye(1, _CUES))

    def likeliest(self, merit: Array) -> Array:
        return self.voices[np.argmax(self.cues @ merit)]

    def likely(self, merit: Array) -> tuple[Array, Array]:
        """The groupings that are worth weighing, and their probabilities."""
        odds = np.exp((merits := self.cues @ merit) - merits.max())
        kept = odds > _LEAST_ODDS
        return self.voices[kept], odds[kept] / odds[kept].sum()


def coarse_voices(prints: Array, scores: Array) -> list[Array]:
    """Groupings of a few voices each, where only the clips' `scores` hint at their emotions."""
    if len(prints) < 2 * _FEWEST_CLIPS or not prints.any():
        return [np.zeros(len(prints), int)]
    points = unit_rows(_damped(prints, scores - scores.mean(axis=0)))
    tree, most = linkage(points), len(points) // _FEWEST_CLIPS
    return [_reassign(points, cut(tree, min(count, most))) for count in _COARSE_COUNTS]


def search_voices(prints: Array, emotions: Array) -> Groupings:
    """`emotions` are the clips' memberships of each class, as far as they can be guessed.

    What varies within a voice, such as the words, differs from set to set. So each grouping's own
    covariance within voices whitens the prints for the next.
    """
    found = [Groupings.one_voice(clips := len(prints))]
    if clips < 2 * _FEWEST_CLIPS or not prints.any():
        return found[0]
    classes = emotions.argmax(axis=1)
    held = len(set(classes))
    emotions = (emotions - emotions.mean(axis=0)).astype(np.float32)
    prints = _leading(prints - prints.mean(axis=0))
    shrinkage = 0.1 + 2 * prints.shape[1] / clips
    residuals = prints - emotions @ ridge(emotions, prints, 1.0)
    whole = whitening(residuals, shrinkage).diagonal()

    def step(points: Array, count: int) -> tuple[Groupings, Array]:
        """A grouping, and the points as it sharpens them."""
        voices = _reassign(points, cut(linkage(points), count))
        own, moods = group_residuals(prints, voices), group_residuals(emotions, voices)
        effects = ridge(moods, own, 3.0)
        calmed = prints - emotions @ effects
        points = unit_rows(calmed @ whitening(own - moods @ effects, shrinkage))
        # The gain in log likelihood is over cells of one voice and one emotion, so that nothing is
        # gained by parting a speaker's moods.
        cells = renumber(voices * emotions.shape[1] + classes)
        within = group_residuals(calmed, cells)
        within *= np.sqrt(clips / max(clips - cells.max() - 1, 1))
        gain = np.log(whitening(within, shrinkage).diagonal() / whole).sum() / 5
        chance = voices.max() / clips
        cues = [0, _silhouette(points, voices), np.log1p(voices.max()), gain]
        cues += [chance * prints.shape[1] / 10, (cells.max() + 1 - held) / clips]
        cues.append(1 - mean_square(moods) / mean_square(emotions) - chance)
        return Groupings(voices[None], np.array([cues])), points

    # Where the guessed emotions are in truth voices, the prints are clearer with them left in.
    for start, counts in ((residuals, _COUNTS), (prints, _COUNTS_WITH_EMOTIONS)):
        points = unit_rows(start)
        for count in (each for each in counts if each * _FEWEST_CLIPS <= clips):
            grouping, points = step(points, count)
            found.append(grouping)
    return Groupings(*map(np.concatenate, zip(*found, strict=True)))


def _leading(prints: Array) -> Array:
    """As many principal components as the clips can support."""
    count = np.clip(len(prints) // _CLIPS_AN_AXIS + _FEWEST_AXES, None, _MOST_AXES)
    if len(prints) < prints.shape[1]:
        variances, axes = leading_axes(prints @ prints.T, 1e-6)
        return axes[:, :count] * np.sqrt(variances[:count])
    return prints @ leading_axes(prints.T @ prints, 1e-6)[1][:, :count]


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


def _silhouette(points: Array, voices: Array) -> float:
    """Its mean, under the cosine distance."""
    sizes, rows = np.bincount(voices), np.arange(len(voices))
    if len(sizes) < 2:
        return 0
    distances = 1 - points @ group_means(points, voices).T
    own = distances[rows, voices] * sizes[voices] / np.maximum(sizes[voices] - 1, 1)
    distances[rows, voices] = np.inf
    other = distances.min(axis=1)
    return np.mean((other - own) / np.maximum(np.maximum(own, other), 1e-9))
