"""Simple and earlier ways to personalise, for compare_music.py. None is part of the toolkit."""

from collections.abc import Callable
from itertools import product

import numpy as np
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVR

from pmer.arrays import Array, positions_by_value
from pmer.data.ratings import Ratings
from pmer.music.gaussians import Gaussians
from pmer.music.kernel.columns import squared_distances
from pmer.music.ratings import sum_by

# From a listener's rated songs, their ratings and the test songs (songs as row numbers).
Predictor = Callable[[Array, Array, Array], Gaussians]

_RATINGS_IN_PRIOR = 4
_SVR_GRID = list(product((0.1, 0.3, 1.0), (0.03, 0.1, 0.3, 1.0, 3.0)))  # γ × features, and C


def unadapted(predict: Predictor) -> Predictor:
    return lambda rated, values, test: predict(rated[:0], values[:0], test)


def own_moments(training: Ratings) -> Predictor:
    """No audio: the listener's mean and covariance, held towards everyone's while they are few."""
    everyone = np.cov(training.values.T)

    def predict(rated: Array, values: Array, test: Array) -> Gaussians:
        count = len(values)
        mean = (values.sum(axis=0) + training.values.mean(axis=0)) / (count + 1)
        covariance = _shrunk(values - mean, everyone) * (1 + 1 / (count + 1))
        return Gaussians(np.tile(mean, (len(test), 1)), np.tile(covariance, (len(test), 1, 1)))

    return predict


def mean_offset(background: Predictor) -> Predictor:
    def predict(rated: Array, values: Array, test: Array) -> Gaussians:
        errors = values - background(rated[:0], values[:0], rated).mean
        mean, covariance = background(rated[:0], values[:0], test)
        return Gaussians(mean + errors.sum(axis=0) / (len(errors) + 1), covariance)

    return predict


def adapted_covariance(adapted: Predictor) -> Predictor:
    """The same means, with the covariance of the listener's leave-one-out errors."""

    def predict(rated: Array, values: Array, test: Array) -> Gaussians:
        left_out = np.eye(len(rated), dtype=bool)
        errors = [values[i] - adapted(rated[~i], values[~i], rated[i]).mean for i in left_out]
        mean, covariance = adapted(rated, values, test)
        return Gaussians(mean, _shrunk(np.reshape(errors, (-1, 2)), covariance))

    return predict


class SupportVectors:
    """RBF support vector regression on standardised features, tuned on the training side."""

    def __init__(self, table: Array, training: Ratings, groups: Array | None = None) -> None:
        self._training = training
        songs, index = np.unique(training.songs, return_inverse=True)
        points = StandardScaler().fit(table[songs]).transform(table.astype(float))
        self._distances = squared_distances(points, points) / table.shape[1]
        means = sum_by(index, training.values) / np.bincount(index)[:, None]
        units = songs if groups is None else groups[songs]
        folds = np.unique(units, return_inverse=True)[1] % 4

        def held_out(choice: tuple[float, float]) -> Array:
            found = np.empty_like(means)
            for unseen in folds == np.arange(4)[:, None]:
                found[unseen] = self._fit(songs[~unseen], means[~unseen], songs[unseen], choice)
            return found

        best = min(_SVR_GRID, key=lambda choice: ((held_out(choice) - means) ** 2).sum())
        self.background = self._fit(songs, means, np.arange(len(table)), best)
        self.background[songs] = held_out(best)

    def personal(self, *, residual: bool) -> Predictor:
        """An SVR on the listener's ratings alone, or on what the background SVR leaves of them."""
        base = self.background * residual
        rng, training = np.random.default_rng(0), self._training
        listeners = [
            rng.permutation(rows)
            for rows in positions_by_value(training.listeners).values()
            if len(rows) >= 48
        ]
        departures = training.values - base[training.songs]

        def distance(choice: tuple[float, float]) -> float:
            total = 0.0
            for rows, size in product(listeners, (8, 32)):
                given, test = rows[:size], rows[size:]
                songs = training.songs
                found = self._fit(songs[given], departures[given], songs[test], choice)
                total += np.linalg.norm(found - departures[test], axis=1).mean()
            return total

        best = min(_SVR_GRID, key=distance)

        def predict(rated: Array, values: Array, test: Array) -> Gaussians:
            no_covariance = np.full((len(test), 2, 2), np.nan)
            if len(rated) == 0:
                return Gaussians(base[test] if residual else no_covariance[:, 0], no_covariance)
            departure = self._fit(rated, values - base[rated], test, best)
            return Gaussians(base[test] + departure, no_covariance)

        return predict

    def _fit(self, seen: Array, targets: Array, test: Array, choice: tuple[float, float]) -> Array:
        gamma, c = choice
        own, cross = (np.exp(-gamma * self._distances[np.ix_(rows, seen)]) for rows in (seen, test))
        machine = SVR(kernel="precomputed", C=c)
        return np.column_stack([machine.fit(own, axis).predict(cross) for axis in targets.T])


def _shrunk(errors: Array, prior: Array) -> Array:
    return (errors.T @ errors + _RATINGS_IN_PRIOR * prior) / (len(errors) + _RATINGS_IN_PRIOR)
