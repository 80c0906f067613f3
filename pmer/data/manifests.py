"""Tables that list recordings by path, or give them as ready vectors."""

import logging
import math
import os
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from unicodedata import normalize

from pmer.data.feature_table import Clip, collect, imported_clip
from pmer.data.folders import ids_of
from pmer.data.labels import check_one_spelling, one_spelling
from pmer.data.recordings import LABELS, Recordings
from pmer.errors import PmerError, Problems
from pmer.io.audio import MIXED
from pmer.io.tables import Table, clean, spelling_key

# Labels must never be taken for features, even when they are numbers.
_NOT_FEATURES = {
    "id",
    "song",
    "start",
    "end",
    "listener",
    "valence",
    "arousal",
    "fold",
    "sex",
    *LABELS,
}
PLACE = ("path", "start", "end", "duration", "channel")
_FOOTERS = {"total", "totals", "sum", "mean", "average", "grand total"}
_ROW_NUMBERS = re.compile(r"|unnamed:_\d+")


def read_manifest(path: Path, problems: Problems | None = None) -> Recordings:
    table = Table(path, ["path|id"], problems, [*PLACE, *LABELS])
    recordings = _read_paths(table) if "path" in table.columns else _read_vectors(table)
    if not len(recordings):
        raise PmerError(f"{path} has no usable rows")
    return recordings


class _Labels:
    """The id and label columns, gathered row by row."""

    def __init__(self, table: Table) -> None:
        self.table = table
        self.id_column = next((name for name in ("id", "song") if name in table.columns), None)
        self._columns: dict[str, list[str]] = {name: [] for name in LABELS if name in table.columns}
        self._lines: dict[str, int] = {}

    def add(self, record: dict[str, str]) -> str:
        """Returns the row's id, if the table has ids."""
        name = record[self.id_column] if self.id_column else ""
        if self.id_column and not name:
            raise PmerError(f"{self.table.where}: {self.id_column} is empty")
        if name and (line := self._lines.setdefault(name, self.table.line)) != self.table.line:
            raise PmerError(f"{self.table.where}: the id {name} is also on line {line}")
        for column, values in self._columns.items():
            values.append(record[column])
        return name

    def columns(self) -> dict[str, Any]:
        check_one_spelling(self._columns.get("speaker", []), "speaker", self.table.path)
        plural = {"corpus": "corpora"}
        return {
            plural.get(name, f"{name}s"): values if name == "speaker" else one_spelling(values)
            for name, values in self._columns.items()
        }


def _read_paths(table: Table) -> Recordings:
    table.report()
    labels, folder = _Labels(table), os.path.normpath(table.path.absolute().parent)
    ids, paths, spans, channels = [], [], [], []
    lines: dict[tuple[str, str], int] = {}
    for record in table.records():
        with table.problems.collect():
            path, start, end, channel = place_of(table, record)
            line = lines.setdefault((path, f"{start} {end} {channel}"), table.line)
            if line != table.line and not labels.id_column:
                raise PmerError(f"{table.where}: {record['path']} is also on line {line}")
            ids.append(labels.add(record))
            paths.append(path)
            spans.append((start, end))
            channels.append(channel)
    if not labels.id_column:
        ids = _numbered(ids_of([path.removeprefix(f"{folder}/") for path in paths]), spans)
    starts, ends = [span[0] for span in spans], [span[1] for span in spans]
    return Recordings.of(
        ids, paths=paths, starts=starts, ends=ends, channels=channels, **labels.columns()
    )


def place_of(table: Table, record: dict[str, str]) -> tuple[str, float, float, int]:
    """A row's absolute path, start, end and channel, from the columns in PLACE."""
    path = _full_path(record["path"], os.path.normpath(table.path.absolute().parent), table)
    start, end, duration = (table.seconds(record.get(name, ""), name) for name in PLACE[1:4])
    if math.isnan(end):
        end = round(start + duration, 9)
    if end <= (0 if math.isnan(start) else start):
        raise PmerError(f"{table.where}: end, {end:g} s, is not after start")
    channel = record.get("channel")
    return path, start, end, int(table.number(channel, "channel")) if channel else MIXED


def _full_path(text: str, folder: str, table: Table) -> str:
    if not text:
        raise PmerError(f"{table.where}: path is empty")
    # A table may come from Windows, and macOS stores accents apart from their letters.
    path = Path(folder, os.path.expanduser(text))  # noqa: PTH111 (Path's raises for "~name")
    if not os.path.exists(path):  # noqa: PTH110 (Path's raises for a name that is too long)
        others = (Path(folder, each) for each in (text.replace("\\", "/"), normalize("NFD", text)))
        path = next(filter(os.path.exists, others), path)
    return os.path.normpath(path)


def _numbered(ids: list[str], spans: list[tuple[float, float]]) -> list[str]:
    """Several spans of one file become id#1, id#2, … in order of time."""
    rows = defaultdict(list)
    for row, name in enumerate(ids):
        rows[name].append(row)
    for name, shared in rows.items():
        if len(shared) > 1:
            in_time = sorted(
                shared, key=lambda row: [0 if math.isnan(t) else t for t in spans[row]]
            )
            for number, row in enumerate(in_time, 1):
                ids[row] = f"{name}#{number}"
    return ids


def _read_vectors(table: Table) -> Recordings:
    labels, places = _Labels(table), list(enumerate(table.columns))
    candidates = [
        n for n in table.columns if n not in _NOT_FEATURES and not _ROW_NUMBERS.fullmatch(n)
    ]
    features = set(candidates) - table.columns_without_numbers()
    numeric = [place for place, name in places if name in features]
    if ignored := [name for name in candidates if name not in features]:
        log = logging.getLogger("pmer")
        log.warning(f"{table.path}: not features, as they hold no numbers: {', '.join(ignored)}")
    if not numeric:
        hint = "; these are ratings, where recordings are expected" * ("valence" in table.columns)
        raise PmerError(f"{table.path} has no column path, and no features in numbers{hint}")
    names = [table.columns[place] for place in numeric]
    labelled = [(place, name) for place, name in places if name in _NOT_FEATURES]

    def clips() -> Iterator[tuple[str, Clip]]:
        for row in table.cells():
            with table.problems.collect():
                vector = table.numbers([row[place] for place in numeric], names)
                yield labels.add({n: clean(row[p]) for p, n in labelled}), imported_clip(vector)

    imported = collect(clips(), "vectors", names)
    if len(imported.ids) and spelling_key(imported.ids[-1]).rstrip(":") in _FOOTERS:
        raise PmerError(
            f"{table.path}: the last row, {imported.ids[-1]}, looks like a summary of the others: "
            "delete it, or move it up if it is a real one"
        )
    return Recordings.of(imported.ids, imported, **labels.columns())
