"""Kernel regression from a song's features to the plane, on a basis of bounded size."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from pmer.arrays import Array
from pmer.music.kernel.columns import (
    ColumnMap,
    fit_normal_scores,
    learn_log_weights,
    squared_distances,
)
from pmer.music.ratings import inner_folds
from pmer.music.settings import BackgroundSettings

_SONGS_IN_CENTRE = 3
_DECAY = 0.3  # of the kernel, over the distance of a typical song from the mean
_PENALTIES = np.logspace(-5, 3, 41)
_BLOCK_SONGS = 2048
_FAR_QUANTILE = 0.95


@dataclass(frozen=True)
class Regression:
    TAG = "regression"

    scaling: ColumnMap
    centres: Array  # basis × features, each the mean of a few songs
    weights: Array  # basis × (2 + directions of taste)
    bias: Array
    # Of songs held out in training: the median distance to the nearest centre, and a far one.
    usual_distance: float = math.inf
    far_distance: float = math.inf
    # A logistic regression of music against speech and noise, bias last. Only the starter has one.
    music_weights: Array | None = None

    def apply(self, inputs: Array) -> Array:
        """For each song: valence, arousal, then its place along the directions of taste."""
        blocks = (_kernel(points, self.centres) @ self.weights for points in self._points(inputs))
        return np.concatenate([*blocks]) + self.bias

    def familiarity(self, inputs: Array) -> Array:
        """For each song, from 1 among the training songs to 0 far from all of them."""
        if self.far_distance == math.inf:
            return np.ones(len(inputs))
        return np.concatenate([self._familiarity(points) for points in self._points(inputs)])

    def _familiarity(self, points: Array) -> Array:
        excess = np.maximum(_distances(points, self.centres).min(axis=1) - self.far_distance, 0)
        near = np.exp(-((excess / (self.far_distance - self.usual_distance + 1e-6)) ** 2))
        if self.music_weights is None:
            return near
        log_odds = points @ self.music_weights[:-1] + self.music_weights[-1]
        return near * (1 + np.tanh(log_odds / 2)) / 2

    def _points(self, inputs: Array) -> Iterator[Array]:
        for start in range(0, max(len(inputs), 1), _BLOCK_SONGS):
            yield self.scaling.apply(inputs[start : start + _BLOCK_SONGS])


def train_regression(
    inputs: Array,
    targets: Array,
    song_weights: Array,
    groups: Array | None,
    settings: BackgroundSettings,
    rng: np.random.Generator,
) -> tuple[Regression, Array]:
    """The regression, and each song's prediction by an inner fold that did not see its group."""
    scaling = fit_normal_scores(inputs)
    scores = scaling.apply(inputs)
    folds = inner_folds(len(inputs), groups, rng)
    held_out, nearest = np.empty_like(targets), np.empty(len(targets))
    log_weights = []
    for fold in np.unique(folds):
        seen, unseen = folds != fold, folds == fold
        log_weights.append(learn_log_weights(scores[seen], targets[seen], song_weights[seen], rng))
        points = scores * np.sqrt(_normalised(log_weights[-1]))
        centres, weights, bias = _fit(
            points[seen], targets[seen], song_weights[seen], settings, rng
        )
        held_out[unseen] = _kernel(points[unseen], centres) @ weights[:, :2] + bias[:2]
        nearest[unseen] = _distances(points[unseen], centres).min(axis=1)

    # The mean over the folds is steadier than one more fit to all the songs, and costs nothing.
    column_weights = _normalised(np.mean(log_weights, axis=0))
    fitted = _fit(scores * np.sqrt(column_weights), targets, song_weights, settings, rng)
    usual, far = np.quantile(nearest, [0.5, _FAR_QUANTILE]).tolist()
    return Regression(scaling.weighted(column_weights), *fitted, usual, far), held_out


def _normalised(log_weights: Array) -> Array:
    weights = np.exp(log_weights)
    return weights / weights.sum()


def _distances(points: Array, centres: Array) -> Array:
    return np.sqrt(squared_distances(points, centres.astype(np.float64)))


def _kernel(points: Array, centres: Array) -> Array:
    """The exponential kernel, whose fit hardly depends on its width."""
    return np.exp(-_DECAY * _distances(points, centres))


def _choose_centres(points: Array, most: int, rng: np.random.Generator) -> Array:
    """Means of neighbouring songs, too few for the songs to be solved for."""
    seeds = rng.permutation(len(points))[: min(most, max(2 * len(points) // 3, 1))]
    size = min(_SONGS_IN_CENTRE, len(points))
    nearest = np.argpartition(squared_distances(points[seeds], points), size - 1)[:, :size]
    return points[np.unique(np.sort(nearest), axis=0)].mean(axis=1).astype(np.float16)


def _fit(
    points: Array,
    targets: Array,
    song_weights: Array,
    settings: BackgroundSettings,
    rng: np.random.Generator,
) -> tuple[Array, Array, Array]:
    """Centres, weights and bias: ridge regression on Nyström features."""
    centres = _choose_centres(points, settings.basis_size, rng)
    spectrum, axes = np.linalg.eigh(_kernel(centres.astype(np.float64), centres))
    whitening = axes[:, spectrum > 1e-6] / np.sqrt(spectrum[spectrum > 1e-6])

    basis = _kernel(points, centres)
    basis_mean, target_mean = (np.average(a, 0, song_weights) for a in (basis, targets))
    root = np.sqrt(song_weights)[:, None]
    basis -= basis_mean
    basis *= root
    targets = (targets - target_mean) * root
    spectrum, axes = np.linalg.eigh(whitening.T @ (basis.T @ basis) @ whitening)
    spectrum, axes = np.maximum(spectrum[::-1], 0), whitening @ axes[:, ::-1]
    slopes = axes @ _ridge(spectrum, axes.T @ (basis.T @ targets), targets)

    # The main axes of the same features, scaled so that a song's squared length averages one.
    variance = spectrum[: settings.taste_size].sum() / song_weights.sum()
    weights = np.hstack([slopes, axes[:, : settings.taste_size] / np.sqrt(variance + 1e-6)])
    bias = -basis_mean @ weights
    bias[:2] += target_mean
    return centres, weights, bias


def _ridge(spectrum: Array, projections: Array, targets: Array) -> Array:
    """Coefficients on orthogonal features, each output under its most likely penalty."""
    penalised = spectrum + _PENALTIES[:, None]
    misfit = np.vecdot(targets.T, targets.T) - (1 / penalised) @ projections**2
    complexity = np.log(penalised / _PENALTIES[:, None]).sum(axis=1, keepdims=True)
    cost = (len(targets) - 1) * np.log(np.maximum(misfit, 1e-12)) + complexity
    return projections / penalised[cost.argmin(axis=0)].T
