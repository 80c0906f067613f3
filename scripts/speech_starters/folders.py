"""Simulated folders: sets of clips with known answers, as varied as users' own."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from pmer.arrays import Array
from pmer.core.algebra import group_means, renumber
from pmer.speech.joint.classifier import Classifier, train_classifier
from pmer.speech.offsets import TrainingSet
from pmer.speech.settings import PldaSettings

Generator = np.random.Generator
_SIZES = (6, 14, 30, 60, 110, 220, 450, 700)
_SIZE_ODDS = np.array([2, 3, 5, 5, 7, 8, 6, 4]) / 40
_CLIPS_IN_ONE_MOOD = 16  # on average; whoever says more shows other emotions too


class Pool(NamedTuple):
    """A corpus that a classifier has not met."""

    vectors: Array  # conditions × clips × dimensions; the first is clean, and the last cut short
    classes: Array  # in the classifier's numbering
    speakers: Array
    odds_of_one_each: float = 0.14  # that each speaker of a set has a single emotion


class Folder(NamedTuple):
    model: Classifier
    vectors: Array
    truth: Array
    speakers: Array
    conditions: Array
    neutral: Array  # marks that class, if the network is told
    offset: Array  # what the corpus does to all absolute scores
    effects: Array  # classes × dimensions: how each differs from neutral speech
    transfer: float  # how much of the classes' separation in training these keep


def folders(model: Classifier, pool: Pool, count: int, rng: Generator) -> Iterator[Folder]:
    """Few corpora are at hand, so each also stands for milder, wilder and more varied ones."""
    classes, clean, present = len(model.classes), pool.vectors[0], np.unique(pool.classes)
    voices = group_means(clean, pool.speakers)
    effects = np.zeros((classes, clean.shape[1]), np.float32)
    effects[present] = group_means(clean - voices[pool.speakers], renumber(pool.classes))
    cells = pool.speakers * classes + pool.classes
    means = voices[:, None] + effects  # speakers × classes × dimensions
    means[np.divmod(np.unique(cells), classes)] = group_means(clean, renumber(cells))
    calm = (model.classes == "neutral") @ effects  # where mildness leads
    shifts = model.scaling.apply(effects[present]) @ model.relative
    mixes = np.eye(classes)[present] - np.eye(classes)[present].mean(axis=0)
    transfer = max((np.sum(shifts * mixes) + 0.06) / (np.sum(mixes**2) + 0.1), 0.05)
    expected = transfer * (np.eye(classes) - 1 / classes)[pool.classes]
    offset = np.mean(model.project(clean) - expected, axis=0)
    for _ in range(count):
        rows, truth, neutral = _draw_clips(pool, model.classes == "neutral", rng)
        speakers, size = pool.speakers[rows], len(rows)
        own, spoken = means[speakers, truth], means[speakers, pool.classes[rows]]
        conditions = _draw_conditions(pool, speakers, rng)
        vectors = pool.vectors[conditions, rows] + own - spoken
        strength = (rng.lognormal(-0.5, 0.27) / transfer) ** rng.uniform(0, 0.7)
        strength = np.clip(strength * rng.lognormal(-0.05, 0.12), 0.35, 1.3)
        if len(set(speakers * classes + truth)) == len(set(speakers)) < size / 2:
            strength = max(strength, 0.75)  # or nothing would tell the emotions from the voices
        changes = strength - 1 + rng.normal(0, 0.1, classes)[truth, None]
        vectors += changes * (own - voices[speakers]) + (1 - strength) * calm
        vectors += (rng.normal(0, 0.12, (classes, classes)) @ effects)[truth]
        vectors += rng.uniform(0, 0.5) * rng.permutation(voices - voices.mean(axis=0))[speakers]
        if rng.random() < 0.25:  # each speaker's emotions were recorded in sessions of their own
            sessions = rng.choice(voices - voices.mean(axis=0), means.shape[:2])
            vectors += rng.uniform(0.2, 0.7) * sessions[speakers, truth]
        vectors += rng.uniform(-0.4, 0.2) * (clean[rows] - spoken)  # long clips vary less
        known = offset, strength * (effects - calm), strength * transfer
        yield Folder(model, vectors, truth, speakers, conditions, neutral, *known)


def with_emotions(natural: Pool, acted: Pool, neutral: int, rng: Generator) -> Pool:
    """Neutral speech, and copies of it with a little of what emotions do to actors' voices."""
    vectors, classes = [natural.vectors], [natural.classes]
    for emotion in set(acted.classes) - {neutral}:
        changes = [
            acted.vectors[0, own & (acted.classes == emotion)].mean(axis=0)
            - acted.vectors[0, own & (acted.classes == neutral)].mean(axis=0)
            for own in acted.speakers == np.unique(acted.speakers)[:, None]
        ]
        strengths = rng.uniform(0.5, 1.1, (len(natural.classes), 1)).astype(np.float32)
        vectors.append(natural.vectors + strengths * rng.choice(changes, len(strengths)))
        classes.append(np.full(len(strengths), emotion))
    speakers = np.tile(natural.speakers, len(classes))
    return Pool(np.concatenate(vectors, axis=1), np.concatenate(classes), speakers)


def gaussian_folders(count: int, rng: Generator) -> Iterator[Folder]:
    """Other programs' vectors: any width, number of classes and degree of separation."""
    for _ in range(count // 4):
        classes, width = rng.choice([2, 3, 4, 5, 8]), int(rng.choice([4, 10, 40, 150]))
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
        yield from folders(replace(model, classes=names), pool, 4, rng)


def _draw_clips(pool: Pool, neutral: Array, rng: Generator) -> tuple[Array, Array, Array]:
    """Rows, the classes that they are to have, and the usual class, if the network is told."""
    classes, clips = pool.classes, np.bincount(pool.speakers)
    if rng.random() < 0.1:
        neutral = np.zeros_like(neutral)
    if len(set(classes)) > 1 and rng.random() < 0.1:  # a few clips, in which no class is likelier
        weights = 1 / np.bincount(classes)[classes]
        rows = rng.choice(len(classes), rng.choice([1, 1, 2, 4]), p=weights / weights.sum())
        return rows, classes[rows], neutral
    shares = _draw_shares(np.unique(classes), neutral, rng)
    size = rng.choice(_SIZES, p=_SIZE_ODDS) * rng.uniform(0.7, 1.4)
    if rng.random() < pool.odds_of_one_each:  # as in broadcasts, where a few speakers say the most
        weights = rng.lognormal(0, rng.uniform(0, 1.5), len(clips))[pool.speakers]
        count = int(min(size, len(classes) / 2, _CLIPS_IN_ONE_MOOD * len(clips)))
        rows = rng.choice(len(classes), count, False, weights / weights.sum())
        return rows, rng.choice(len(shares), len(clips), p=shares)[pool.speakers[rows]], neutral
    while True:
        speakers = np.argsort(rng.exponential(size=len(clips)) / clips)
        chosen = np.isin(pool.speakers, speakers[: rng.choice([1, 2, 3, 4, 8, *[999] * 4])])
        sizes = np.bincount(classes, chosen, len(shares))
        weights = chosen * (shares / np.maximum(sizes, 1))[classes]
        if (common := (shares > 0.1) & (sizes > 0)).any():
            most = min(1.3 * np.min(sizes[common] / shares[common]), np.count_nonzero(weights))
            rows = rng.choice(len(classes), int(min(size, most)), False, weights / weights.sum())
            return rows, classes[rows], neutral


def _draw_shares(present: Array, neutral: Array, rng: Generator) -> Array:
    """Balanced, of a few classes, or mostly or wholly of the usual one."""
    usual = neutral.argmax() if neutral.any() else rng.choice(present)
    shares, kind = np.zeros(len(neutral)), rng.random()
    if kind < 0.44 or (kind > 0.66 and usual not in present):
        chosen = rng.permutation(present)[: len(present) - (rng.random() < 0.4) or 1]
        shares[chosen] = rng.dirichlet(np.full(len(chosen), rng.choice([4, 30, 300])))
    elif kind < 0.66:
        chosen = rng.permutation(present)[: rng.choice([1, 2, 2, 3])]
        shares[chosen] = rng.dirichlet(np.full(len(chosen), 8))
    else:
        rest = 0 if kind < 0.73 else rng.uniform(0.12, 0.5)
        shares[present] = rest * rng.dirichlet(np.full(len(present), 2))
        shares[usual] += 1 - rest
    return shares


def _draw_conditions(pool: Pool, speakers: Array, rng: Generator) -> Array:
    """Clean, one condition, a half of each, or one for each speaker; or all or some cut short."""
    count = len(pool.vectors)
    choices = (
        np.zeros_like(speakers),
        np.full_like(speakers, rng.integers(count)),
        rng.integers(2, size=len(speakers)) * rng.integers(count),
        rng.integers(count, size=speakers.max() + 1)[speakers],
        np.full_like(speakers, count - 1),
        (rng.random(len(speakers)) < rng.uniform(0.1, 0.7)) * (count - 1),
    )
    return choices[rng.choice(6, p=[0.36, 0.3, 0.1, 0.1, 0.06, 0.08])]
