"""Readings of a set: which classes it holds, in what shares, and whose offsets come out.

Each is self-trained as if it were true, and then measured, for the network to weigh.
"""

from itertools import accumulate, combinations
from math import comb
from typing import Any

import numpy as np

from pmer.arrays import Array
from pmer.speech.joint import cues
from pmer.speech.joint.context import Context
from pmer.speech.joint.network import Evidence
from pmer.speech.joint.self_training import self_train

_CLIP_CUES, MEMBERSHIP_CUE = 8, 2
SPREAD_CUES = 4  # the first of a class's cues
_MOST_SUBSETS = 48
_MAJORITIES = (0.4, 0.75)  # of the clips go to one class, and the rest to all alike
_MOST_LEADERS = 8  # classes that are tried as the majority


def possible_shares(known: Array, counts: Array, leaders: Array) -> Array:
    """Readings × classes. The first has every class in like numbers.

    The `known` classes occur in each. `counts` are the labels', and `leaders` rank the classes.
    """
    free, count = np.flatnonzero(~known), len(known)
    sizes = sorted(range(len(free), -1, -1), key=lambda size: comb(len(free), size))
    totals = accumulate(comb(len(free), size) for size in sizes)
    subsets = [
        known | np.isin(np.arange(count), chosen)
        for size, total in zip(sizes, totals, strict=True)
        if total <= _MOST_SUBSETS
        for chosen in combinations(free, size)
    ]
    weights = [each for each in (*subsets, counts) if each.any()]
    for majority in _MAJORITIES:
        weights += [*majority * np.eye(count)[leaders[:_MOST_LEADERS]] + (1 - majority) / count]
    return np.array([each / each.sum() for each in weights], np.float32)


def evidence_of(
    context: Context, columns: Array, neutral: Array, labels: Array, all_present: bool = False
) -> tuple[Evidence, Array]:
    """For groups that are mixes of the classes (`columns`, classes × groups).

    `neutral` marks that class, and `labels` number the groups of the first clips. Also returns the
    self-trained scores of each view's first reading.
    """
    count, clips, given = columns.shape[1], len(context.relative), len(labels)
    absolute, relative, centres = (
        _about_mean(each @ columns).T.astype(np.float32)
        for each in (context.absolute, context.relative, columns.T @ context.centres)
    )
    targets = np.eye(count, dtype=np.float32)[:, labels]
    counts, usual = targets.sum(axis=1), np.clip(neutral @ columns, 0, 1)
    level = absolute.mean(axis=1)
    leaders = np.lexsort([-level, -counts, -usual])
    shares = possible_shares((counts > 0) | all_present, counts, leaders)
    views = relative - relative @ context.offsets.mT
    # The last view keeps the voices in, so the absolute scores, which bear that, join in.
    views[-1] = (views[-1] + absolute - level[:, None]) / 2

    sizes = np.count_nonzero(shares, axis=1)[:, None]
    common: list[Any] = cues.spread(context) + cues.voices(context)
    common += [3 / np.sqrt(clips + 5), np.log(clips) / 2 - 2, 4 / count - 1, usual]
    common += [columns.max(axis=0) < 1, all_present, given > 0, given / (given + 25)]
    common += [
        2 * counts / (given + 3),
        2 * level,
        3 * np.tanh(level / (10 * context.drift + 0.05)),
    ]
    common += [2 * shares, shares > 0, 2 * shares.max(axis=1, keepdims=True)]
    common += [sizes / count, 1 / sizes]
    # In a large set, what all clips share is a matter for the readings' weights.
    own = absolute - level[:, None] * (clips - 1) / (clips + 9)
    own_nearness = cues.nearness_to_training(own, centres)
    of_clips = np.empty((len(views), len(shares), count, clips, _CLIP_CUES), np.float32)
    of_classes, scores = [], []
    for number, view in enumerate(views):
        start = context.taught(number, view, targets)
        regression = context.regressions[number]
        trained = self_train(start, centres, regression, shares, targets, context.adaptation)
        found: list[Any] = [3 * trained.nearness, trained.predicted, trained.memberships]
        found += [2 * view, 2 * own, 3 * (start - view)]
        found += [own_nearness, cues.nearness_to_training(view, centres)]
        np.stack(np.broadcast_arrays(*found), axis=-1, out=of_clips[number])
        found = [*common, *np.eye(len(views))[number], (number == 1) * context.has_speaker.mean()]
        means = cues.class_means(trained.memberships, view)
        found += cues.fit_to_training(trained.memberships, means, centres)
        found += cues.nearest_other(trained, view, means, centres, shares)
        found += cues.fit_to_set(trained, view, means, context.offsets[1], context.chance[number])
        found.append(cues.shape(view, centres, shares))
        found += cues.fit_to_labels(trained, targets)
        of_classes.append(np.stack(np.broadcast_arrays(*found), axis=-1, dtype=np.float32))
        scores.append(trained.scores[0].T * np.sqrt(count))
    every_view = of_clips.reshape(-1, *of_clips.shape[2:]), np.tile(shares, (len(views), 1))
    return Evidence(np.concatenate(of_classes), *every_view), np.array(scores)


def _about_mean(scores: Array) -> Array:
    return scores - scores.mean(axis=1, keepdims=True)
