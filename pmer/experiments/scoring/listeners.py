"""Is a listener's supervector really theirs, and are groups of listeners stable?"""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.metrics import adjusted_rand_score

from pmer.arrays import Array
from pmer.experiments.listener_space import ListenerSpace
from pmer.experiments.scoring.metrics import equal_error_rate
from pmer.experiments.scoring.results import Results, draws
from pmer.experiments.scoring.trials import LISTENER_GROUPS
from pmer.experiments.stages.cluster import Outcomes
from pmer.experiments.stages.plda import Spaces
from pmer.experiments.stages.supervectors import Supervectors

COLUMNS = ("split", "system", "trial", "listener", "campaign", "group")


def add_verification(results: Results, vectors: Supervectors, spaces: Spaces) -> None:
    """The equal error rate of "same listener?" on disjoint sets of ratings of one campaign."""
    scores, firsts, seconds = defaultdict(list), [], []
    for split, own in zip(vectors.listeners, spaces.splits, strict=True):
        rows = np.flatnonzero(split.roles == "verify")
        if not own or not len(rows):
            continue
        campaigns, points, offsets = (
            split.campaigns[rows],
            split.vectors.take(rows)[:],
            split.offsets[rows],
        )
        a, b = np.nonzero(np.triu(campaigns[:, None] == campaigns, 1))
        firsts.append(split.listeners[rows[a]])
        seconds.append(split.listeners[rows[b]])
        for system, space in zip(spaces.systems, own, strict=True):
            assert isinstance(space, ListenerSpace)
            scores[system.name].append(space.similarities(points)[a, b])
        scores["offset alone"].append(-cdist(offsets, offsets)[a, b])
    if not firsts:
        return
    names, who = np.unique([np.concatenate(firsts), np.concatenate(seconds)], return_inverse=True)
    same = who[0] == who[1]
    counts = draws(len(names))
    repeats = np.where(same, counts[:, who[0]], counts[:, who[0]] * counts[:, who[1]])
    for name, parts in scores.items():
        pooled = np.concatenate(parts)
        resamples = [_error_rate(pooled.repeat(each), same.repeat(each)) for each in repeats]
        title = "Same listener? Equal error rate (%)"
        results.put(title, name, "same campaign", _error_rate(pooled, same), np.array(resamples))


def add_groups(results: Results, vectors: Supervectors, clusters: Outcomes) -> None:
    """ARI is 0 for unrelated groupings and 1 for equal ones."""
    found = {(each.split, each.system, each.trial): each for each in clusters.outcomes}
    for system in dict.fromkeys(system for _, system, _ in found):
        for k in LISTENER_GROUPS:
            halves, campaigns = [], []
            for number, split in enumerate(vectors.listeners):
                if first := found.get((number, system, f"{k} groups, first half")):
                    second = found[number, system, f"{k} groups, second half"]
                    halves.append(adjusted_rand_score(first.labels, second.labels))
                    if len(set(own := split.campaigns[first.rows])) > 1:
                        campaigns += [
                            adjusted_rand_score(own, each.labels) for each in (first, second)
                        ]
            for column, values in (("between halves", halves), ("with the campaigns", campaigns)):
                if values:
                    results.put(
                        "Groups of listeners (ARI)",
                        f"{system}, {k} groups",
                        column,
                        np.mean(values),
                    )


def rows(vectors: Supervectors, clusters: Outcomes) -> Iterator[tuple[Any, ...]]:
    for outcome in clusters.outcomes:
        split = vectors.listeners[outcome.split]
        for row, group in zip(outcome.rows, outcome.labels, strict=True):
            yield (
                split.name,
                outcome.system,
                outcome.trial,
                split.listeners[row],
                split.campaigns[row],
                group,
            )


def _error_rate(scores: Array, same: Array) -> float:
    if same.all() or not same.any():
        return np.nan
    return 100 * equal_error_rate(scores[same], scores[~same])
