"""Choosing what the paper leaves open (C, β and the steps of EM) on background listeners."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import get_args

import numpy as np

from pmer.arrays import Array
from pmer.music.ratings import TrainingRatings
from pmer.music.settings import AdaptSettings, Tying

_TYINGS = get_args(Tying)
_POOL_SIZES = (4, 8, 16, 32)
_TEST_SIZE = 64
_MOST_TRIALS = 48
_C_CHOICES = (1.0, 3.0, 10.0, 30.0, 100.0, 300.0)
_BETA_CHOICES = (0.125, 0.25, 0.5, 1.0, 2.0, 4.0, 8.0, 16.0)

# From the rated songs (trials × n), their ratings, and the test songs, to predicted means.
Predictor = Callable[[Array, Array, Array, AdaptSettings], Array]


@dataclass(frozen=True)
class PriorStrength:
    """How firmly the paper's methods hold to the background.

    Both arrays run over MAPLR with quadrant, single and no tying, then MAP.
    """

    TAG = "prior-strength"

    strength: Array  # C, or β for MAP
    iterations: Array

    def resolve(self, settings: AdaptSettings) -> AdaptSettings:
        """The settings, with whatever they leave to the model filled in."""
        row = -1 if settings.method == "map" else _TYINGS.index(settings.tying)
        return replace(
            settings,
            c=0.0 if settings.method == "mllr" else settings.c or float(self.strength[row]),
            beta=settings.beta or float(self.strength[-1]),
            iterations=settings.iterations or int(self.iterations[row]),
        )


def choose_prior_strength(
    folds: Sequence[tuple[TrainingRatings, Predictor]],
    rng: np.random.Generator,
    *,
    iterations: tuple[int, ...],
) -> PriorStrength:
    """The values with the least Euclidean distance over background listeners' learning curves.

    Each fold holds ratings, and a predictor whose background was not trained on their songs.
    """
    draws = []
    for (ratings, predict), size in product(folds, _POOL_SIZES):
        if listeners := ratings.by_listener(2 * size, _MOST_TRIALS):
            orders = [rng.permutation(listeners[i % len(listeners)]) for i in range(_MOST_TRIALS)]
            pool = np.stack([order[:size] for order in orders])
            test = np.stack([np.resize(order[size:], _TEST_SIZE) for order in orders])
            draws.append((ratings, predict, pool, test))
    if not draws:
        return PriorStrength(np.array([10.0, 10, 10, 1]), np.full(4, 2))

    def distance(settings: AdaptSettings) -> float:
        total = 0.0
        for ratings, predict, pool, test in draws:
            mean = predict(ratings.song[pool], ratings.values[pool], ratings.song[test], settings)
            total += np.linalg.norm(mean - ratings.values[test], axis=-1).mean()
        return total

    grids = [
        [AdaptSettings("maplr", tying, c=c, iterations=i) for c in _C_CHOICES for i in iterations]
        for tying in _TYINGS
    ]
    grids.append(
        [
            AdaptSettings("map", beta=beta, iterations=i)
            for beta in _BETA_CHOICES
            for i in iterations
        ]
    )
    best = [min(grid, key=distance) for grid in grids]
    return PriorStrength(
        np.array([choice.c or choice.beta for choice in best]),
        np.array([choice.iterations for choice in best]),
    )
