"""What speaks for or against a reading, as the network's inputs, each scaled to about one.

Memberships are readings × classes × clips, scores classes × clips, and centres in columns.
"""

from typing import Any

import numpy as np

from pmer.arrays import Array
from pmer.core.algebra import leading_axes
from pmer.speech.joint.context import Context
from pmer.speech.joint.self_training import Trained


def spread(views: Array, parts: Array, chance: Array) -> list[Any]:
    """What tells a set with emotions from one without, in each view, whatever the reading."""
    cues = []
    for view, part, by_chance in zip(views, parts, chance, strict=True):
        lengths = np.sum(view**2, axis=0)
        overall = np.sqrt(lengths.mean() / len(view) + 1e-4)
        cues += [
            4 * np.log(overall / (1.3 * by_chance + 0.01)),  # emotions move many columns together,
            *10 * _agreement(part.T, (view - part).T) - (7, 4),  # even columns of different kinds;
            3 * lengths.std() / (lengths.mean() + 1e-4) - 3,  # a few make long tails
        ]
    # The other views count as their difference from the first, which is what the voices add.
    first, *others = np.reshape(cues, (len(views), -1))
    return [*first, *np.ravel(2 * (others - first))]


def fit_to_training(
    memberships: Array, own: Array, view: Array, part: Array, centres: Array
) -> list[Array]:
    """Whether each class's members lie where training put that class."""
    found = memberships.mean(axis=2)
    expected = centres.T - (found @ centres.T)[:, None]
    cues = [2 * found, np.log(len(view) * found + 0.05) / 2]
    of_own, of_view, of_part = (_class_means(memberships, each) for each in (own, view, part))
    for means in (of_own, of_view):
        mean = means.diagonal(axis1=1, axis2=2)
        cues += [2 * mean, 2 * (mean - (means - 9 * np.eye(len(view))).max(axis=2))]
    for means in (of_view, of_part):
        cues.append(4 * np.vecdot(means, expected) / (_length(means) * _length(expected)) - 2)
    return [*cues, np.log(_length(of_view) / _length(expected))]


def fit_to_set(trained: Trained, view: Array, context: Context, number: int) -> list[Array]:
    """Whether each class is a group apart in this set, and what the classes leave unexplained."""
    memberships, clips = trained.memberships, view.shape[1]
    sizes = memberships.sum(axis=2)
    centred = memberships - sizes[..., None] / clips
    deviations = _deviation(centred)
    residuals = view - _class_means(memberships, view).mT @ memberships
    left, chance = _deviation(residuals), context.chance[number] + 0.01
    within = (memberships @ np.mean(residuals**2, axis=1)[..., None])[..., 0]
    within = np.sqrt((within + np.mean(left**2, axis=1, keepdims=True)) / (sizes + 1))
    voiced, explained = (
        (centred.reshape(-1, clips) @ each.T).reshape(centred.shape)
        for each in (context.offsets[0], context.kernels[number])
    )
    scaled = residuals / left[..., None]
    predictable = np.vecdot(centred, trained.predicted) / clips / deviations
    return [
        4 * predictable / _deviation(trained.predicted) - 2,
        3 * predictable - 1,
        4 * np.vecdot(memberships, memberships) / (sizes + 1) - 3,
        2 * np.log(left / chance),
        2 * np.log(left / _deviation(view)),
        3 * np.log(within / chance),
        2 * np.tanh(np.vecdot(scaled * scaled, scaled) / clips / 2),
        3 * _deviation(voiced) / deviations - 1,
        np.log(np.vecdot(centred, explained).clip(0) / (clips * deviations) ** 2 + 0.003) + 3,
    ]


def nearest_other(trained: Trained, view: Array, centres: Array, shares: Array) -> list[Array]:
    """Whether a class is one half of a group that was split: how far it is from any other."""
    memberships, count = trained.memberships, len(view)
    barred = 99 * (np.eye(count) + (shares[:, None] == 0))
    sizes = memberships.sum(axis=2, keepdims=True) + 0.5
    gains = _between_pairs(_class_means(memberships, view) @ centres)
    gains /= _between_pairs(centres.T @ centres) + 1e-3
    overlaps = memberships @ memberships.mT / np.sqrt(sizes * sizes.mT)
    # Means and variances, in each class, of every class's lead in nearness over it
    nearness = trained.nearness
    leads = memberships @ nearness.mT / sizes
    leads = leads.diagonal(axis1=1, axis2=2)[..., None] - leads
    own = (memberships * nearness).sum(axis=1, keepdims=True)
    variances = memberships @ ((own - nearness) ** 2).mT / sizes - leads**2
    apart = (leads + leads.mT) / np.sqrt(2 * (variances + variances.mT).clip(0) + 1e-3)
    nearest = (gains + barred).min(axis=2).clip(0, 2)
    return [
        4 * nearest - 2,
        np.log((nearest + 0.1) / (np.vecdot(nearest, shares)[:, None] + 0.1)) * 4,
        np.log((overlaps - barred).max(axis=2).clip(0) + 0.01) + 3,
        (apart + barred).min(axis=2).clip(0, 7) - 3,
    ]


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


def _class_means(memberships: Array, scores: Array) -> Array:
    """Readings × classes × scores, shrunk towards zero."""
    return memberships @ scores.T / (memberships.sum(axis=2, keepdims=True) + 0.5)


def _length(rows: Array) -> Array:
    return np.sqrt(np.vecdot(rows, rows) + 1e-3)


def _deviation(rows: Array) -> Array:
    return np.sqrt(np.vecdot(rows, rows) / rows.shape[-1] + 1e-4)


def nearness_to_training(scores: Array, centres: Array) -> Array:
    """Unlike the scores themselves, this can favour a class that lies between two others."""
    distances = np.log(((scores[:, None] - centres[..., None]) ** 2).sum(axis=0) + 1e-3)
    return distances.min(axis=0) - distances + 1


def _agreement(first: Array, second: Array) -> Array:
    """The first canonical correlation and the next two's, less what chance gives so few clips."""
    bases = []
    for scores in (first, second):
        variances, axes = leading_axes((scores.T @ scores).astype(np.float64), 1e-4)
        bases.append(scores @ axes / np.sqrt(variances))
    chance = 2 * first.shape[1] / (len(first) + 2 * first.shape[1])
    squares = np.pad(np.linalg.svd(bases[0].T @ bases[1], compute_uv=False) ** 2, (0, 3))
    return np.sqrt(np.maximum([squares[0] - chance / 2, squares[1:3].mean() - chance / 4], 0))
