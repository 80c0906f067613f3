"""Taking speakers' offsets out of vectors without taking the emotion with them."""

from dataclasses import dataclass

import numpy as np

from pmer.arrays import Array
from pmer.core.algebra import group_means, mean_square, renumber, unit_rows

_HALF_TRUST = 3  # further clips at which half of a speaker's mean counts as an offset
# The share of the variance in the emotion space that lies between speakers: up to the first value
# it is put down to their voices, and from the second to their emotions.
_VOICES_UP_TO, _EMOTIONS_FROM = 0.36, 0.46
_USUALLY_UNLIKE = 0.1  # speakers with the same emotions differ this much in how they spread


@dataclass(frozen=True)
class Centring:
    groups: Array  # each row's group, numbered from 0
    shares: Array  # how much of its group's mean each row loses

    def apply(self, rows: Array) -> Array:
        means = group_means(rows, self.groups)[self.groups]
        means *= self.shares[:, None]
        return rows - means

    def of(self, chosen: Array) -> "Centring":
        return Centring(renumber(self.groups[chosen]), self.shares[chosen])


def cautious_centring(points: Array, groups: Array) -> Centring:
    """Centre each group as far as its mean in the emotion space is likely to be an offset."""
    others = np.bincount(groups)[groups] - 1
    doubt = 0.0
    if 0 < groups.max() < len(groups) - 1:
        # A few groups can differ a lot by chance.
        odds = _between_to_within(points, groups) / (1 + 3 / groups.max())
        # Groups with different pairs of emotions also spread in different directions.
        directions = unit_rows(points - group_means(points, groups)[groups])[others > 0, :6]
        products = (directions[:, :, None] * directions[:, None]).reshape(len(directions), -1)
        unlike = _between_to_within(products, renumber(groups[others > 0]))
        evidence = odds / (1 + odds) + max(unlike - _USUALLY_UNLIKE, 0)
        doubt = float(np.interp(evidence, [_VOICES_UP_TO, _EMOTIONS_FROM], [0, 1]))
    return Centring(groups, (1 - doubt) * others / (others + _HALF_TRUST))


def remaining_centring(points: Array, first: Centring) -> Centring:
    """`first`, cut down to the best linear estimate of what offsets are left in `points`."""
    groups = first.groups
    if not 0 < groups.max() < len(groups) - 1:
        return Centring(groups, np.zeros(len(groups)))
    odds = _between_to_within(points, groups) * np.bincount(groups)[groups]
    return Centring(groups, np.minimum(first.shares, odds / (1 + odds)))


def _between_to_within(rows: Array, groups: Array) -> float:
    """The ratio of the two variance components of a one-way analysis of variance."""
    count, group_count = len(rows), groups.max() + 1
    means = group_means(rows, groups)[groups]
    within = mean_square(rows - means) / (count - group_count)
    between = mean_square(means - rows.mean(axis=0)) / max(group_count - 1, 1)
    return max(between / within - 1, 0) * group_count / count
