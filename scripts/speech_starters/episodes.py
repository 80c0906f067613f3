"""What the inference network learns from: a simulated folder's evidence, and its answers."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment

from pmer.arrays import Array
from pmer.core.algebra import one_hot, renumber
from pmer.speech.joint.context import Context
from pmer.speech.joint.network import Evidence
from pmer.speech.joint.readings import MEMBERSHIP_CUE, evidence_of
from pmer.speech.settings import ClusterSettings
from scripts.speech_starters.folders import Folder, Generator
from scripts.speech_starters.redrawing import redrawn

_SCORED_CLIPS = 16  # of each set
_ID_ODDS = (0.7, 0.27, 0.03)  # no speakers, true ones, or a new one for each emotion
_SCORES = ("absolute", "relative")


class Episode(NamedTuple):
    evidence: Evidence
    truth: Array


def episodes(folder: Folder, voice_merit: Array, rng: Generator) -> Iterator[Episode]:
    truth, speakers, neutral = folder.truth, folder.speakers, folder.neutral
    ids = np.full(len(truth), -1), speakers, speakers * len(neutral) + truth
    given = ids[rng.choice(3, p=_ID_ODDS)]
    context = Context.of(folder.model, folder.vectors, given, ClusterSettings(), voice_merit)
    for asked in ("nothing", "nothing", "count", str(rng.choice(["nothing", "labels"]))):
        yield _episode(redrawn(context, folder, rng), truth, neutral, asked, rng)


def _episode(context: Context, truth: Array, neutral: Array, given: str, rng: Generator) -> Episode:
    count, size = len(neutral), len(truth)
    present, columns, labels = np.unique(truth), np.eye(count), np.zeros(0, int)
    counted = given == "count" and 1 < len(present) <= size // 4
    if given == "labels" and size >= 12:
        labels = truth[: min(rng.choice([1, 4, 10, 25, 25, 50]), size - 5)]
        if rng.random() < 0.3:  # the user has words of their own, for some classes or all
            words = np.unique(labels)[rng.random(len(set(labels))) < rng.choice([0.4, 1])]
            columns = np.hstack([columns, context.directions(labels[:, None] == words)])
            truth = np.where(np.isin(truth, words), count + np.searchsorted(words, truth), truth)
            labels = truth[: len(labels)]
    if counted:
        if count > 3 and rng.random() < 0.4:  # emotions that the classifier never saw
            kept = np.sort(rng.permutation(count)[:3])
            fewer = np.eye(count)[:, kept] @ (np.eye(3) - 1 / 3)
            scores = {name: getattr(context, name) @ fewer for name in _SCORES}
            context = replace(context, **scores, centres=fewer.T @ context.centres @ fewer)
            columns, neutral = np.eye(3), neutral[kept]
        if len(present) != len(columns):
            columns = context.contrasts(len(present))
        truth = renumber(truth)
    of_classes, of_clips, shares = evidence_of(context, columns, neutral, labels, counted)[0]
    if counted:  # any matching of groups to the truth will do; the first reading's is taken
        overlaps = of_clips[0, ..., MEMBERSHIP_CUE] @ one_hot(truth)
        truth = np.argsort(linear_sum_assignment(overlaps, maximize=True)[1])[truth]
    scored = np.resize(np.arange(len(labels), size), _SCORED_CLIPS)
    halved = (each.astype(np.float16) for each in (of_classes, of_clips[:, :, scored], shares))
    return Episode(Evidence(*halved), truth[scored])
