"""Scores of predicted valence and arousal."""

import warnings
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

import numpy as np

from pmer.arrays import Array, positions_by_value
from pmer.data.feature_table import FeatureTable
from pmer.experiments.dataset import Dataset
from pmer.experiments.scoring import metrics
from pmer.experiments.scoring.results import Results, cell, draws
from pmer.experiments.stages.adapt import Predictions
from pmer.music.gaussians import GAUSSIAN_COLUMNS, unpack

COLUMNS = (
    "split",
    "song",
    "listener",
    "given",
    "rated_valence",
    "rated_arousal",
    *GAUSSIAN_COLUMNS,
)
ED, LL = "Euclidean distance (ED)", "Log-likelihood (LL)"
COVERAGE = "Ratings inside the 90% ellipse (%)"
AGREEMENT = ("valence r", "arousal r", "valence CCC", "arousal CCC")
LISTENER_COLUMNS = ("listener", "method", "given", "ED", "LL", "coverage", *AGREEMENT)
_TABLE_STEPS = (0, 4, 8, 16, 32)


class MusicScores:
    def __init__(self, dataset: Dataset, features: FeatureTable, predictions: Predictions) -> None:
        assert dataset.ratings
        self.dataset, self.ratings, self.predictions = dataset, dataset.ratings, predictions
        self.usable = features.usable[self.ratings.songs]
        self.by_listener = self._by_listener()

    def add_to(self, results: Results) -> None:
        if self.by_listener:
            self._add_curves(results)
        if any(len(split.test_ratings) for split in self.dataset.splits):
            self._add_background(results)

    def rows(self) -> Iterator[tuple[Any, ...]]:
        """The background's predictions, and the config's own method's in the first repeat."""
        songs, ratings = self.dataset.recordings.ids, self.ratings

        def lines(
            split: str, given: int, rows: Array, predicted: Array
        ) -> Iterator[tuple[Any, ...]]:
            labels = songs[ratings.songs[rows]], ratings.listeners[rows]
            numbers = np.column_stack([ratings.values[rows], predicted]).tolist()
            for song, listener, values in zip(*labels, numbers, strict=True):
                yield split, song, listener, given, *values

        for split, found in zip(self.dataset.splits, self.predictions.splits, strict=True):
            usable = self.usable[split.test_ratings]
            yield from lines(split.name, 0, split.test_ratings[usable], found.background[usable])
            first = np.array([episode.repeat == 0 for episode in split.episodes], bool)[
                found.episodes
            ]
            for place, step in enumerate(self.predictions.steps):
                yield from lines(
                    split.name, step, found.ratings[first], found.adapted[0, place, first]
                )

    def listener_rows(self) -> Iterator[tuple[Any, ...]]:
        for listener, scores in self.by_listener.items():
            for method, curve in zip(self.predictions.methods, scores, strict=True):
                for step, values in zip(self.predictions.steps, curve, strict=True):
                    yield listener, method, step, *values

    def _by_listener(self) -> dict[str, Array]:
        """Methods × steps × measures, averaged over each listener's episodes."""
        episodes = defaultdict(list)
        for split, found in zip(self.dataset.splits, self.predictions.splits, strict=True):
            for number, places in positions_by_value(found.episodes).items():
                truth = self.ratings.values[found.ratings[places]]
                scores = _measures(truth, found.adapted[:, :, places].astype(float))
                episodes[split.episodes[number].listener].append(scores)
        return {name: _mean(np.array(episodes[name])) for name in sorted(episodes)}

    def _add_curves(self, results: Results) -> None:
        methods, steps = self.predictions.methods, self.predictions.steps
        scores = np.array(list(self.by_listener.values()))
        means, weights = _mean(scores), draws(len(scores)) / len(scores)
        resampled = np.einsum("rl,lmsk->mskr", weights, scores[..., :3])
        curves: dict[str, Any] = {"steps": steps, "ED": {}, "LL": {}}
        for number, method in enumerate(methods):
            for place, step in enumerate(steps):
                for measure, title in enumerate((ED, LL, COVERAGE)):
                    if step in (*_TABLE_STEPS, steps[-1]):
                        at = number, place, measure
                        results.put(title, f"{step} ratings", method, means[at], resampled[at])
            for measure, name in enumerate(("ED", "LL")):
                band = [
                    cell(0, each).get("interval", [np.nan] * 2)
                    for each in resampled[number, :, measure]
                ]
                curves[name][method] = {"mean": means[number, :, measure], "interval": band}
            for name, value in zip(AGREEMENT, means[number, -1, 3:], strict=True):
                results.put(
                    f"Mean agreement with a listener after {steps[-1]} ratings", name, method, value
                )
        for place, step in enumerate(steps):
            if step in (8, steps[-1]):
                results.headline |= {
                    f"ed_{step}": means[0, place, 0],
                    f"ll_{step}": means[0, place, 1],
                }
        results.figures["curves"] = curves
        results.figures["portraits"] = [
            asdict(each) for each in self.predictions.splits[0].portraits
        ]
        results.notes.append(
            f"Means over {len(scores)} listeners; intervals are 95%, from resampling them."
        )

    def _add_background(self, results: Results) -> None:
        rows = np.concatenate([split.test_ratings for split in self.dataset.splits])
        predicted = np.concatenate([split.background for split in self.predictions.splits])
        rows, predicted = rows[self.usable[rows]], predicted[self.usable[rows]]
        truth, points = self.ratings.values[rows], predicted[:, :2]
        units, unit = np.unique(
            self.dataset.recordings.units[self.ratings.songs[rows]], return_inverse=True
        )
        picks = (np.repeat(np.arange(len(rows)), counts[unit]) for counts in draws(len(units)))
        resampled = np.array([metrics.r_squared(truth[pick], points[pick]) for pick in picks])
        title = "Background model on unseen songs"
        for axis, name in enumerate(("valence", "arousal")):
            results.headline[f"r2_{name}"] = value = metrics.r_squared(truth, points)[axis]
            results.put(title, "pooled folds", f"{name} R²", value, resampled[:, axis])
        for name, value in zip(("ED", "LL"), _measures(truth, predicted), strict=False):
            results.put(title, "pooled folds", name, value)
        every = max(1, len(rows) // 2000)
        results.figures["scatter"] = {"rated": truth[::every].T, "predicted": points[::every].T}
        results.notes.append("Intervals of R² are 95%, from resampling groups of songs.")


def _measures(truth: Array, predicted: Array) -> Array:
    """From … × ratings × 5 to … × (ED, LL, coverage, then AGREEMENT)."""
    gaussians = unpack(predicted)
    per_rating = (
        np.linalg.norm(gaussians.mean - truth, axis=-1),
        gaussians.log_density(truth),
        100.0 * (gaussians.squared_distance(truth) <= metrics.ELLIPSE_90),
    )
    pair = [np.moveaxis(each, -2, 0) for each in np.broadcast_arrays(truth, gaussians.mean)]
    means = np.stack([each.mean(-1) for each in per_rating], axis=-1)
    return np.concatenate([means, metrics.correlation(*pair), metrics.concordance(*pair)], axis=-1)


def _mean(values: Array) -> Array:
    """A listener who gave every song one rating has no correlation."""
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        return np.nanmean(values, axis=0)
