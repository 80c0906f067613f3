"""The result of clustering, and the files that it is saved as."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from os.path import commonpath
from pathlib import Path
from typing import Any

import numpy as np

from pmer.arrays import Array, positions_by_value
from pmer.data.folders import ids_of
from pmer.data.recordings import Recordings
from pmer.data.sources import Pathlike
from pmer.errors import PmerError, causes_by_id
from pmer.io import outputs
from pmer.io.atomic import write_text
from pmer.io.tables import write_table
from pmer.speech.clustering import Clustering

COLUMNS = (
    "id",
    "cluster",
    "confidence",
    "typical",
    "emotion_hint",
    "start",
    "end",
    "speaker",
    "path",
    "error",
)
TYPICAL = 3  # clips named for each cluster


@dataclass(frozen=True)
class Clusters:
    """One entry a clip, sorted by id. A skipped clip has the label −1 and an error."""

    clips: Recordings
    seconds: Array
    errors: Array
    found: Clustering  # of the clips without an error

    @property
    def ids(self) -> Array:
        return self.clips.ids

    @cached_property
    def rows(self) -> Array:
        """Where the clustered clips stand among all."""
        return np.flatnonzero(self.errors == "")

    @cached_property
    def labels(self) -> Array:
        """From 0, the largest cluster first."""
        return self._spread(self.found.labels, -1)

    @cached_property
    def confidence(self) -> Array:
        return self._spread(self.found.confidence, np.nan)

    @property
    def hints(self) -> list[str]:
        """The training emotion nearest each cluster: a hint, not a label."""
        return [str(hint) for hint in self.found.hints]

    @cached_property
    def typical(self) -> list[Array]:
        """For each cluster, the rows of its most typical clips, the best first."""
        members = positions_by_value(self.found.labels).values()
        ranked = (own[np.argsort(-self.found.typicality[own], kind="stable")] for own in members)
        return [self.rows[own[:TYPICAL]] for own in ranked]

    @property
    def skipped(self) -> dict[str, str]:
        return causes_by_id(self.ids, self.errors)

    @cached_property
    def spans(self) -> Array:
        """Start and end in seconds; NaN where there is no audio."""
        starts = np.where(self.seconds > 0, np.nan_to_num(self.clips.starts), self.clips.starts)
        return np.column_stack(
            [starts, np.where(self.seconds > 0, starts + self.seconds, self.clips.ends)]
        )

    def save(self, path: Pathlike, *, force: bool = False) -> None:
        """As CSV."""
        write_table(outputs.CLUSTERS.check(path, force), COLUMNS, self._lines())

    def save_rttm(self, path: Pathlike, *, force: bool = False) -> None:
        lines = [
            f"SPEAKER {'_'.join(name.split())} 1 {start:.3f} {end - start:.3f} <NA> <NA> "
            f"cluster{self.labels[row]} {self.confidence[row]:.3f} <NA>\n"
            for name, rows in self._by_recording().items()
            for row, (start, end) in zip(rows, self.spans[rows], strict=True)
        ]
        write_text(outputs.RTTM.check(path, force), "".join(lines))

    def save_audacity(self, folder: Pathlike, *, force: bool = False) -> None:
        """One label track for each recording, as NAME.labels.txt."""
        hints = [re.sub(r"\s", " ", f" ({hint}?)") if hint else "" for hint in self.hints]
        tracks = {
            outputs.AUDACITY.check(Path(folder, f"{name}.labels.txt"), force): "".join(
                f"{start:.3f}\t{end:.3f}\tcluster {label}{hints[label]}\n"
                for label, (start, end) in zip(self.labels[rows], self.spans[rows], strict=True)
            )
            for name, rows in self._by_recording().items()
        }
        for path, text in tracks.items():
            write_text(path, text)

    def _spread(self, values: Array, fill: float) -> Array:
        everything = np.full(len(self.ids), fill)
        everything[self.rows] = values
        return everything

    def _lines(self) -> Iterator[tuple[Any, ...]]:
        ranks = {row: rank for rows in self.typical for rank, row in enumerate(rows.tolist(), 1)}
        hints, clips = self.hints, self.clips
        numbers = zip(
            self.labels.tolist(),
            self.confidence.tolist(),
            self.spans.round(3).tolist(),
            strict=True,
        )
        for row, (label, confidence, span) in enumerate(numbers):
            found = (label, confidence, ranks.get(row), hints[label]) if label >= 0 else (None,) * 4
            path = clips.paths[row] if isinstance(clips.paths[row], str) else ""
            yield clips.ids[row], *found, *span, clips.speakers[row], path, self.errors[row]

    def _by_recording(self) -> dict[str, Array]:
        """Each audio file's clustered rows, in order of time."""
        paths = self.clips.paths[self.rows]
        if not all(isinstance(path, str) and path for path in paths):
            raise PmerError("RTTM and Audacity labels need recordings that are audio files")
        files = positions_by_value(paths)
        root = commonpath([Path(path).parent for path in files])
        names = ids_of([str(Path(path).relative_to(root)) for path in files])
        in_time = (
            self.rows[own][np.argsort(self.spans[self.rows[own], 0])] for own in files.values()
        )
        return dict(zip(names, in_time, strict=True))
