"""The CSV files behind the pages that take judgements."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from pmer.data.ratings import COLUMNS, OPTIONAL, Rating, Scale, parse_rating, require_scale
from pmer.errors import PmerError
from pmer.io import columns
from pmer.io.atomic import editing, replacing
from pmer.io.sheets import WORKBOOKS
from pmer.io.tables import Repeats, Table, write_table

_UNANSWERED = Rating("", math.nan, math.nan)
_SCALE = ("scale_low", "scale_high")


@dataclass(frozen=True)
class Row[Judgement]:
    judgement: Judgement
    cells: dict[str, Any]  # the user's own columns too


class Store[Judgement](ABC):
    """Every change reads the file anew, so rows that others add meanwhile are kept."""

    COLUMNS: tuple[str, ...]  # how a file that pmer wrote begins
    ANSWER: tuple[str, ...]  # those that hold the judgement itself

    def __init__(self, path: Path) -> None:
        if str(path) == "-" or (path.exists() and not path.is_file()):
            raise PmerError(f"your answers must go to a file, not to {path}")
        if path.suffix.lower() in (*WORKBOOKS, ".parquet"):
            raise PmerError(f"pmer cannot add to {path}: save it as CSV, and name that")
        self._choices = columns.choices()  # the server's threads start without them
        self.path, self._columns = path, dict.fromkeys(self.COLUMNS)

    @abstractmethod
    def _read(self) -> list[Row[Judgement]]: ...

    def rows(self) -> list[Row[Judgement]]:
        with columns.columns(**self._choices):
            rows = self._read() if self.path.exists() and self.path.stat().st_size else []
        self._note_columns(rows)
        return rows

    def new_row(self, judgement: Judgement, **cells: Any) -> Row[Judgement]:
        now = datetime.now(UTC).isoformat(timespec="milliseconds")
        return Row(judgement, cells | {"time": now})

    def same_answers(self, a: Sequence[Row[Judgement]], b: Sequence[Row[Judgement]]) -> bool:
        """Whatever notes the user has added to them."""
        ours, theirs = (
            [[row.cells.get(name, "") for name in (*self.ANSWER, "time")] for row in rows]
            for rows in (a, b)
        )
        return ours == theirs

    def change(
        self, edit: Callable[[list[Row[Judgement]]], list[Row[Judgement]]]
    ) -> list[Row[Judgement]]:
        """Once this returns, the change is on disk."""
        with editing(self.path):
            rows = edit(self.rows())
            self._keep_original()
            self._note_columns(rows)
            names = [name for name in self._columns if name]
            write_table(self.path, names, ([*map(row.cells.get, names)] for row in rows))
        return rows

    def _note_columns(self, rows: list[Row[Judgement]]) -> None:
        self._columns |= dict.fromkeys(name for row in rows for name in row.cells)

    def _keep_original(self) -> None:
        """Rewriting a file that pmer did not write would drop its title rows and its layout."""
        content = self.path.read_bytes() if self.path.exists() else b""
        if content and not content.startswith(",".join(self.COLUMNS).encode()):
            stamp = datetime.now(UTC).strftime("%Y%m%dT%H%M%S")
            with replacing(self.path.with_name(f"{self.path.name}.{stamp}.bak")) as file:
                file.write(content)


class RatingFile(Store[Rating]):
    ANSWER = ("valence", "arousal")
    COLUMNS = ("song", "listener", *ANSWER, *_SCALE, "fingerprint", "time")

    def __init__(self, path: Path, scale: Scale | None, study: bool) -> None:
        super().__init__(path)
        self._scale = scale
        if any(bool(row.cells.get("trial")) != study for row in self.rows() if row.judgement.song):
            held = "ratings from outside a study" if study else "a study's ratings"
            raise PmerError(
                f"{path} holds {held}, which must not be mixed with these: name another file"
            )

    def _read(self) -> list[Row[Rating]]:
        table, rows = Table(self.path, COLUMNS, optional=OPTIONAL), []
        require_scale(table, self._scale)
        repeats = Repeats(table, (name for name in table.left if not columns.is_log(name)))
        for record in table.records():
            with table.problems.collect():
                rows.append(row := self._row(table, record))
                if row.judgement.song:
                    repeats.add((row.judgement.listener, row.judgement.song), record)
        repeats.check("ratings of one song", "listener")
        return rows

    def _row(self, table: Table, record: dict[str, str]) -> Row[Rating]:
        # Rows that pmer wrote carry their scale; --scale is for the others.
        scale = None if record.get("scale_low") else self._scale
        cells: dict[str, Any] = record | dict(zip(_SCALE, scale or (), strict=False))
        if not all(record[name] for name in self.ANSWER):
            return Row(_UNANSWERED, cells)
        rating = parse_rating(table, record, scale)
        if math.isnan(rating.valence + rating.arousal):  # NA, or the like
            return Row(_UNANSWERED, cells)
        for name in (*self.ANSWER, *(() if scale else _SCALE)):
            cells[name] = table.number(record[name], name)
        return Row(rating, cells)
