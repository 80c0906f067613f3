"""Which songs to ask a listener about next."""

import numpy as np

from pmer.arrays import Array
from pmer.music.aeg import Aeg
from pmer.music.kernel import KernelBackground, StudyBackground
from pmer.music.settings import AdaptSettings


def suggest(
    background: Aeg | KernelBackground | StudyBackground,
    encoded_rated: Array,
    values: Array,
    encoded_candidates: Array,
    n: int,
    settings: AdaptSettings,
) -> Array:
    """The indices of up to `n` candidates, best first.

    Each is the song whose rating, after those before it, cuts the predictive variance over all
    the candidates most. In a linear Gaussian model that depends on which songs were rated, not on
    the `values` given or the method in `settings`. Copies of a song already asked come last.
    """
    chosen = np.empty(max(min(n, len(encoded_candidates)), 0), int)
    if len(chosen) == 0:
        return chosen
    rated, design = background.design(encoded_rated), background.design(encoded_candidates)
    covariance = np.linalg.inv(rated.T @ rated + np.eye(design.shape[1]))
    importance = design.T @ design / len(design)
    reach = design @ covariance
    variance = np.vecdot(reach, design)
    benefit = np.vecdot(reach @ importance, reach)

    # Equal songs, and almost surely no others, fall on one point of an arbitrary line.
    line = np.sqrt(np.arange(2, design.shape[1] + 2))
    place = design @ line
    repeated = _near_any(place, rated @ line)
    available = np.ones(len(design), bool)
    for step in range(len(chosen)):
        score = np.where(repeated, -1, benefit / (1 + variance))
        best = chosen[step] = np.where(available, score, -2).argmax()
        available[best] = False
        repeated |= _near_any(place, place[[best]])
        learned = covariance @ design[best] / np.sqrt(1 + variance[best])
        overlap, weighted = design @ learned, importance @ learned
        benefit += overlap * (overlap * (learned @ weighted) - design @ (2 * covariance @ weighted))
        variance -= overlap**2
        covariance -= np.outer(learned, learned)
    return chosen


def _near_any(places: Array, others: Array) -> Array:
    others = np.sort(others)
    return np.searchsorted(others, places - 1e-9) < np.searchsorted(others, places + 1e-9)
