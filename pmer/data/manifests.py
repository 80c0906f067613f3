"""Tables that list recordings by path, or give them as ready vectors."""

import math
import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

from pmer.data.feature_table import Clip, collect, imported_clip
from pmer.data.folders import ids_of, without_extension
from pmer.data.labels import check_one_spelling, one_spelling
from pmer.data.leaks import check_emotions_hidden
from pmer.data.recordings import LABELS, Recordings
from pmer.errors import PmerError, Problems, UsageError
from pmer.io import columns
from pmer.io.audio import MIXED, Audio
from pmer.io.paths import as_on_disk
from pmer.io.tables import Repeats, Table, clean, listed

PLACE = ("path", "start", "end", "duration", "channel")
_AUDIO_FOLDERS = ("", "clips", "wav", "wavs", "audio")  # beside the table
_DATA_ROOT = re.compile(r"^(\$data_root|\{data_root\})[/\\]?")  # SpeechBrain's placeholder
_CHANNELS = dict.fromkeys(("", "mono", "stereo", "both", "mix"), MIXED)
_CHANNELS |= dict.fromkeys(("a", "l", "left"), 0) | dict.fromkeys(("b", "r", "right"), 1)
_FRACTION = re.compile(r"[.,]\d*[1-9]")
_MANY_COLUMNS = 8


def read_manifest(source: Any, problems: Problems | None = None) -> Recordings:
    """`source` is a table's path, or a DataFrame."""
    table = Table(source, ["path|id"], problems)
    if "path" in table.used and not _vectors_are_meant(table):
        recordings = _read_paths(table)
    else:
        recordings = _read_vectors(table)
    if not len(recordings):
        raise PmerError(f"{table.path} has no usable rows")
    return recordings


def place_of(table: Table, record: dict[str, str]) -> tuple[str, float, float, int]:
    """A row's absolute path, start, end and channel, from the columns in PLACE."""
    path = _full_path(record["path"], table)
    start, end = (table.seconds(record.get(name, ""), name) for name in ("start", "end"))
    lasts = table.seconds(record.get("duration", ""), "duration") if "start" in record else math.nan
    units = [columns.time_unit(table.used.get(name, "")) for name in ("start", "end", "duration")]
    if end > 1000 * lasts and start % 1 == end % 1 == 0:  # SpeechBrain's start and stop
        units[:2] = "samples", "samples"
    if "samples" in units:
        start, end, lasts = (
            time / _rate_of(path, table) if unit == "samples" else time
            for time, unit in zip((start, end, lasts), units, strict=True)
        )
    if math.isnan(end):
        end = round((0 if math.isnan(start) else start) + lasts, 9)
    elif abs(end - start - lasts) > 0.1 + 0.05 * lasts and end > lasts + 0.1:  # nor the file's
        raise PmerError(
            f"{table.where}: the {table.used['duration']} is not the time from start to end; "
            f"if the span is right, pass --column ignore={table.used['duration']}"
        )
    if end <= (0 if math.isnan(start) else start):
        raise PmerError(f"{table.where}: end, {end:g} s, is not after start")
    return path, start, end, channel_number(record.get("channel", ""), table.where)


def channel_number(text: str, where: str) -> int:
    if re.fullmatch(r"[0-9]{1,3}(\.0)?", text):
        return int(float(text))
    if text.lower() not in _CHANNELS:
        raise PmerError(
            f"{where}: the channel {text[:60]!r} is not a number, A, B, left or right; "
            "a column that means something else is left out with --column channel="
        )
    return _CHANNELS[text.lower()]


def from_zero(channels: Sequence[int], paths: Sequence[str]) -> list[int]:
    """Channels count from 0, unless none is 0 and the highest is its file's number of channels."""
    if 0 not in channels and (highest := max(channels, default=0)) > 1:
        with suppress(PmerError), Audio(paths[channels.index(highest)]) as audio:
            if audio.channels == highest:
                return [max(channel - 1, MIXED) for channel in channels]
    return list(channels)


class _Labels:
    """The id and label columns, gathered row by row."""

    def __init__(self, table: Table) -> None:
        self.table, self._id = table, "id" if "id" in table.used else "path"
        self._columns: dict[str, list[str]] = {name: [] for name in LABELS if name in table.used}
        self._lines: dict[str, int] = {}

    def add(self, record: dict[str, str], named: bool = True) -> str:
        """Returns the row's id, if it is `named` by a column."""
        name, column = record[self._id] if named else "", self.table.used[self._id]
        if column == "name" and len(name) > 2 and name[0] == name[-1] == "'":  # openSMILE's
            name = name[1:-1]
        if named and not name:
            raise PmerError(f"{self.table.where}: {column} is empty")
        if name and (line := self._lines.setdefault(name, self.table.line)) != self.table.line:
            raise PmerError(f"{self.table.where}: the id {name} is also on line {line}")
        for role, values in self._columns.items():
            values.append(record[role])
        return name

    def columns(self) -> dict[str, Any]:
        check_one_spelling(self._columns.get("speaker", []), "speaker", self.table.path)
        plural = {"corpus": "corpora"}
        return {
            plural.get(name, f"{name}s"): values if name == "speaker" else one_spelling(values)
            for name, values in self._columns.items()
        }


def _vectors_are_meant(table: Table) -> bool:
    """Of a table with paths, which may hold vectors as well."""
    chosen = columns.choices()
    if "features" in chosen or table.used["path"] in chosen.get("path", ()):
        return bool(columns.picked("features", table.header))
    if not _holds_vectors(table):
        return False
    if table.used["path"] != "path" and table.used.get("id") in ("id", "song"):
        return True  # pmer's own form of vectors, with a note of where each came from
    raise UsageError(
        f"{table.path} has paths, and also numbers that may be vectors: for the audio, pass "
        f"--column path={table.used['path']}; for the vectors, --column features='*'"
    )


def _holds_vectors(table: Table) -> bool:
    """Numbered columns, or many of fractions. A few numbers are more likely notes on a clip."""
    names = [
        name
        for name in table.left
        if _may_be_feature(table, name)
        and not name.startswith("p_")  # pmer's own probabilities
        and not columns.names_a_time(name)
    ]
    fractions = [n for n in names if any(_FRACTION.search(cell) for cell in table.sample[n])]
    return (
        len(fractions) >= _MANY_COLUMNS
        or _longest_series(fractions) > 1
        or _longest_series(names) >= _MANY_COLUMNS
    )


def _longest_series(names: list[str]) -> int:
    return max(Counter(name.rstrip("0123456789") for name in names).values(), default=0)


def _may_be_feature(table: Table, name: str) -> bool:
    return not columns.is_label(name) and table.holds_numbers(name)


def _read_paths(table: Table) -> Recordings:
    # Beside a path, another tool's id need not be the row's own: MELD's counts within a dialogue.
    name = table.used.get("id", "")
    sure = name in ("id", "song", *columns.choices().get("id", ()))
    seen = table.sample.get(name, [])
    named = sure or (name != "name" and len(set(seen)) == len(table.sample[table.used["path"]]) > 0)
    table.use([*["id"] * named, *PLACE, *LABELS])
    if "start" not in table.used:
        table.use([role for role in table.used if role != "duration"])
    _check_times_are_used(table)
    table.report()
    labels, repeats = _Labels(table), Repeats(table, table.left)
    ids, places = [], []
    lines: dict[str, int] = {}
    for record in table.records():
        with table.problems.collect():
            place = place_of(table, record)
            repeats.add(str(place), record)
            if (line := lines.setdefault(str(place), table.line)) != table.line and not named:
                hint = f", leaving out {listed(table.left, 6)} (see --column)" * bool(table.left)
                raise PmerError(f"{table.where}: {record['path']} is also on line {line}{hint}")
            ids.append(labels.add(record, named))
            places.append(place)
    repeats.check("rows of the same audio", "start")
    paths, starts, ends, channels = zip(*places, strict=True) if places else [()] * 4
    if not named:
        folder = os.path.normpath(table.path.absolute().parent) + os.sep
        ids = _numbered(ids_of([path.removeprefix(folder) for path in paths]), places)
    spans: Any = {"starts": starts, "ends": ends, "channels": from_zero(channels, paths)}
    return Recordings.of(ids, paths=paths, **spans, **labels.columns())


def _check_times_are_used(table: Table) -> None:
    """Without its other end, a span would run to the end of the file."""
    has_start, has_end = "start" in table.used, bool({"end", "duration"} & table.used.keys())
    for name in table.left if not (has_start and has_end) else ():
        suspect = columns.names_a_time(name) or (
            has_start != has_end and not columns.is_label(name)
        )
        if suspect and table.holds_numbers(name) and not re.match(r"\d{4}-", table.sample[name][0]):
            raise PmerError(
                f"{table.path}: the column {name} may be part of a span: say which, as in "
                f"--column {'end' if has_start else 'start'}={name}, or leave it out with "
                f"--column ignore={name}"
            )


def _full_path(text: str, table: Table) -> str:
    if not text:
        raise PmerError(f"{table.where}: path is empty")
    text = os.path.expanduser(_DATA_ROOT.sub("", text))  # noqa: PTH111 (Path's raises for "~name")
    return as_on_disk(text, _audio_folders(table.path.absolute()))


@lru_cache(1)
def _audio_folders(table: Path) -> list[Path]:
    return [table.parent / name for name in _AUDIO_FOLDERS]


def _rate_of(path: str, table: Table) -> int:
    try:
        with Audio(path) as audio:
            return audio.rate
    except PmerError as error:
        raise PmerError(
            f"{table.where}: times in samples need the rate of {path}: {error}"
        ) from None


def _numbered(ids: list[str], places: list[tuple[str, float, float, int]]) -> list[str]:
    """Several spans of one file become id#1, id#2, … in order of time."""
    rows = defaultdict(list)
    for row, name in enumerate(ids):
        rows[name].append(row)
    for name, shared in rows.items():
        if len(shared) > 1:
            shared.sort(key=lambda row: [0 if math.isnan(t) else t for t in places[row][1:]])
            for number, row in enumerate(shared, 1):
                ids[row] = f"{name}#{number}"
    return ids


def _read_vectors(table: Table) -> Recordings:
    table.use(["id" if "id" in table.used else "path", *LABELS])
    left, chosen = table.left, columns.choices().get("features", ())
    for name in left if not chosen and not _holds_vectors(table) else ():
        if any(without_extension(cell) != cell for cell in table.sample[name]):
            raise UsageError(
                f"{table.path}: the column {name} names audio files: for the audio, pass "
                f"--column path={name}; to take the numbers as vectors, --column features='*'"
            )
    among = columns.picked("features", left) or left
    names = [name for name in among if name in chosen or _may_be_feature(table, name)]
    if not names:
        hint = "; these are ratings, where recordings are expected" * ("valence" in table.header)
        raise PmerError(
            f"{table.path} has no column path (--column path=NAME names one), "
            f"and no features in numbers{hint}"
        )
    table.report(names)
    labels, place = _Labels(table), {name: number for number, name in enumerate(table.header)}
    numeric = [place[name] for name in names]

    def clips() -> Iterator[tuple[str, Clip]]:
        for row in table.cells():
            with table.problems.collect():
                vector = table.numbers([row[number] for number in numeric], names)
                record = {role: clean(row[place[name]]) for role, name in table.used.items()}
                yield labels.add(record), imported_clip(vector)

    imported = collect(clips(), "vectors", names)
    table.check_last_row(imported.ids[-1] if len(imported.ids) else "")
    recordings = Recordings.of(imported.ids, imported, **labels.columns())
    check_emotions_hidden(recordings)
    return recordings
