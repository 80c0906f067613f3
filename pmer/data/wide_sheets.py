"""Ratings with a column for each song, as surveys and people lay them out."""

import re
from collections.abc import Iterator, Sequence

from pmer.io import columns
from pmer.io.tables import Table

AXES = ("valence", "arousal")
_AXIS_FIRST = re.compile(r"(?P<axis>valence|arousal)[\W_]+(?P<song>.+?)[\])]?", re.IGNORECASE)
_SONG_FIRST = re.compile(
    r"(?P<song>.+?)[\s_.:,;/|(\[-]+(?P<axis>valence|arousal)\W*", re.IGNORECASE
)


def is_wide(header: Sequence[str]) -> bool:
    """Either columns are named as intro_valence is, or one column says which axis a row holds."""
    found = columns.candidates(header, ["song", *AXES, "axis"])
    has_songs = found.get("song", ["id"])[0] not in ("id", "name")
    named = any(map(_song_and_axis, header)) or "axis" in found
    return named and len(header) > 1 and not has_songs and found.keys().isdisjoint(AXES)


def long_records(table: Table, shared: Sequence[str]) -> Iterator[dict[str, str]]:
    """A record for each listener and song. Without a listener column, each row is a listener."""
    table.use([*shared, "axis"])
    if "listener" not in table.used and (names := sorted({"id", "name"} & set(table.left))):
        with columns.columns(listener=names[-1]):
            table.use([*shared, "axis"])
    titles = dict(zip(table.header, table.titles, strict=True))
    if "axis" in table.used:
        cells = {name: (titles[name], "") for name in table.left if not columns.is_log(name)}
    else:
        cells = {name: found for name in table.left if (found := _song_and_axis(titles[name]))}
    table.report(list(cells), "columns of songs")
    return _paired(table, cells)


def _paired(table: Table, cells: dict[str, tuple[str, str]]) -> Iterator[dict[str, str]]:
    ratings: dict[tuple[str, str, int], dict[str, str]] = {}
    answers: dict[tuple[str, str, str], int] = {}  # how many so far, as a song may be rated again
    named, listener = bool(table.sample.get(table.used.get("listener", "?"))), ""
    for row in table.records():
        axis = row.get("axis", "").lower()
        if "axis" in row and axis not in AXES:
            table.problems.add(f"{table.where}: {axis[:60]!r} is neither valence nor arousal")
            continue
        listener = row["listener"] if named else "" if axis else f"line {table.line}"
        others = {name: cell for name, cell in row.items() if name not in cells}
        for name, (song, own_axis) in cells.items():
            key = listener, song, own_axis or axis
            answers[key] = answers.get(key, 0) + 1
            blank = {"song": song, "listener": listener, "line": str(table.line)}
            rating = ratings.setdefault((listener, song, answers[key]), others | blank)
            rating[own_axis or axis] = row[name]
    table.check_last_row(listener)
    alone = not named and len({key[0] for key in ratings}) == 1
    for rating in ratings.values():
        table.line = int(rating["line"])
        yield rating | ({"listener": ""} if alone else {})
    table.finish()


def _song_and_axis(title: str) -> tuple[str, str] | None:
    found = _SONG_FIRST.fullmatch(title) or _AXIS_FIRST.fullmatch(title)
    return (found["song"], found["axis"].lower()) if found else None
