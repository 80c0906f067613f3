"""The subsets of a test set that are clustered, each afresh."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations
from typing import get_args

import numpy as np

from pmer.arrays import Array
from pmer.core.linkage import COMPLETE_LIMIT, Method

FIVE_EMOTIONS = ("neutral", "angry", "anxious", "happy", "sad")
THREE_EMOTIONS = ("neutral", "angry", "sad")
ALL = "all emotions"
SPEAKERS_KNOWN = "all emotions, speakers known"
K_ESTIMATED = "all emotions, k estimated"
NEUTRAL_OR_NOT = "neutral against the rest"
ALONE, WITH_SET = "each clip alone", "with the set"
WITH_SPEAKERS = "with the set, speakers known"
CLASSIFIER_ONLY = "each clip alone, classifier only"
CONDITIONS = WITH_SET, WITH_SPEAKERS, ALONE, CLASSIFIER_ONLY  # under which clips are named
PAIR = "pair: "
PAIRS_TABLE = "Matched accuracy by pair (%)"
LISTENER_GROUPS = (2, 3)


@dataclass(frozen=True)
class Trial:
    name: str
    rows: Array
    k: int | None
    speakers_known: bool = False
    linkage: Method | None = None  # in place of the config's


def emotion_trials(emotions: Array, test: Array, linkage: str) -> Iterator[Trial]:
    """The paper's measures, as far as the test set has their emotions."""
    present = in_usual_order(emotions[test])

    def subset(name: str, wanted: tuple[str, ...]) -> Trial:
        return Trial(name, test[np.isin(emotions[test], wanted)], len(wanted))

    yield Trial(ALL, test, len(present))
    yield Trial(SPEAKERS_KNOWN, test, len(present), speakers_known=True)
    yield Trial(K_ESTIMATED, test, None)
    for other in get_args(Method):
        if other != linkage and (other != "complete" or len(test) <= COMPLETE_LIMIT):
            yield Trial(f"{ALL}, {other} linkage", test, len(present), linkage=other)
    if set(THREE_EMOTIONS) <= set(present):
        yield subset("neutral, angry and sad", THREE_EMOTIONS)
    if "neutral" in present and len(present) > 2:
        yield Trial(NEUTRAL_OR_NOT, test, 2)
    for pair in combinations(present, 2):
        yield subset(f"{PAIR}{pair[0]}, {pair[1]}", pair)


def listener_trials(roles: Array) -> Iterator[tuple[str, Array, int]]:
    """The name, the rows and the number of groups."""
    """Each half of every listener's ratings, so that the groups can be compared between halves."""
    for k in LISTENER_GROUPS:
        for half in ("first half", "second half"):
            if len(rows := np.flatnonzero(roles == half)) > k:
                yield f"{k} groups, {half}", rows, k


def in_usual_order(emotions: Array) -> list[str]:
    names = set(emotions)
    return [name for name in FIVE_EMOTIONS if name in names] + sorted(names - set(FIVE_EMOTIONS))
