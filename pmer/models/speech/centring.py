"""Taking speakers' offsets out of vectors without taking the emotion with them."""

from dataclasses import dataclass

import numpy as np

from pmer.arrays import Array
from pmer.models.speech.algebra import group_means, mean_square, renumber

_HALF_TRUST = 3  # further clips at which half of a speaker's mean counts as an offset
# The share of the variance in the emotion space that lies between speakers: up to the first value
# it is put down to their voices, and from the second to their emotions.
_VOICES_UP_TO, _EMOTIONS_FROM = 0.36, 0.46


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
    doubt = np.interp(_between_share(points, groups), [_VOICES_UP_TO, _EMOTIONS_FROM], [0, 1])
    return Centring(groups, (1 - doubt) * others / (others + _HALF_TRUST))


def _between_share(points: Array, groups: Array) -> float:
    """A low estimate of the intraclass correlation: a few groups can differ a lot by chance."""
    count, group_count = len(points), groups.max() + 1
    if not 1 < group_count < count:
        return 0.0
    means = group_means(points, groups)[groups]
    within = mean_square(points - means) / (count - group_count)
    between = mean_square(means - points.mean(axis=0)) / (group_count - 1)
    odds = max(between / within - 1, 0) * group_count / count
    odds /= 1 + 3 / (group_count - 1)
    return float(odds / (1 + odds))
