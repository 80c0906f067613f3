"""Classes that lie along one line, such as degrees of arousal.

A regression to one-hot targets never favours the middle ones, so their places on the line decide.
"""

import numpy as np

from pmer.arrays import Array
from pmer.core.algebra import softmax

_FLATNESS = 0.4  # the centres' second singular value over the first; emotions have 0.6 and more
_ROUNDS = 10


def are_ordered(centres: Array) -> bool:
    sizes = np.linalg.svd(centres, compute_uv=False)
    return len(centres) > 2 and bool(sizes[1] < _FLATNESS * sizes[0])


def along_line(scores: Array, centres: Array) -> Array:
    """Beliefs under a Gaussian at each centre, with the variance and the shares fitted by EM."""
    axis = np.linalg.svd(centres)[2][0]
    distances = ((scores @ axis)[:, None] - centres @ axis) ** 2
    beliefs, prior = np.eye(len(centres))[distances.argmin(axis=1)], np.var(centres @ axis) / 4
    for _ in range(_ROUNDS):
        variance = (np.sum(beliefs * distances) + prior) / (len(scores) + 1)
        beliefs = softmax(np.log(beliefs.sum(axis=0) + 5) - distances / (2 * variance))
    return beliefs
