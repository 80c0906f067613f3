"""Scores of emotion clusters."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import Any

import numpy as np
from sklearn.metrics import adjusted_rand_score, normalized_mutual_info_score

from pmer.arrays import Array
from pmer.experiments.scoring import metrics, trials
from pmer.experiments.scoring.results import Results
from pmer.experiments.stages.cluster import Outcome, Outcomes
from pmer.experiments.stages.supervectors import Supervectors

ACCURACY, RECALL = "Matched accuracy (%)", "Matched unweighted recall (%)"
COLUMNS = (
    "split",
    "system",
    "trial",
    "id",
    "speaker",
    "emotion",
    "cluster",
    "matched",
    "confidence",
)
_MAJORITY, _MEAN_OF_PAIRS = "majority class", "mean of all pairs"
_DENDROGRAM_LEAVES = 2000


class SpeechScores:
    """Each figure is the mean over the splits."""

    def __init__(self, vectors: Supervectors, clusters: Outcomes) -> None:
        self.vectors = vectors
        self.outcomes: dict[tuple[str, str], list[Outcome]] = defaultdict(list)
        for outcome in clusters.outcomes:
            self.outcomes[outcome.system, outcome.trial].append(outcome)
        self.systems = list(dict.fromkeys(system for system, _ in self.outcomes))

    def add_to(self, results: Results) -> None:
        for system in self.systems:
            for name, members in self._measures(system).items():
                title = trials.PAIRS_TABLE if name.startswith(trials.PAIR) else ACCURACY
                value, resamples = self._mean(metrics.accuracy, members), self._resampled(members)
                chance = 100 * self._mean(metrics.chance_levels, members)
                row = name.removeprefix(trials.PAIR)
                results.put(title, row, system, 100 * value, resamples, chance=chance[0])
                if title == ACCURACY:
                    recall = 100 * self._mean(metrics.unweighted_recall, members)
                    results.put(RECALL, name, system, recall, chance=chance[1])
            whole = [self.outcomes[system, trials.ALL]]
            results.put("Agreement", "ARI", system, self._mean(adjusted_rand_score, whole))
            results.put("Agreement", "NMI", system, self._mean(normalized_mutual_info_score, whole))
        for system in self.systems:
            for name, members in self._measures(system).items():
                if name in results.tables[ACCURACY]:
                    level = self._mean(lambda truth, _: metrics.majority_level(truth), members)
                    results.put(ACCURACY, name, _MAJORITY, 100 * level)
        for key, row in (
            ("accuracy", trials.ALL),
            ("accuracy_speakers_known", trials.SPEAKERS_KNOWN),
        ):
            if entry := results.tables[ACCURACY].get(row, {}).get(self.systems[0]):
                results.headline[key] = results.headline[f"matched_{key}"] = entry["value"]
        results.notes.append(
            "Matched figures name each cluster by its best one-to-one match with the true labels. "
            "They are not a classifier's: chance is what these clusters score on shuffled labels."
        )
        results.figures |= self._figures()
        if drawn := self.outcomes[self.systems[0], trials.ALL][0].resamples:
            results.notes.append(
                f"Their intervals are 95%, from clustering {len(drawn.which)} resamples "
                "of the test speakers afresh."
            )

    def rows(self) -> Iterator[tuple[Any, ...]]:
        for (system, trial), outcomes in self.outcomes.items():
            for outcome in outcomes if trial in (trials.ALL, trials.SPEAKERS_KNOWN) else ():
                split, rows = self.vectors.utterances[outcome.split], outcome.rows
                assert outcome.confidence is not None
                matched = metrics.matched_classes(split.items.emotions[rows], outcome.labels)
                columns = (
                    split.items.ids[rows],
                    split.items.speakers[rows],
                    split.items.emotions[rows],
                    outcome.labels,
                )
                for row in zip(*columns, matched, outcome.confidence, strict=True):
                    yield split.name, system, trial, *row

    def _measures(self, system: str) -> dict[str, list[list[Outcome]]]:
        """The trials that each row of the tables averages."""
        own = {trial: found for (name, trial), found in self.outcomes.items() if name == system}
        pairs = {trial: found for trial, found in own.items() if trial.startswith(trials.PAIR)}
        measures = {trial: [found] for trial, found in own.items()}
        if pairs:
            measures[_MEAN_OF_PAIRS] = list(pairs.values())
        seen = next((each.emotions for each in self.vectors.systems if each.name == system), ())
        for trial, found in pairs.items():
            if seen and not set(seen) & set(self._truth(found[0], found[0].rows)):
                measures[f"unseen emotions ({trial.removeprefix(trials.PAIR)})"] = [found]
        return measures

    def _truth(self, outcome: Outcome, rows: Array) -> Array:
        emotions = self.vectors.utterances[outcome.split].items.emotions[rows].astype(str)
        return (
            np.where(emotions == "neutral", "neutral", "other")
            if outcome.trial == trials.NEUTRAL_OR_NOT
            else emotions
        )

    def _mean(self, metric: Callable[[Array, Array], Any], members: list[list[Outcome]]) -> Any:
        values = [[metric(self._truth(o, o.rows), o.labels) for o in trial] for trial in members]
        return np.mean([np.mean(trial, axis=0) for trial in values], axis=0)

    def _resampled(self, members: list[list[Outcome]]) -> Array | None:
        values = []
        for outcome in (each for trial in members for each in trial):
            if not (drawn := outcome.resamples):
                return None
            truth = self._truth(outcome, drawn.rows)
            scores = [
                metrics.accuracy(truth[a:b], drawn.labels[a:b]) for a, b in pairwise(drawn.offsets)
            ]
            # A resample has fewer distinct voices, which makes it easier: take that bias out.
            spread = np.array(scores)[drawn.which]
            whole = metrics.accuracy(self._truth(outcome, outcome.rows), outcome.labels)
            values.append(spread - spread.mean() + whole)
        return 100 * np.clip(np.mean(values, axis=0), 0, 1)

    def _figures(self) -> dict[str, Any]:
        outcomes = self.outcomes[self.systems[0], trials.ALL]
        truths = [self._truth(outcome, outcome.rows) for outcome in outcomes]
        matches = [
            metrics.matched_classes(t, o.labels) for t, o in zip(truths, outcomes, strict=True)
        ]
        truth, matched = np.concatenate(truths), np.concatenate(matches)
        emotions = trials.in_usual_order(truth)
        counts = [[np.sum((truth == a) & (matched == b)) for b in emotions] for a in emotions]
        confidence = np.concatenate([o.confidence for o in outcomes if o.confidence is not None])
        fifths = [
            rows for rows in np.array_split(np.argsort(confidence, kind="stable"), 5) if len(rows)
        ]
        figures = {
            "confusion": {"emotions": emotions, "counts": counts},
            "confidence": {
                "confidence": [confidence[rows].mean() for rows in fifths],
                "accuracy": [np.mean(truth[rows] == matched[rows]) for rows in fifths],
            },
        }
        if 1 < len(truths[0]) <= _DENDROGRAM_LEAVES:
            leaves = [emotions.index(name) for name in truths[0]]
            name = self.vectors.utterances[outcomes[0].split].name
            figures["dendrogram"] = {
                "split": name,
                "tree": outcomes[0].tree,
                "emotions": emotions,
                "leaves": leaves,
            }
        return figures
