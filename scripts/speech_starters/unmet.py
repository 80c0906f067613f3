"""The protocol of unmet speech: python -m scripts.speech_starters.unmet

For each corpus, the classifiers and the inference network are fitted without it, as the starters'
are. Its clips then come with no names, speakers, labels or number of clusters.
"""

import os
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.metrics import roc_auc_score

from pmer import Sound, speech
from pmer.arrays import Array
from pmer.experiments.scoring.metrics import accuracy, chance_levels
from pmer.parallel import Workers
from pmer.speech.clustering import Request, cluster
from pmer.speech.joint.classifier import Classifier
from pmer.speech.joint.inference import JointInference
from pmer.speech.settings import ClusterSettings
from scripts.listening.conversations import talks
from scripts.listening.joining import RATE
from scripts.speech_starters import corpora
from scripts.speech_starters.left_out import network_without
from scripts.tables import command, table

PAGE = Path(__file__).parents[2] / "docs" / "results-unmet-speech.md"
TITLES = {
    "emodb": "EMO-DB",
    "ravdess": "RAVDESS",
    "nemo": "nEMO",
    "aesdd": "AESDD",
    "urdu": "URDU",
    "librispeech": "LibriSpeech",
    "ami": "AMI",
}
ACTED = list(TITLES)[:4]
DRAWS = 5
SETTINGS = ClusterSettings()
Figures = dict[str, list[Any]]


class Unmet:
    """A corpus, and a starter as it would be without it."""

    def __init__(self, starter: str, name: str) -> None:
        own = corpora.classifier(starter, frozenset([name]))
        self.model: Classifier = replace(own, network=network_without(name))
        pool = (
            corpora.whole_audiobooks(starter)
            if name == "librispeech"
            else corpora.pool(starter, name)
        )
        self.vectors, classes, self.speakers = pool.vectors, pool.classes, pool.speakers
        self.truth, self.rows = own.classes[classes], np.arange(len(classes))
        self.rng = np.random.default_rng(0)

    def named(self, rows: Array, condition: Array | int = 0, k: int | None = None) -> Array:
        """Matched accuracy, accuracy and unweighted recall by name, and mean confidence."""
        found = cluster(self.model, self.vectors[condition, rows], None, SETTINGS, Request(k))
        truth, names = self.truth[rows], found.hints[found.labels]
        scores = accuracy(truth, found.labels), np.mean(names == truth), _recall(truth, names)
        return np.array([*scores, found.confidence.mean()])

    def subsets(self, size: int) -> Iterator[Array]:
        for emotions in combinations(np.unique(self.truth), size):
            yield np.flatnonzero(np.isin(self.truth, emotions))

    def mostly_neutral(self) -> Array:
        neutral = np.flatnonzero(self.truth == "neutral")
        others = self.rng.permutation(np.flatnonzero(self.truth != "neutral"))
        return np.concatenate([neutral, others[: len(neutral) // 4]])


def plain() -> dict[str, str]:
    def figures(starter: str, name: str) -> Figures:
        corpus = Unmet(starter, name)
        matched, named, recall, confidence = corpus.named(corpus.rows)
        found = cluster(corpus.model, corpus.vectors[0], None, SETTINGS).labels
        alone = corpus.model.classes[corpus.model.project(corpus.vectors[0]).argmax(axis=1)]
        singly = [cluster(corpus.model, each[None], None, SETTINGS) for each in corpus.vectors[0]]
        names = np.concatenate([each.hints for each in singly])
        return {
            "Matched accuracy": [matched],
            "Its chance level": [chance_levels(corpus.truth, found)[0]],
            "Right name": [named],
            "Unweighted recall, by name": [recall],
            "Mean confidence": [confidence],
            "Matched accuracy with `-k`": [corpus.named(corpus.rows, k=len(set(corpus.truth)))[0]],
            "Each clip alone: recall, confidence": [
                _recall(corpus.truth, names),
                np.mean([each.confidence for each in singly]),
            ],
            "The plain classifier's recall": [_recall(corpus.truth, alone)],
        }

    return {each: _table(each, list(TITLES)[:5], figures) for each in corpora.CONFIGS}


def conditions() -> dict[str, str]:
    def figures(starter: str, name: str) -> Figures:
        corpus = Unmet(starter, name)
        rows, rng, speakers = corpus.rows, corpus.rng, corpus.speakers
        half = rng.permutation(len(rows)) % 2

        def mean(sets: Iterator[Array], *measures: int) -> list[float]:
            return np.mean([*map(corpus.named, sets)], axis=0)[[*measures]].tolist()

        def against_k(size: int) -> list[float]:
            given = np.mean([corpus.named(own, k=size)[0] for own in corpus.subsets(size)])
            return [*mean(corpus.subsets(size), 0, 3), given]

        found: Figures = {}
        if len(neutral := np.flatnonzero(corpus.truth == "neutral")):
            found["Neutral alone: called neutral, confidence"] = mean(iter([neutral]), 1, 3)
        if name not in ACTED:
            return found
        if len(neutral):
            sets = (corpus.mostly_neutral() for _ in range(DRAWS))
            found["80% neutral: right name, confidence, recall"] = mean(sets, 1, 3, 2)
        few, each = (rng.permutation(rows)[:30] for _ in range(2 * DRAWS)), np.unique(speakers)
        found |= {
            "One emotion: matched, confidence, with `-k`": against_k(1),
            "Two emotions: matched, confidence, with `-k`": against_k(2),
            "30 clips: matched, confidence": mean(few, 0, 3),
            "One speaker: matched, confidence": mean((rows[speakers == s] for s in each), 0, 3),
        }
        for number, title in enumerate(("Telephone", "Noise"), 1):
            for part, chosen in (("all", number), ("half", number * half)):
                scores = corpus.named(rows, chosen)[[0, 3]].tolist()
                found[f"{title}, {part}: matched, confidence"] = scores
        return found

    return {f"{each} conditions": _table(each, list(TITLES), figures) for each in corpora.CONFIGS}


def labels() -> dict[str, str]:
    def figures(starter: str, name: str) -> Figures:
        corpus = Unmet(starter, name)

        def right(inference: JointInference, rows: Array, words: Array) -> float:
            found = inference.posterior({row: words[row] for row in rows.tolist()})
            return np.mean(np.delete(np.array(found.names)[found.beliefs.argmax(1)] == words, rows))

        def among(rows: Array) -> JointInference:
            return JointInference(corpus.model, corpus.vectors[0, rows], None, SETTINGS)

        def random(count: int, words: Array) -> list[float]:
            draws = (corpus.rng.permutation(corpus.rows)[:count] for _ in range(DRAWS))
            return [float(np.mean([right(whole, rows, words) for rows in draws]))]

        def suggested(words: Array) -> float:
            """The choice is not random, so each draw leaves a tenth of the clips out."""
            rows = corpus.rng.permutation(corpus.rows)[len(corpus.rows) // 10 :]
            own = among(rows)
            return right(own, own.next_to_label({}, 25, np.ones(len(rows), bool)), words[rows])

        whole, truth = among(corpus.rows), corpus.truth
        found: Figures = {f"{count} labels": random(count, truth) for count in (0, 10, 25, 50)}
        found["25 suggested labels"] = [np.mean([suggested(truth) for _ in range(DRAWS)])]
        new = np.char.add("my ", truth.astype(str))
        return found | {
            "25 labels, all new words": random(25, new),
            "25 suggested, all new words": [np.mean([suggested(new) for _ in range(DRAWS)])],
        }

    return {"labels": _table("general", list(TITLES)[:5], figures)}


def conversations() -> dict[str, str]:
    def figures(starter: str, name: str) -> Figures:
        shipped = speech.load(starter)
        assert isinstance(shipped, speech.SpeechModel)
        model = replace(shipped, space=Unmet(starter, name).model)
        turns: list[tuple[str, str, float]] = []
        for talk in talks("nemo_whole" if name == "nemo" else name):
            found = speech.predict({"talk": Sound(talk.samples, RATE)}, model)
            shared = talk.overlaps(found.spans[found.rows])
            rows, heard = found.rows[shared.argmax(axis=1)], shared.any(axis=1)
            neutral = found.probabilities[rows, found.names.index("neutral")]
            names = np.where(heard, found.emotions[rows], "")
            turns += zip(talk.turns.emotions, names, np.where(heard, 1 - neutral, 0), strict=True)
        truth, names, strength = map(np.array, zip(*turns, strict=True))
        calm, known = truth == "neutral", np.isin(truth, model.space.classes)
        return {
            "Neutral turns called neutral": [np.mean(names[calm] == "neutral")],
            "Emotional turns rightly named": [np.mean((names == truth)[known & ~calm])],
            "AUC for not neutral": [roc_auc_score(~calm[known], strength[known])],
        }

    return {"conversations": _table("general", ACTED[:3], figures)}


def shipped() -> dict[str, str]:
    """The starters themselves, on audio that played no part in them or in their design."""
    root, rows = Path(os.environ["PMER_DATA"]), []
    for starter in corpora.CONFIGS:
        words = speech.predict(root / "turev", starter)
        folders = (name.split("/")[0].lower() for name in words.ids[words.rows])
        truth = np.array([folder.replace("calm", "neutral") for folder in folders])
        names = words.emotions[words.rows]
        confidence = words.confidence[words.rows].mean()
        scores = accuracy(truth, np.unique_inverse(names)[1]), _recall(truth, names), confidence
        rows.append([f"`{starter}`", *(f"{100 * each:.0f}" for each in scores), str(len(truth))])
    header = ["TurEV-DB", "Matched accuracy", "Recall, by name", "Confidence", "Clips judged"]
    return {"shipped": table(header, rows)}


def _table(starter: str, names: list[str], figures: Callable[[str, str], Figures]) -> str:
    list(Workers().map(network_without, names))
    cells: dict[str, list[str]] = defaultdict(lambda: ["–"] * len(names))
    for column, name in enumerate(names):
        for title, values in figures(starter, name).items():
            cells[title][column] = " / ".join(f"{100 * value:.0f}" for value in values)
    header = [f"`{starter}`", *(TITLES[name] for name in names)]
    return table(header, ([title, *row] for title, row in cells.items()))


def _recall(truth: Array, names: Array) -> float:
    return float(np.mean([np.mean(names[truth == each] == each) for each in np.unique(truth)]))


main = command(__doc__, PAGE, plain, conditions, labels, conversations, shipped)

if __name__ == "__main__":
    main()
