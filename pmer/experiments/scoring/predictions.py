"""Scores of predicted valence and arousal."""

import warnings
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import asdict
from itertools import product
from typing import Any

import numpy as np
from scipy.stats import rankdata

from pmer.arrays import Array, positions_by_value
from pmer.data.feature_table import FeatureTable
from pmer.experiments.dataset import Dataset
from pmer.experiments.scoring import metrics
from pmer.experiments.scoring.results import Results, cell, draws
from pmer.experiments.stages.adapt import Predictions
from pmer.music.gaussians import GAUSSIAN_COLUMNS, unpack
from pmer.music.ratings import sum_by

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
FIT = ("valence R²", "arousal R²", "valence ρ", "arousal ρ")
LISTENER_COLUMNS = ("listener", "method", "given", "ED", "LL", "coverage", *AGREEMENT)
KNOWN = "Known songs: "
BASELINES = ("others' mean", "others' mean, with own offset")
_TABLE_STEPS = (0, 4, 8, 16, 32)


class MusicScores:
    def __init__(self, dataset: Dataset, features: FeatureTable, predictions: Predictions) -> None:
        assert dataset.ratings
        self.dataset, self.ratings, self.predictions = dataset, dataset.ratings, predictions
        self.usable = features.usable[self.ratings.songs]
        self.by_listener, self.on_known_songs = map(self._by_listener, (False, True))

    def add_to(self, results: Results) -> None:
        if self.by_listener:
            self._add_curves(results)
        if self.on_known_songs:
            self._add_known_songs(results)
        if any(len(split.test_ratings) for split in self.dataset.splits):
            self._add_background(results)

    def rows(self, known_songs: bool = False) -> Iterator[tuple[Any, ...]]:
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
            if split.known_songs != known_songs:
                continue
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
        for suffix, found in (("", self.by_listener), (", known songs", self.on_known_songs)):
            for listener, scores in found.items():
                for method, curve in zip(self.predictions.methods, scores, strict=True):
                    for step, values in zip(self.predictions.steps, curve, strict=True):
                        yield listener, method + suffix, step, *values

    def _by_listener(self, known_songs: bool) -> dict[str, Array]:
        """Methods × steps × measures, averaged over each listener's episodes."""
        episodes = defaultdict(list)
        for split, found in zip(self.dataset.splits, self.predictions.splits, strict=True):
            if split.known_songs != known_songs:
                continue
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

    def _add_known_songs(self, results: Results) -> None:
        steps, own = self.predictions.steps, np.array(list(self.on_known_songs.values()))
        distances = np.concatenate([own[..., 0], self._others_means()], axis=1)
        weights = draws(len(own)) / len(own)
        for title, names, scores in (
            (ED, (*self.predictions.methods, *BASELINES), distances),
            (LL, self.predictions.methods, own[..., 1]),
        ):
            for (place, step), (number, name) in product(enumerate(steps), enumerate(names)):
                if step in (*_TABLE_STEPS, steps[-1]):
                    each = scores[:, number, place]
                    results.put(KNOWN + title, f"{step} ratings", name, each.mean(), weights @ each)
        results.notes.append(
            "On known songs, the background has seen other listeners rate the test songs; in every "
            "other table it has not."
        )

    def _others_means(self) -> Array:
        """Listeners × BASELINES × steps: the ED of what a study can say without any model."""
        ratings, steps, distances = self.ratings, self.predictions.steps, defaultdict(list)
        for split in self.dataset.splits:
            if not split.known_songs:
                continue
            others = self.dataset.training_ratings(split)
            means = np.tile(others.values.mean(axis=0), (len(self.dataset.recordings), 1))
            songs, song = np.unique(others.songs, return_inverse=True)
            means[songs] = sum_by(song, others.values) / np.bincount(song)[:, None]
            errors = ratings.values - means[ratings.songs]
            for episode in split.episodes:
                pool, test = (
                    errors[rows[self.usable[rows]]] for rows in (episode.pool, episode.test)
                )
                offsets = np.array([pool[:n].sum(axis=0) / (len(pool[:n]) + 1) for n in steps])
                missed = test - np.array([0 * offsets, offsets])[:, :, None]
                if len(test):
                    distances[episode.listener].append(np.linalg.norm(missed, axis=-1).mean(-1))
        return np.array([np.mean(distances[name], axis=0) for name in self.on_known_songs])

    def _add_background(self, results: Results) -> None:
        rows = np.concatenate([split.test_ratings for split in self.dataset.splits])
        predicted = np.concatenate([split.background for split in self.predictions.splits])
        rows, predicted = rows[self.usable[rows]], predicted[self.usable[rows]]
        truth, points = self.ratings.values[rows], predicted[:, :2]
        units, unit = np.unique(
            self.dataset.recordings.units[self.ratings.songs[rows]], return_inverse=True
        )
        picks = (np.repeat(np.arange(len(rows)), counts[unit]) for counts in draws(len(units)))
        resampled = np.array([_fit(truth[pick], points[pick]) for pick in picks])
        title = "Background model on unseen songs"
        pooled = _fit(truth, points)
        results.headline |= {"r2_valence": pooled[0], "r2_arousal": pooled[1]}
        for name, value, resamples in zip(FIT, pooled, resampled.T, strict=True):
            results.put(title, "pooled folds", name, value, resamples)
        for name, value in zip(("ED", "LL"), _measures(truth, predicted), strict=False):
            results.put(title, "pooled folds", name, value)
        for split in self.dataset.splits:
            if not (own := np.isin(rows, split.test_ratings)).any():
                continue
            for name, value in zip(FIT, _fit(truth[own], points[own]), strict=True):
                results.put(title, split.name, name, value)
        every = max(1, len(rows) // 2000)
        results.figures["scatter"] = {"rated": truth[::every].T, "predicted": points[::every].T}
        results.notes.append("ρ is Spearman's. Intervals are 95%, from resampling groups of songs.")


def _fit(truth: Array, predicted: Array) -> Array:
    """In the order of FIT."""
    ranks = (rankdata(each, axis=0) for each in (truth, predicted))
    return np.r_[metrics.r_squared(truth, predicted), metrics.correlation(*ranks)]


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
