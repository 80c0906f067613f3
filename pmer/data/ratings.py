"""Ratings as they stand in a file, and once they are matched to songs."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from pmer.arrays import Array, texts
from pmer.data.labels import check_one_spelling
from pmer.data.wide_sheets import AXES, is_wide, long_records
from pmer.errors import PmerError, Problems, UsageError
from pmer.io.columns import is_log
from pmer.io.sheets import as_text, is_frame
from pmer.io.tables import Repeats, Table, listed

Scale = tuple[float, float]
COLUMNS = ("song", "valence", "arousal")
OPTIONAL = ("listener", "group", "scale_low", "scale_high", "fingerprint")
_UNANSWERED = {"", "na", "n/a", "#n/a", "nan", "none", "null", "-", "--", "."}
_NAMES = (*COLUMNS, "listener")


class Rating(NamedTuple):
    song: str
    valence: float
    arousal: float
    listener: str = ""
    group: str = ""
    fingerprint: str = ""  # of the song's audio
    where: str = ""


# A table or DataFrame, or (song, valence, arousal) rows with the listener as an optional fourth.
RatingSource = str | PathLike[str] | Iterable[Sequence]


@dataclass(frozen=True)
class Ratings:
    TAG = "ratings"

    songs: Array  # rows of the recordings
    listeners: Array  # empty for mean ratings
    values: Array  # ratings × (valence, arousal), on −1…1

    @classmethod
    def averaged(cls, songs: Array, listeners: Array, values: Array) -> Ratings:
        """One rating for each listener and song, sorted by both.

        Ratings that name no listener may be different people's, so all of them stay.
        """
        names, who = np.unique(listeners, return_inverse=True)
        order = np.lexsort((values[:, 1], values[:, 0], songs, who))
        songs, who, values = songs[order], who[order], values[order]
        repeats = (np.diff(songs) == 0) & (np.diff(who) == 0) & (names[who[1:]] != "")
        starts = np.flatnonzero(np.concatenate([[True], ~repeats]))
        means = np.add.reduceat(values, starts) / np.diff(starts, append=len(songs))[:, None]
        return cls(songs[starts], names[who[starts]], means)

    @classmethod
    def of(cls, rows: Sequence[Rating], songs: Array) -> Ratings:
        return cls.averaged(songs, texts(row.listener for row in rows), values_of(rows))


def values_of(rows: Sequence[Rating]) -> Array:
    return np.array([(row.valence, row.arousal) for row in rows], float).reshape(-1, 2)


def read_ratings(
    source: RatingSource,
    scale: Scale | None,
    problems: Problems | None = None,
    *,
    partial: bool = False,
) -> list[Rating]:
    """The rows in order, repeats included, mapped to −1…1.

    With `partial`, a table may lack one axis, and a row may leave one unanswered: it is NaN.
    """
    if scale is not None:
        scale = _checked_scale(scale)
    if not isinstance(source, str | PathLike) and not is_frame(source):
        return _from_memory(source, scale)
    required = ["song", "valence|arousal"] if partial else COLUMNS
    source = source if is_frame(source) else Path(source)  # type: ignore[arg-type]
    table = Table(source, required, problems, OPTIONAL, is_wide)
    require_scale(table, scale)
    if is_wide(table.header):
        records = long_records(table, OPTIONAL)
    else:
        table.report()
        records = table.records()
    rows, unanswered = [], []
    repeats = Repeats(table, (name for name in table.left if not is_log(name)))
    for record in records:
        answers = sum(record.get(axis, "").lower() not in _UNANSWERED for axis in AXES)
        if answers < (1 if partial else 2) and (record["song"] or not answers):
            unanswered += [str(table.line)] * bool(record["song"])  # PsychoPy's screens have none
            continue
        with table.problems.collect():
            rows.append(rating := parse_rating(table, record, scale))
            repeats.add((rating.listener, rating.song), record)
    log = logging.getLogger("pmer")
    if unanswered:
        count, lines = len(unanswered), listed([*dict.fromkeys(unanswered)], 6)
        log.warning(f"{table.path}: left out {count} unanswered rating(s), on line {lines}")
    for row in rows if any(row.listener for row in rows) else ():
        if not row.listener:
            table.problems.add(f"{row.where}: listener is empty, though other rows have one")
    table.problems.raise_any()
    if not rows:
        log.warning(f"{table.path} holds no ratings, so nothing is learnt from it")
    repeats.check("ratings of one song", "listener")
    check_one_spelling([row.listener for row in rows], "listener", table.path)
    return rows


def read_rating_table(table: Table, scale: Scale, names: Sequence[str]) -> list[Rating]:
    """For a corpus, whose own `names` for the song, valence, arousal and listener are known."""
    rows = []
    for record in table.records():
        with table.problems.collect():
            rows.append(parse_rating(table, record, scale, names))
    return rows


def require_scale(table: Table, scale: Scale | None) -> None:
    if "valence_var" in table.columns:
        raise PmerError(f"{table.path} holds predictions, not ratings")
    if scale is None and not {"scale_low", "scale_high"} <= set(table.columns):
        raise UsageError(f"{table.path} has no scale_low and scale_high: give --scale LOW HIGH")


def parse_rating(
    table: Table,
    record: dict[str, str],
    scale: Scale | None,
    names: Sequence[str] = _NAMES,
) -> Rating:
    if not record[names[0]]:
        raise PmerError(f"{table.where}: {names[0]} is empty")
    own = _row_scale(table, record, scale)
    valence, arousal = (
        np.nan
        if record.get(name, "").lower() in _UNANSWERED and names is _NAMES
        else to_unit(table.number(record[name], name), own, f"{table.where}: {name}")
        for name in names[1:3]
    )
    listener, group, mark = (record.get(name, "") for name in (names[3], "group", "fingerprint"))
    return Rating(record[names[0]], valence, arousal, listener, group, mark, table.where)


def to_unit(value: float, scale: Scale, what: str) -> float:
    low, high = scale
    if not low <= value <= high:
        raise PmerError(f"{what} is {value:g}, outside the scale {low:g} to {high:g}")
    return (value - (low + high) / 2) / ((high - low) / 2)


def _checked_scale(scale: Any) -> Scale:
    try:
        low, high = map(float, scale)
    except TypeError, ValueError:
        raise UsageError(f"the scale must be (low, high), not {scale!r}") from None
    if not -np.inf < low < high < np.inf:
        raise UsageError(f"the scale must run from low to high, not {low:g} to {high:g}")
    return low, high


def _row_scale(table: Table, record: dict[str, str], given: Scale | None) -> Scale:
    if given and not (record.get("scale_low") or record.get("scale_high")):
        return given
    low, high = (table.number(record.get(name, ""), name) for name in ("scale_low", "scale_high"))
    if low >= high:
        raise PmerError(f"{table.where}: scale_low is not below scale_high")
    if given and (low, high) != tuple(given):
        raise PmerError(f"{table.where}: the row's scale is {low:g} to {high:g}; leave out --scale")
    return low, high


def _from_memory(source: Iterable[Sequence], scale: Scale | None) -> list[Rating]:
    if scale is None:
        raise UsageError("ratings that are not in a file need scale=(low, high)")
    if not isinstance(source, Iterable):
        raise PmerError(f"ratings must be a table or rows, not {source!r}")
    rows, problems = [], Problems()
    for number, row in enumerate(source):
        where = f"rating {number}"
        with problems.collect():
            if isinstance(row, Rating):  # as a reader gave it
                rows.append(row)
                continue
            try:
                song, *pair = () if isinstance(row, str) else row[:3]
                valence, arousal = (to_unit(float(value), scale, where) for value in pair)
                (listener,) = [*row[3:]] or [""]
            except TypeError, ValueError, KeyError:
                raise PmerError(f"{where} is not (song, valence, arousal[, listener])") from None
            rows.append(Rating(as_text(song), valence, arousal, as_text(listener), where=where))
    problems.raise_any()
    check_one_spelling([row.listener for row in rows], "listener", "the ratings")
    return rows
