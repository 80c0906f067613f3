"""Groups of listeners who rate the same songs differently, or the reason that there are none."""

import warnings
from typing import NamedTuple

import numpy as np

from pmer.arrays import Array
from pmer.music.studies.answers import Answers, ratio

_FEWEST_LISTENERS, _FEWEST_SONGS = 10, 8
_MOST_GROUPS, _MOST_DIRECTIONS = 4, 3
_SMALLEST_SHARE = 0.1  # of the listeners, in a group
_SHUFFLES = 19  # so that noise alone passes one time in twenty
_LEAST_REPLICATION = 0.5  # the adjusted Rand index between two halves of the songs


class Groups(NamedTuple):
    labels: Array  # for each listener: from 1, largest group first; 0 for none
    reason: str


def find_groups(axes: list[Answers]) -> Groups:
    """By how each listener departs from each song's mean."""
    from sklearn.metrics import adjusted_rand_score

    labels = np.zeros(axes[0].listener_count, int)
    members = np.flatnonzero(np.max([each.by_listener() for each in axes], 0) >= _FEWEST_SONGS)
    if len(members) < _FEWEST_LISTENERS:
        return Groups(
            labels,
            f"No groups were sought: that takes {_FEWEST_LISTENERS} unflagged listeners with "
            f"{_FEWEST_SONGS} songs each, and there are {len(members)}.",
        )
    departures = np.stack([_departures(each)[members] for each in axes], axis=2)
    rated = np.isfinite(departures).any(axis=2).astype(np.float32)
    shared = np.median((rated @ rated.T)[np.triu_indices(len(rated), 1)])
    if shared < _FEWEST_SONGS / 2:
        return Groups(
            labels,
            f"No groups were sought: a typical pair of listeners shares {shared:g} songs, too few "
            "to compare them.",
        )
    if not (directions := _directions_above_noise(departures)):
        return Groups(
            labels, "There are no groups: beyond offset and gain, listeners differ as noise would."
        )
    scores = _scores(departures, directions)
    fits = [_mixture(scores, count) for count in range(1, _MOST_GROUPS + 1)]
    found = min(fits, key=lambda fit: fit[1])[0]
    if (count := len(set(found))) == 1:
        return Groups(labels, "There are no groups: listeners differ, but by degrees, with no gap.")
    halves = (_mixture(_scores(departures[:, half::2], directions), count)[0] for half in (0, 1))
    replication = adjusted_rand_score(*halves)
    evidence = f"from one half of the songs to the other (adjusted Rand index {replication:.2f})."
    if replication < _LEAST_REPLICATION:
        return Groups(labels, f"There are no groups: the best {count} do not hold {evidence}")
    labels[members] = 1 + np.argsort(-np.bincount(found), kind="stable").argsort()[found]
    return Groups(labels, f"There are {count} groups, which hold {evidence}")


def _departures(answers: Answers) -> Array:
    """Listeners × songs, without each listener's offset and gain; NaN where there is no rating."""
    who, means = answers.listener, answers.song_means()[answers.song]
    x, y = (each - answers.listener_means(each)[who] for each in (means, answers.values))
    gain = np.nan_to_num(ratio(answers.by_listener(x * y), answers.by_listener(x * x)))
    table = np.full((answers.listener_count, answers.song_count), np.nan, np.float32)
    table[who, answers.song] = y - gain[who] * x
    return table


def _main_axes(table: Array) -> tuple[Array, Array]:
    """The largest singular values and their right vectors, with gaps taken as no departure."""
    from sklearn.utils.extmath import randomized_svd

    return randomized_svd(np.nan_to_num(table), _MOST_DIRECTIONS, random_state=0)[1:]


def _directions_above_noise(departures: Array) -> int:
    """Horn's parallel analysis: the components that shuffling each listener's signs destroys."""
    rng, table = np.random.default_rng(0), departures.reshape(len(departures), -1)
    signs = (rng.choice(np.array([-1, 1], np.float32), table.shape) for _ in range(_SHUFFLES))
    chance = np.max([_main_axes(table * each)[0] for each in signs], axis=0)
    return int(np.cumprod(_main_axes(table)[0] > chance).sum())


def _scores(departures: Array, directions: int) -> Array:
    """Each listener's place on the main axes, by least squares on the songs that they rated."""
    table = departures.reshape(len(departures), -1)
    axes = _main_axes(table)[1][:directions].astype(float)
    grams = np.einsum("ls,as,bs->lab", np.isfinite(table), axes, axes) + 1e-3 * np.eye(len(axes))
    return np.linalg.solve(grams, (np.nan_to_num(table) @ axes.T)[..., None])[..., 0]


def _mixture(scores: Array, count: int) -> tuple[Array, float]:
    """Labels and their BIC, which is infinite if a group is only a few outliers."""
    from sklearn.mixture import GaussianMixture

    mixture = GaussianMixture(count, covariance_type="tied", n_init=4, random_state=0)
    with warnings.catch_warnings(action="ignore"):  # of listeners who are identical
        labels = mixture.fit_predict(scores)
    smallest = np.bincount(labels, minlength=count).min()
    too_small = smallest < max(3, _SMALLEST_SHARE * len(scores))
    return labels, np.inf if too_small else mixture.bic(scores)
