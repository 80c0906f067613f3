"""What speaks for or against a reading, as the network's inputs, each scaled to about one.

They are few, since with more the network learns to tell its few training corpora apart.
Memberships are readings × classes × clips, scores classes × clips, and centres in columns.
"""

from typing import Any

import numpy as np

from pmer.arrays import Array
from pmer.speech.joint.context import Context
from pmer.speech.joint.self_training import Trained


def spread(context: Context) -> list[Any]:
    """What tells a set with emotions from one without, in each view, whatever the reading.

    Emotions move many columns together, which shows less where clips are short, and vary anyway.
    """
    deviations = (context.relative - context.offsets @ context.relative).std(axis=(1, 2))
    ratios = (deviations + 0.01) / (1.25 * context.chance + 0.01)
    return [*6 * np.log(ratios), max(4 * np.log(context.unrest + 0.1), -0.3)]


def voices(context: Context) -> list[Any]:
    """How much of the set's variation is left within the voices, and how many they are a clip."""
    kept = context.chance[1] / (context.chance[2] + 1e-9)
    return [10 * kept - 9, np.log(1.005 - context.offsets[1].sum(axis=1).mean()) / 2 + 1.5]


def shape(view: Array, centres: Array, shares: Array) -> Array:
    """Whether the scores vary as this reading's classes would make them, or as another's would."""
    found = view @ view.T / view.shape[1]
    apart = centres - centres @ shares[..., None]
    expected = (apart * shares[:, None] @ apart.mT).reshape(len(shares), -1)
    least = np.linalg.eigvalsh(found)[1] + 1e-4  # the very least is 0, as the scores sum to zero
    excess = (found - least / 2 * (np.eye(len(view)) - 1 / len(view))).ravel()
    cosines = expected @ excess / (np.linalg.norm(expected, axis=1) * np.linalg.norm(excess) + 1e-6)
    return 10 * (cosines - cosines.max())[:, None].clip(-0.4) + 1


def class_means(memberships: Array, scores: Array) -> Array:
    """Readings × classes × scores, shrunk towards zero."""
    return memberships @ scores.T / (memberships.sum(axis=2, keepdims=True) + 0.5)


def fit_to_training(memberships: Array, means: Array, centres: Array) -> list[Array]:
    """Whether each class's members lie in the direction in which training put that class."""
    found = memberships.mean(axis=2)
    expected = centres.T - (found @ centres.T)[:, None]
    return [
        2 * found,
        np.log(len(centres) * found + 0.05) / 2,
        4 * np.vecdot(means, expected) / (_length(means) * _length(expected)) - 2,
    ]


def fit_to_set(
    trained: Trained, view: Array, means: Array, voices: Array, chance: float
) -> list[Array]:
    """Whether each class is a group apart in this set, and what the classes leave unexplained.

    `voices` gives each clip the mean of the others of its voice.
    """
    memberships, clips = trained.memberships, view.shape[1]
    sizes = memberships.sum(axis=2)
    centred = memberships - sizes[..., None] / clips
    deviations = _deviation(centred)
    residuals = view - means.mT @ memberships
    left, chance = _deviation(residuals), chance + 0.01
    within = (memberships @ np.mean(residuals**2, axis=1)[..., None])[..., 0]
    within = np.sqrt((within + np.mean(left**2, axis=1, keepdims=True)) / (sizes + 1))
    voiced = (centred.reshape(-1, clips) @ voices.T).reshape(centred.shape)
    return [
        3 * np.vecdot(centred, trained.predicted) / clips / deviations - 1,
        4 * np.vecdot(memberships, memberships) / (sizes + 1) - 3,
        2 * np.log(left / chance),
        3 * np.log(within / chance),
        3 * _deviation(voiced) / deviations - 1,
        2 * np.log(_deviation(view) / chance) - 1,
        2 * np.log(left / _deviation(view)),
    ]


def nearest_other(
    trained: Trained, view: Array, means: Array, centres: Array, shares: Array
) -> list[Array]:
    """Whether a class is one half of a group that was split: how far it is from any other."""
    memberships, count = trained.memberships, len(view)
    barred = 99 * (np.eye(count) + (shares[:, None] == 0))
    sizes = memberships.sum(axis=2, keepdims=True) + 0.5
    gains = _between_pairs(means @ centres)
    gains /= _between_pairs(centres.T @ centres) + 1e-3
    nearest = (gains + barred).min(axis=2).clip(0, 2)
    overall = np.vecdot(shares, np.vecdot(gains, shares[:, None])) / (
        1.001 - np.vecdot(shares, shares)
    )
    # Self-training parts any group, but a false parting strays from the classifier's scores.
    own, by_view = (
        (_apart(memberships, sizes, scores) + barred).min(axis=2)
        for scores in (trained.nearness, centres.T @ view)
    )
    return [
        np.log((nearest + 0.1) / (np.vecdot(nearest, shares)[:, None] + 0.1)) * 4,
        np.log((nearest + 0.05) / (overall.clip(0)[:, None] + 0.05)).clip(max=0.5) * 3 + 1,
        own.clip(0, 7) - 3,
        2 * by_view.clip(0, 4) - 3,
    ]


def _apart(memberships: Array, sizes: Array, scores: Array) -> Array:
    """Each pair of classes' distance, in deviations of the lead of one's score over the other's."""
    leads = memberships @ scores.mT / sizes
    leads = leads.diagonal(axis1=1, axis2=2)[..., None] - leads
    own = (memberships * scores).sum(axis=1, keepdims=True)
    variances = memberships @ ((own - scores) ** 2).mT / sizes - leads**2
    return (leads + leads.mT) / np.sqrt(2 * (variances + variances.mT).clip(0) + 1e-3)


def fit_to_labels(trained: Trained, targets: Array) -> list[Array]:
    """Whether the reading gives each labelled clip its label, judging by the other clips."""
    given = targets.shape[1]
    nearness = trained.nearness[..., :given]
    margins = np.tanh(3 * (nearness - (nearness - 9 * targets).max(axis=1, keepdims=True)))
    hits = np.vecdot(margins, targets)
    return [hits / (targets.sum(axis=1) + 1), 4 * hits.sum(axis=1, keepdims=True) / (given + 5)]


def _between_pairs(products: Array) -> Array:
    """From the products aᵢ · bⱼ to (aᵢ − aⱼ) · (bᵢ − bⱼ)."""
    halves = products.diagonal(axis1=-2, axis2=-1)[..., None] - products
    return halves + halves.mT


def _length(rows: Array) -> Array:
    return np.sqrt(np.vecdot(rows, rows) + 1e-3)


def _deviation(rows: Array) -> Array:
    return np.sqrt(np.vecdot(rows, rows) / rows.shape[-1] + 1e-4)


def nearness_to_training(scores: Array, centres: Array) -> Array:
    """Unlike the scores themselves, this can favour a class that lies between two others."""
    distances = np.log(((scores[:, None] - centres[..., None]) ** 2).sum(axis=0) + 1e-3)
    return distances.min(axis=0) - distances + 1
