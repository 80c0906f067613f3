"""Sets of clips with known answers, as varied as users' folders, to fit the inference network."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from pmer.arrays import Array
from pmer.core.algebra import group_means, one_hot, renumber, softmax
from pmer.core.linkage import cut
from pmer.speech.clustering.joint import tree_of
from pmer.speech.joint.classifier import Classifier, train_classifier
from pmer.speech.joint.context import Context
from pmer.speech.joint.network import Evidence
from pmer.speech.offsets import TrainingSet
from pmer.speech.settings import ClusterSettings, PldaSettings

Generator = np.random.Generator
_SIZES = (1, 4, 12, 30, 60, 110, 220, 450)  # few, so that episodes can be stacked
_ID_ODDS = (0.7, 0.27, 0.03)  # no speakers, true ones, or a new one for each emotion
_TRANSFER = 0.6  # of the classes' separation, what a new corpus keeps
_SCORES = ("absolute", "relative", "partial")
_SIZE_ODDS = np.array([1, 2, 4, 6, 7, 7, 5, 2]) / 34


class Pool(NamedTuple):
    """A corpus that a classifier has not met."""

    vectors: Array  # conditions × clips × dimensions; the first is clean
    classes: Array  # in the classifier's numbering
    speakers: Array


class Episode(NamedTuple):
    evidence: Evidence
    truth: Array
    unnamed: bool  # the groups were asked for by number, so any matching to the truth will do


def episodes(model: Classifier, pool: Pool, count: int, rng: Generator) -> Iterator[Episode]:
    """Few corpora are at hand, so each also stands for milder, wilder and more varied ones."""
    classes, clean = len(model.classes), pool.vectors[0]
    cells = renumber(pool.speakers * classes + pool.classes)
    cell_means, speaker_means = group_means(clean, cells), group_means(clean, pool.speakers)
    # What this corpus does to all scores would give it away, so a random offset takes its place.
    expected = _TRANSFER * (np.eye(classes) - 1 / classes)[pool.classes]
    own_offset = np.mean(model.project(clean) - expected, axis=0)
    for _ in range(count):
        rows, neutral = _draw_rows(pool, model.classes == "neutral", rng)
        speakers, truth = pool.speakers[rows], pool.classes[rows]
        vectors = pool.vectors[_draw_conditions(pool, speakers, rng), rows]
        if rng.random() < 0.7:
            own, voice = cell_means[cells[rows]], speaker_means[speakers]
            strangers = _strangers(speaker_means, rng)[speakers]
            strengths = rng.uniform(-0.35, 0.1) + rng.normal(0, 0.1, classes)[truth, None]
            vectors += strengths * (own - voice) + rng.uniform(0, 0.6) * strangers
            vectors += rng.uniform(-0.15, 0.3) * (clean[rows] - own)
        size = len(rows)
        if len(set(cells[rows])) == len(set(speakers)) > 1 and rng.random() < 0.6:
            # Where each voice has one emotion, as in broadcasts, the sources differ more.
            sources = rng.integers(len(pool.vectors), size=len(speaker_means))[speakers]
            vectors = (
                pool.vectors[sources, rows]
                + rng.uniform(0.3, 1) * _strangers(speaker_means, rng)[speakers]
            )
        ids = np.full(size, -1), speakers, speakers * classes + truth
        context = Context.of(model, vectors, ids[rng.choice(3, p=_ID_ODDS)], ClusterSettings())
        for request in ("nothing", rng.choice(["labels", "labels", "count"])):
            gain, offset = rng.lognormal(0, 0.15), rng.normal(0, rng.uniform(0.5, 1.2), classes)
            offset = (offset - offset.mean()) * max(own_offset.std(), 0.05) - own_offset
            scores = {
                name: gain * getattr(context, name) for name in (*_SCORES, "centres", "chance")
            }
            scores["absolute"] += gain * offset
            yield _episode(replace(context, **scores), truth, neutral, request, rng)


def with_emotions(natural: Pool, acted: Pool, neutral: int, rng: Generator) -> Pool:
    """Neutral speech, and copies of it with a little of what emotions do to actors' voices."""
    vectors, classes = [natural.vectors], [natural.classes]
    for emotion in set(acted.classes) - {neutral}:
        changes = [
            acted.vectors[0, own & (acted.classes == emotion)].mean(axis=0)
            - acted.vectors[0, own & (acted.classes == neutral)].mean(axis=0)
            for own in acted.speakers == np.unique(acted.speakers)[:, None]
        ]
        strengths = rng.uniform(0.3, 0.9, (len(natural.classes), 1)).astype(np.float32)
        vectors.append(natural.vectors + strengths * rng.choice(changes, len(strengths)))
        classes.append(np.full(len(strengths), emotion))
    speakers = np.tile(natural.speakers, len(classes))
    return Pool(np.concatenate(vectors, axis=1), np.concatenate(classes), speakers)


def gaussian_episodes(count: int, rng: Generator) -> Iterator[Episode]:
    """Other programs' vectors: any width, number of classes and degree of separation."""
    for _ in range(count // 4):
        classes, width = rng.choice([2, 3, 4, 5, 8]), rng.choice([4, 10, 40, 150])
        rank = classes if rng.random() < 0.7 else rng.integers(1, 3)
        means = rng.normal(size=(classes, rank)) @ rng.normal(size=(rank, width))
        means *= np.exp(rng.uniform(0.5, 2.8)) / np.sqrt(rank * width)
        truth, speakers = rng.integers(classes, size=900), rng.integers(18, size=900)
        voices = rng.normal(0, rng.choice([0, 0.3, 0.6, 1]), (18, width))
        vectors = (means[truth] + voices[speakers] + rng.normal(size=(900, width))).astype("f4")
        seen = speakers >= 10
        data = TrainingSet.of(vectors[seen], truth[seen], speakers[seen].astype(str), None)
        model = train_classifier(data, PldaSettings(), width, None)
        names = np.array(["neutral" if rng.random() < 0.5 else "0", *map(str, range(1, classes))])
        pool = Pool(vectors[None, ~seen], truth[~seen], speakers[~seen])
        yield from episodes(replace(model, classes=names), pool, 4, rng)


def _strangers(speaker_means: Array, rng: Generator) -> Array:
    return rng.permutation(speaker_means - speaker_means.mean(axis=0))


def _draw_rows(pool: Pool, neutral: Array, rng: Generator) -> tuple[Array, Array]:
    """Also which class is the usual one, if the network is to be told of any."""
    present, classes = np.unique(pool.classes), pool.classes
    if rng.random() < 0.1:
        neutral = np.zeros_like(neutral)
    usual = neutral.argmax() if neutral.any() else rng.choice(present)
    while True:
        shares, kind = np.zeros(len(neutral)), rng.random()
        if kind < 0.5 or usual not in present:
            chosen = rng.permutation(present)[: len(present) - (rng.random() < 0.25) or 1]
            shares[chosen] = rng.dirichlet(np.full(len(chosen), rng.choice([4, 30, 300])))
        elif kind < 0.63:
            chosen = rng.permutation(present)[: rng.integers(1, 4)]
            shares[chosen] = rng.dirichlet(np.full(len(chosen), 8))
        else:
            rest = 0 if kind < 0.75 else rng.uniform(0.08, 0.45)
            shares[present] = rest * rng.dirichlet(np.full(len(present), 2))
            shares[usual] += 1 - rest
        clips = np.bincount(pool.speakers)
        speakers = np.argsort(rng.exponential(size=len(clips)) / np.maximum(clips, 1))
        if rng.random() < 0.16:  # one emotion a speaker
            weights = 1.0 * (
                classes == rng.choice(len(shares), len(clips), p=shares)[pool.speakers]
            )
        else:
            weights = 1.0 * np.isin(
                pool.speakers, speakers[: rng.choice([1, 2, 3, 4, 8, *[999] * 4])]
            )
        sizes = np.bincount(classes, weights, len(shares))
        weights *= (shares / np.maximum(sizes, 1))[classes]
        common = (shares > 0.1) & (sizes > 0)
        if common.any():
            most = min(1.3 * np.min(sizes[common] / shares[common]), np.count_nonzero(weights))
            size = max(each for each in _SIZES if each <= most)
            size = min(size, rng.choice(_SIZES, p=_SIZE_ODDS)) if rng.random() < 0.5 else size
            return rng.choice(len(classes), size, False, weights / weights.sum()), neutral


def _draw_conditions(pool: Pool, speakers: Array, rng: Generator) -> Array:
    """Clean, one condition, a half of each, or one for each speaker."""
    count = len(pool.vectors)
    choices = (
        np.zeros_like(speakers),
        np.full_like(speakers, rng.integers(count)),
        rng.integers(2, size=len(speakers)) * rng.integers(count),
        rng.integers(count, size=speakers.max() + 1)[speakers],
    )
    return choices[rng.choice(4, p=[0.42, 0.28, 0.15, 0.15])]


def _episode(context: Context, truth: Array, neutral: Array, given: str, rng: Generator) -> Episode:
    count, size = len(neutral), len(truth)
    present, columns, none = np.unique(truth), np.eye(count), np.zeros(0, int)
    if given == "labels" and size >= 30:
        labels = truth[: min(rng.choice([4, 10, 25, 25, 50]), size - 5)]
        if rng.random() < 0.3:  # the user has words of their own, for some classes or all
            words = np.unique(labels)[rng.random(len(set(labels))) < rng.choice([0.4, 1])]
            columns = np.hstack([columns, context.directions(labels[:, None] == words)])
            truth = np.where(np.isin(truth, words), count + np.searchsorted(words, truth), truth)
        return Episode(context.evidence(columns, neutral, truth[: len(labels)])[0], truth, False)
    if given == "count" and 1 < len(present) <= size // 4:
        if count > 3 and rng.random() < 0.3:  # emotions that the classifier never saw
            kept = np.sort(rng.permutation(count)[:3])
            fewer = np.eye(count)[:, kept] @ (np.eye(3) - 1 / 3)
            scores = {name: getattr(context, name) @ fewer for name in _SCORES}
            context = replace(context, **scores, centres=fewer.T @ context.centres @ fewer)
            columns, neutral = np.eye(3), neutral[kept]
        if len(present) != len(columns):
            trained = context.evidence(columns, neutral, none)[1]
            groups = cut(tree_of(softmax(2 * trained), trained, "ward"), len(present))
            columns = context.directions(one_hot(groups))
        return Episode(context.evidence(columns, neutral, none, True)[0], renumber(truth), True)
    return Episode(context.evidence(columns, neutral, none)[0], truth, False)
