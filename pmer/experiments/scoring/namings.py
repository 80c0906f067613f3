"""Supervised scores: is each clip's predicted emotion its true one? Nothing is matched."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from pmer.arrays import Array
from pmer.experiments.scoring import trials
from pmer.experiments.scoring.metrics import named_scores
from pmer.experiments.scoring.results import Results, draws
from pmer.experiments.stages.cluster import Naming
from pmer.experiments.stages.supervectors import Supervectors

TITLES = "Supervised unweighted recall (%)", "Supervised macro F1 (%)", "Supervised accuracy (%)"
_PLACE = "split", "system", "condition"
COLUMNS = *_PLACE, "id", "speaker", "emotion", "predicted", "confidence"
SPEAKER_COLUMNS = *_PLACE, "speaker", "clips", "unweighted_recall", "macro_f1", "accuracy"


class NamingScores:
    """Each figure pools the test clips of all splits."""

    def __init__(self, vectors: Supervectors, namings: tuple[Naming, ...]) -> None:
        self.splits, self.namings = vectors.utterances, namings
        self.names = np.unique(np.concatenate([split.items.emotions for split in self.splits]))

    def add_to(self, results: Results) -> None:
        for place in dict.fromkeys((each.condition, each.system) for each in self.namings):
            own = (each for each in self.namings if (each.condition, each.system) == place)
            counts = np.array([table for each in own for _, table in self._by_speaker(each)])
            total = counts.sum(axis=0)
            # The mean table over all shuffles; these scores are linear in its diagonal.
            shuffled = np.outer(total.sum(axis=1), total.sum(axis=0)) / total.sum()
            resampled = np.tensordot(draws(len(counts)), counts, 1)
            scores = (100 * named_scores(each).T for each in (total, shuffled, resampled))
            for title, value, chance, resamples in zip(TITLES, *scores, strict=True):
                spread = resamples if len(counts) > 1 else None
                results.put(title, *place, value, spread, chance=chance)
        recall = results.tables[TITLES[0]][trials.WITH_SET][self.namings[0].system]
        results.headline["supervised_unweighted_recall"] = recall["value"]
        results.notes.append(
            "Supervised figures score the predicted names as they are, pooled over the splits; "
            "their intervals resample the speakers' predictions."
        )

    def rows(self) -> Iterator[tuple[Any, ...]]:
        for each in self.namings:
            items = self.splits[each.split].items.take(each.rows)
            columns = items.ids, items.speakers, items.emotions, each.emotions, each.confidence
            for row in zip(*columns, strict=True):
                yield *self._place(each), *row

    def speaker_rows(self) -> Iterator[tuple[Any, ...]]:
        for each in self.namings:
            for speaker, counts in sorted(self._by_speaker(each), key=lambda pair: pair[0]):
                yield *self._place(each), speaker, counts.sum(), *100 * named_scores(counts)

    def _place(self, naming: Naming) -> tuple[str, str, str]:
        return self.splits[naming.split].name, naming.system, naming.condition

    def _by_speaker(self, naming: Naming) -> Iterator[tuple[str, Array]]:
        """Each speaker's counts of true × predicted names."""
        split = self.splits[naming.split]
        items = split.items.take(naming.rows)
        pairs = np.searchsorted(self.names, np.stack([items.emotions, naming.emotions]))
        for places in split.by_speaker(naming.rows):
            counts = np.zeros((len(self.names),) * 2, int)
            np.add.at(counts, tuple(pairs[:, places]), 1)
            yield items.speakers[places[0]], counts
