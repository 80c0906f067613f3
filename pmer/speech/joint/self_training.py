"""Self-training: finding a set's own cues to its classes, if their shares are roughly known.

Arrays are readings × classes × clips, so that many readings are worked out in one product.
"""

from typing import NamedTuple

import numpy as np

from pmer.arrays import Array
from pmer.core.algebra import softmax

_ROUNDS = 6
_CLIPS_AT_HALF_WEIGHT = 20  # a few clips have little to teach each other
_FIRST_REACH = 0.7  # of the classes' centres at first, against the clips' distance from the mean
_SHRINKAGE = 0.25  # of the covariance within a class, towards a sphere
_SHARPNESS = 14.0
_SHARE_WEIGHT = 4.0  # tempers the shares as the sharpness does the distances


class Trained(NamedTuple):
    memberships: Array
    nearness: Array  # to each class's centre; a labelled clip's does not rest on its label
    predicted: Array  # standardised memberships, each clip's as the other clips imply it
    scores: Array  # of unit length, on average


def self_train(
    scores: Array, centres: Array, regression: Array, shares: Array, labels: Array, weight: float
) -> Trained:
    """Equation 7. `scores` are classes × clips, and `shares` readings × classes.

    `centres` are the classes' mean scores in training, and `labels` one-hot for the first clips:
    both in columns.
    """
    present = (shares > 0)[..., None].astype(np.float32)
    held = present.sum(axis=1, keepdims=True)
    identity = np.eye(len(scores), dtype=np.float32)
    weight *= len(regression) / (len(regression) + _CLIPS_AT_HALF_WEIGHT)
    prior = _SHARE_WEIGHT * np.log(shares[..., None] + 1e-30, dtype=np.float32)

    def among_present(columns: Array) -> Array:
        return present * (columns - np.sum(present * columns, axis=1, keepdims=True) / held)

    def members(nearness: Array) -> Array:
        memberships = softmax(_SHARPNESS * nearness + prior)
        memberships[memberships < 1e-6] = 0  # denormal numbers slow the products down
        memberships[..., : labels.shape[1]] = labels
        return memberships

    start = _unit(among_present(scores - scores.mean(axis=1, keepdims=True)))
    expected = among_present(centres - centres @ shares[..., None]).mT
    expected /= np.sqrt(np.vecdot(np.vecdot(expected, expected), shares) + 1e-8)[:, None, None]
    memberships = members(_nearness(_FIRST_REACH * expected, start, identity))
    for _ in range(_ROUNDS):
        targets = memberships - memberships.mean(axis=2, keepdims=True)
        targets /= np.sqrt(np.vecdot(targets, targets)[..., None] / targets.shape[2] + 0.01)
        predicted = (targets.reshape(-1, len(regression)) @ regression.T).reshape(targets.shape)
        mixed = _unit((1 - weight) * start + weight * _unit(predicted))
        sizes = memberships.sum(axis=2, keepdims=True)
        found = memberships @ mixed.mT / (sizes + 1)
        within = (mixed @ mixed.mT - found.mT @ (found * (sizes + 2))) / mixed.shape[2]
        within /= np.linalg.trace(within)[:, None, None] / np.maximum(held - 1, 1) + 1e-4
        nearness = _nearness(found, mixed, np.linalg.inv(within + _SHRINKAGE * (identity - within)))
        memberships = members(nearness)
    return Trained(memberships, nearness, predicted, mixed)


def _nearness(centres: Array, scores: Array, precision: Array) -> Array:
    """Minus half the squared distance, but for a clip's own constant. `centres` are rows."""
    slopes = centres @ precision
    return slopes @ scores - np.vecdot(slopes, centres)[..., None] / 2


def _unit(scores: Array) -> Array:
    squares = np.einsum("rkn,rkn->r", scores, scores) / scores.shape[2]
    return scores / np.sqrt(squares + 1e-8)[:, None, None]
