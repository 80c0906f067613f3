"""Rewrite the tables of docs/results-speech.md: python -m scripts.compare_speech [SECTION ...].

Needs the starters' corpora under $PMER_DATA, torch, and for `systems` the compare extra.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np

from pmer.arrays import Array, positions_by_value
from pmer.config import Settings, load_settings
from pmer.core.gmm import Gmm
from pmer.data.extraction import extract_features
from pmer.data.feature_table import FeatureTable
from pmer.data.recordings import join
from pmer.experiments.dataset import Dataset, Split
from pmer.experiments.protocols import prepare
from pmer.experiments.protocols.request import Request
from pmer.experiments.scoring.metrics import (
    accuracy,
)
from pmer.experiments.scoring.trials import FIVE_EMOTIONS
from pmer.experiments.stages.plda import train_space
from pmer.experiments.stages.supervectors import UtteranceSplit, utterance_split
from pmer.experiments.stages.ubm import train_ubm
from pmer.io.cache import Cache
from pmer.parallel import Workers
from pmer.speech.clustering import Clustering, cluster
from pmer.speech.clustering import Request as Count
from pmer.speech.emotion_space import EmotionSpace
from pmer.speech.features import extractor
from pmer.speech.joint.classifier import Classifier
from scripts import speech_baselines as baselines
from scripts.speech_starters.left_out import network_without
from scripts.tables import command, table

PAGE = Path(__file__).parent.parent / "docs" / "results-speech.md"
CORPORA = {"EMO-DB": "emodb", "RAVDESS": "ravdess", "nEMO": "nemo"}
COLUMNS = (*CORPORA, "EMO-DB → RAVDESS", "EMO-DB → nEMO")
SEEDS = range(3)
DRAWS = 5  # of each random subset
WORKERS = Workers(1)
DEFAULT, PAPER = load_settings("default"), load_settings("paper")


@dataclass(frozen=True)
class Fold:
    """A trained model, and clips for it to cluster."""

    space: EmotionSpace | Classifier
    settings: Settings
    vectors: Array
    emotions: Array
    speakers: Array

    def only(self, rows: Array) -> Fold:
        return Fold(
            self.space, self.settings, self.vectors[rows], self.emotions[rows], self.speakers[rows]
        )

    def cluster(self, known: bool, *, k_given: bool = True) -> Clustering:
        speakers, k = self.speakers if known else None, len(set(self.emotions)) if k_given else None
        return cluster(self.space, self.vectors, speakers, self.settings.cluster, Count(k))

    def accuracy(self, known: bool, *, k_given: bool = True) -> float:
        return accuracy(self.emotions, self.cluster(known, k_given=k_given).labels)


def systems() -> dict[str, str]:
    """Every system, with and without speaker ids."""
    centred = PAPER.changed({"plda.centre_speakers": True, "cluster.centre_speakers": "always"})
    ours = {name: load_settings(name) for name in ("baseline", "paper", "default", "encoder")}
    summaries = _features(ours["encoder"].speech_features).summaries[:]
    statistics = _features(replace(DEFAULT.speech_features, encoder="")).summaries.width
    ready = {
        "eGeMAPS": baselines.egemaps(_dataset().recordings, Cache.of_user()),
        "Encoder's embedding": summaries[:, :-statistics],
    }
    tables = {}
    for known in (False, True):
        configs = {f"`{name}`": settings for name, settings in ours.items()}
        if known:
            configs = {"`paper` with speaker centring": centred} | dict(list(configs.items())[2:])
        rows = [[name, *map(_spread, _accuracies(s, known).T)] for name, s in configs.items()]
        for name, vectors in ready.items():
            plain, *with_lda = np.array([_peer(vectors, column, known) for column in COLUMNS]).T
            rows.append([f"{name}, k-means", *_percents(plain)])
            rows.append([f"{name}, LDA, k-means", *_percents(max(with_lda, key=np.mean))])
        tables["known" if known else "unknown"] = table(["System", *COLUMNS], rows)
    return tables


def ablations() -> dict[str, str]:
    """`default` without one ingredient at a time."""
    changes: dict[str, dict[str, Any]] = {
        "Nothing": {},
        "The student": {"speech_features.encoder": ""},
        "The summary": {"speech_features.statistics": False},
        "The supervector": {"ubm.components": 0},
        "Centring the training speakers": {"plda.centre_speakers": False},
        "Centring the test speakers": {"cluster.centre_speakers": "never"},
        "Finding voices": {"cluster.find_voices": False},
        "Self-training": {"cluster.adaptation": 0},
        "Inferring again with k": {"cluster.refine": False},
    }
    rows = []
    for name, change in changes.items():
        means = np.array([_accuracies(DEFAULT.changed(change), k).mean(0) for k in (False, True)])
        rows.append([name, *map(_joined, [*means.T, means.mean(1)])])
    return {"ablations": table(["Without", *COLUMNS, "Mean"], rows)}


def collections() -> dict[str, str]:
    """Test sets in which speaker ids mislead."""
    always = DEFAULT.changed({"cluster.centre_speakers": "always"})
    rows = []
    for name, draw in (
        ("One emotion a speaker", lambda fold, rng: _emotions_each(fold, rng, 1)),
        ("Two emotions a speaker", lambda fold, rng: _emotions_each(fold, rng, 2)),
        ("Four clips a speaker", _four_clips_each),
        ("A new id for each emotion", _ids_by_emotion),
        ("A new id every four clips", _ids_by_fours),
        ("One speaker", _one_speaker),
    ):
        means = _over_draws(
            draw,
            lambda f: [
                f.accuracy(False),
                f.accuracy(True),
                replace(f, settings=always).accuracy(True),
            ],
        )
        rows.append([name, *map(_joined, means)])
    return {"ids": table(["Test set", *COLUMNS], rows)}


def unseen() -> dict[str, str]:
    """Happy against anxious, under models that saw only neutral, angry and sad speech."""
    rows = []
    for name in ("paper", "default", "encoder"):
        scores = [
            [
                np.mean(
                    [
                        fold.only(np.isin(fold.emotions, ["happy", "anxious"])).accuracy(False)
                        for fold in _folds(
                            replace(load_settings(name), seed=seed), column, system=1
                        )
                    ]
                )
                for seed in SEEDS
            ]
            for column in COLUMNS
        ]
        rows.append(
            [f"`{name}`", *map(_spread, np.array(scores)), *_percents([np.mean(scores).item()])]
        )
    return {"unseen": table(["System", *COLUMNS, "Mean"], rows)}


def counts() -> dict[str, str]:
    """With the number of clusters estimated and given, on every subset of the emotions."""
    rows = []
    for known in (False, True):
        for size in (1, 2, 5):
            cells = []
            for column in COLUMNS:
                subsets = [
                    fold.only(np.isin(fold.emotions, emotions))
                    for fold in _folds(DEFAULT, column)
                    for emotions in combinations(FIVE_EMOTIONS, size)
                ]
                scores = [[s.accuracy(known, k_given=g) for g in (False, True)] for s in subsets]
                cells.append(_joined(np.mean(scores, 0)))
            rows.append([f"{size}, speakers {'known' if known else 'unknown'}", *cells])
    return {"counts": table(["Emotions", *COLUMNS], rows)}


@cache
def _dataset() -> Dataset:
    """The three corpora's five emotions as one set, with each corpus's own folds."""
    parts, folds = [], []
    for title, name in CORPORA.items():
        dataset = prepare(Request(name, settings=DEFAULT))
        clips = dataset.recordings.as_corpus(name)
        parts.append(clips.take(np.flatnonzero(np.isin(clips.emotions, FIVE_EMOTIONS))))
        folds += [(title, clips.ids[s.train], clips.ids[s.test]) for s in dataset.splits]
    clips = join(parts)
    row = {name: number for number, name in enumerate(clips.ids)}
    splits = (
        Split(title, np.array([row[n] for n in train]), np.array([row[n] for n in test]))
        for title, train, test in folds
    )
    return replace(dataset, recordings=clips, splits=tuple(splits))


def _splits(column: str) -> list[Split]:
    if column in CORPORA:
        return [split for split in _dataset().splits if split.name == column]
    train, test = (
        np.flatnonzero(np.isin(_dataset().recordings.corpora, [CORPORA[c] for c in s.split(" + ")]))
        for s in column.split(" → ")
    )
    return [Split(column, train, test, train)]


@cache
def _features(speech_features: Any) -> FeatureTable:
    return extract_features(_dataset().recordings, extractor(speech_features), WORKERS)


@cache
def _vectors(settings: Settings, column: str) -> list[UtteranceSplit]:
    dataset, features, result = _dataset(), _features(settings.speech_features), []
    for split in _splits(column):
        gmm = train_ubm(dataset, split, features, settings, WORKERS)
        assert isinstance(gmm, Gmm | None)
        result.append(utterance_split(dataset, split, features, gmm, settings, WORKERS))
    return result


@cache
def _spaces(
    settings: Settings, column: str, system: int
) -> list[tuple[UtteranceSplit, EmotionSpace | Classifier]]:
    splits = _vectors(replace(settings, plda=DEFAULT.plda), column)
    return [(split, train_space(split, _dataset().systems[system], settings)) for split in splits]


def _folds(settings: Settings, column: str, system: int = 0) -> Iterator[Fold]:
    for split, space in _spaces(replace(settings, cluster=DEFAULT.cluster), column, system):
        if isinstance(space, Classifier):  # the shipped network has seen the test corpus's labels
            space = replace(space, network=network_without(CORPORA[column.split(" → ")[-1]]))
        test = np.flatnonzero(split.roles == "test")
        vectors, speakers = (
            split.items.vectors.take(test)[:],
            split.items.speakers[test].astype(str),
        )
        yield Fold(space, settings, vectors, split.items.emotions[test], speakers)


def _accuracies(settings: Settings, known: bool, columns: Sequence[str] = COLUMNS) -> Array:
    """Seeds × columns."""
    seeded = [replace(settings, seed=seed) for seed in SEEDS]
    return np.array(
        [[np.mean([f.accuracy(known) for f in _folds(s, c)]) for c in columns] for s in seeded]
    )


def _peer(vectors: Array, column: str, known: bool) -> Array:
    """The accuracy of k-means alone, and then after LDA at each shrinkage."""
    clips, scores = _dataset().recordings, []
    for split in _splits(column):
        train, test = (
            baselines.standardised(vectors[rows], clips.voices[rows] if known else None)
            for rows in (split.train, split.test)
        )
        views = [test, *baselines.discriminants(train, clips.emotions[split.train], test)]
        labels = [baselines.k_means(points, len(FIVE_EMOTIONS)) for points in views]
        scores.append([accuracy(clips.emotions[split.test], each) for each in labels])
    return np.mean(scores, 0)


def _over_draws(
    draw: Callable[[Fold, np.random.Generator], Fold], measure: Callable[[Fold], list[float]]
) -> Array:
    """Columns × measures."""
    rng = np.random.default_rng(0)
    return np.array(
        [
            np.mean([measure(draw(f, rng)) for f in _folds(DEFAULT, c) for _ in range(DRAWS)], 0)
            for c in COLUMNS
        ]
    )


def _emotions_each(fold: Fold, rng: np.random.Generator, count: int) -> Fold:
    order, rows = rng.permutation(FIVE_EMOTIONS), []
    for number, own in enumerate(positions_by_value(fold.speakers).values()):
        rows.append(own[np.isin(fold.emotions[own], np.roll(order, -count * number)[:count])])
    return fold.only(np.concatenate(rows))


def _four_clips_each(fold: Fold, rng: np.random.Generator) -> Fold:
    clips = positions_by_value(fold.speakers).values()
    return fold.only(np.concatenate([rng.permutation(own)[:4] for own in clips]))


def _ids_by_emotion(fold: Fold, _: np.random.Generator) -> Fold:
    return replace(fold, speakers=np.char.add(fold.speakers, fold.emotions.astype(str)))


def _ids_by_fours(fold: Fold, rng: np.random.Generator) -> Fold:
    numbers = np.zeros(len(fold.speakers), int)
    for own in positions_by_value(fold.speakers).values():
        numbers[own] = rng.permutation(len(own)) // 4
    return replace(fold, speakers=np.char.add(fold.speakers, np.char.mod("/%d", numbers)))


def _one_speaker(fold: Fold, rng: np.random.Generator) -> Fold:
    return fold.only(fold.speakers == rng.choice(np.unique(fold.speakers)))


def _percents(shares: Iterable[float]) -> list[str]:
    return [f"{100 * share:.1f}" for share in shares]


def _spread(shares: Array) -> str:
    spread = f" ± {100 * shares.std(ddof=1):.1f}" if np.ptp(shares) else ""
    return f"{100 * shares.mean():.1f}{spread}"


def _joined(shares: Iterable[float]) -> str:
    return " / ".join(f"{100 * share:.0f}" for share in shares)


main = command(__doc__, PAGE, systems, ablations, collections, unseen, counts)

if __name__ == "__main__":
    main()
