"""The result of clustering, and its table."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pmer.arrays import Array, positions_by_value, texts
from pmer.data.sources import Pathlike
from pmer.io.outputs import OutputKind, table_signature
from pmer.speech.clustering import Clustering
from pmer.speech.results import Exportable

COLUMNS = (
    *("id", "cluster", "confidence", "typical", "emotion_hint"),
    *("start", "end", "speaker", "path", "error", "voice"),
)
TABLE = OutputKind("a table of clusters", table_signature(COLUMNS, COLUMNS[:-1]))
TYPICAL = 3  # clips named for each cluster


@dataclass(frozen=True)
class Clusters(Exportable):
    found: Clustering  # of the clips without an error

    @cached_property
    def labels(self) -> Array:
        """From 0, the largest cluster first; −1 for a skipped clip."""
        return self.spread(self.found.labels, -1)

    @cached_property
    def confidence(self) -> Array:  # type: ignore[override]
        return self.spread(self.found.confidence, np.nan)

    @property
    def hints(self) -> list[str]:
        """Each cluster's label, or else the training emotion nearest to it."""
        return [str(hint) for hint in self.found.hints]

    @cached_property
    def typical(self) -> list[Array]:
        """For each cluster, the rows of its most typical clips, the best first."""
        members = positions_by_value(self.found.labels).values()
        ranked = (own[np.argsort(-self.found.typicality[own], kind="stable")] for own in members)
        return [self.rows[own[:TYPICAL]] for own in ranked]

    def save(self, path: Pathlike, *, force: bool = False) -> None:
        """As CSV."""
        ranks = {row: rank for rows in self.typical for rank, row in enumerate(rows.tolist(), 1)}
        hints, confidence = self.hints, self.confidence.tolist()
        found = (
            (label, confidence[row], ranks.get(row), hints[label]) if label >= 0 else (None,) * 4
            for row, label in enumerate(self.labels.tolist())
        )
        rows = zip(self.ids, found, self.places(), self.voices, strict=True)
        lines = ((name, *own, *place, voice) for name, own, place, voice in rows)
        TABLE.write_table(path, COLUMNS, lines, force)

    def _captions(self, one_word: bool) -> Array:
        captions = texts(
            f"cluster{number}" if one_word else f"cluster {number}{hint and f' ({hint}?)'}"
            for number, hint in enumerate(self.hints)
        )
        return self.spread(captions[self.found.labels], "")
