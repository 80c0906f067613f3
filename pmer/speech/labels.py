"""A user's labels, matched to clips."""

import logging
import os
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from pmer.data.folders import without_extension
from pmer.data.labels import as_text, one_spelling
from pmer.data.manifests import PLACE, place_of
from pmer.data.recordings import Recordings
from pmer.data.sources import Pathlike
from pmer.errors import PmerError
from pmer.io.audio import MIXED
from pmer.io.tables import Table, clean
from pmer.speech.results import Clips

# A table with `emotion`, and `id` or a path with a span; or words by id.
LabelSource = Pathlike | Mapping[str, str]


class ClipIndex:
    def __init__(self, heard: Clips) -> None:
        self._heard, self._by_id, self._by_file = heard, defaultdict(list), defaultdict(list)
        for row, (name, path) in enumerate(zip(heard.ids, heard.clips.paths, strict=True)):
            # The id of a long recording stands for all its turns.
            recording, mark, number = clean(name).rpartition("#")
            self._by_id[clean(name)].append(row)
            if mark and number.isdecimal():
                self._by_id[recording].append(row)
            if isinstance(path, str) and path:
                self._by_file[_file_key(path)].append(row)

    def named(self, name: str) -> list[int]:
        loose = clean(name).replace("\\", "/").removeprefix("./")
        return self._by_id.get(loose) or self._by_id.get(without_extension(loose), [])

    def has_file(self, path: str) -> bool:
        return _file_key(path) in self._by_file

    def find(self, table: Table, record: dict[str, str]) -> list[int]:
        """By file and span, since other settings cut a recording elsewhere; else by id."""
        if not record.get("path"):
            return self.named(record.get("id", ""))
        path, start, end, channel = place_of(table, record)
        rows = self._by_file.get(_file_key(path))
        if rows is None:  # the recordings may have moved
            name = record.get("id", "").partition("#")[0] or record["path"]
            rows = [] if os.path.exists(path) else self.named(name)  # noqa: PTH110
        channels, spans = self._heard.clips.channels[rows], self._heard.spans[rows]
        start, end = np.nan_to_num(start), np.nan_to_num(end, nan=np.inf)
        overlaps = np.fmin(spans[:, 1], end) - np.fmax(spans[:, 0], start)
        shorter = np.fmin(spans[:, 1] - spans[:, 0], end - start)
        same = (channels == channel) | (channels == MIXED) | (channel == MIXED)
        found = np.array(rows, int)[same & (overlaps >= shorter / 2)].tolist()
        # Where two people speak at once, the id tells whose turn is meant.
        return [row for row in found if self._heard.ids[row] == record.get("id")] or found


def _file_key(path: str) -> bytes:
    """As a table spells a name that is not UTF-8."""
    return os.path.realpath(path).encode(errors="backslashreplace")


def label_table(path: Pathlike) -> Table:
    table = Table(Path(path), ["emotion", "id|path"], optional=PLACE)
    if "confidence" in table.header and any(name.startswith("p_") for name in table.header):
        raise PmerError(f"{path} holds predictions, not labels: name another file")
    return table


def labels_of(
    heard: Clips, recordings: Recordings, source: LabelSource | None, strict: bool = False
) -> dict[int, str]:
    """Words by row, from `source` and from a partly filled column of the recordings.

    A clip's last label counts. Unless `strict`, labels of other audio files are passed over.
    """
    labels: dict[int, str] = {}
    if not all(recordings.emotions):  # a full column is a corpus's truth, not to be peeked at
        labels = {row: word for row, word in enumerate(heard.clips.emotions) if word}
    if isinstance(source, Mapping):
        index = ClipIndex(heard)
        for name, word in source.items():
            if not (rows := index.named(str(name))):
                raise PmerError(f"a label is given for {name}, which is no clip's id")
            if word := clean(as_text(word)):
                labels |= dict.fromkeys(rows, word)
    elif source is not None:
        labels |= _read(label_table(source), ClipIndex(heard), strict)
    return dict(zip(labels, one_spelling(list(labels.values())), strict=True))


def _read(table: Table, index: ClipIndex, strict: bool) -> dict[int, str]:
    table.report()
    labels: dict[int, str] = {}
    elsewhere = 0
    for record in filter(lambda record: record["emotion"], table.records()):
        with table.problems.collect():
            labels |= dict.fromkeys(rows := index.find(table, record), record["emotion"])
            if not rows:
                path = record.get("path") and place_of(table, record)[0]
                if strict or not path or index.has_file(path) or not Path(path).exists():
                    name = record.get("id") or record.get("path")
                    if path and index.has_file(path):
                        raise PmerError(f"{table.where}: {name} has no clip at that time")
                    raise PmerError(f"{table.where}: {name} is no clip of these recordings")
                elsewhere += 1
    if elsewhere:
        if not labels:
            raise PmerError(
                f"all labels in {table.path} are of other recordings: "
                "`pmer speech adapt` makes a model that carries them over"
            )
        logging.getLogger("pmer").warning(
            f"{elsewhere} labels are of other recordings, and go unused."
        )
    elif not labels:
        logging.getLogger("pmer").warning(f"{table.path} holds no labels.")
    return labels
