"""The CSV file behind the rating page."""

from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple

from pmer.data.ratings import COLUMNS, Rating, Scale, parse_rating, require_scale
from pmer.errors import PmerError
from pmer.io.atomic import editing, replacing
from pmer.io.tables import Table, write_table

_OWN_COLUMNS = (
    "song",
    "listener",
    "valence",
    "arousal",
    "scale_low",
    "scale_high",
    "fingerprint",
    "time",
)
_STUDY_COLUMNS = ("trial", "repeat")


class Row(NamedTuple):
    rating: Rating
    cells: dict[str, Any]  # the user's own columns too

    @classmethod
    def new(cls, rating: Rating, **more: Any) -> "Row":
        now = datetime.now(UTC).isoformat(timespec="milliseconds")
        values = *rating._asdict().items(), ("scale_low", -1), ("scale_high", 1), ("time", now)
        return cls(rating, {name: value for name, value in values if name in _OWN_COLUMNS} | more)


class RatingFile:
    """Every change reads the file anew, so rows that others add meanwhile are kept."""

    def __init__(self, path: Path, scale: Scale | None, study: bool) -> None:
        self.path, self._scale = path, scale
        self._columns = [*_OWN_COLUMNS, *_STUDY_COLUMNS * study]
        if str(path) == "-" or (path.exists() and not path.is_file()):
            raise PmerError(f"ratings must go to a file, not to {path}")
        rows = self.rows()
        if any(bool(row.cells.get("trial")) != study for row in rows):
            held = "ratings from outside a study" if study else "a study's ratings"
            raise PmerError(
                f"{path} holds {held}, which must not be mixed with these: name another file"
            )

    def rows(self) -> list[Row]:
        if not self.path.exists() or not self.path.stat().st_size:
            return []
        table, rows = Table(self.path, COLUMNS), []
        require_scale(table, self._scale)
        for record in table.records():
            with table.problems.collect():
                # Rows that pmer wrote carry their scale; --scale is for the others.
                scale = None if record.get("scale_low") else self._scale
                rating = parse_rating(table, record, scale)
                cells: dict[str, Any] = record | dict(
                    zip(("scale_low", "scale_high"), scale or (), strict=False)
                )
                for name in (*COLUMNS[1:], *("scale_low", "scale_high") * (scale is None)):
                    cells[name] = table.number(record[name], name)
                rows.append(Row(rating, cells))
        return rows

    def change(self, edit: Callable[[list[Row]], list[Row]], listener: str) -> list[Row]:
        """Once this returns, the change is on disk. Rows with no listener become `listener`'s."""
        with editing(self.path):
            rows = edit(self.rows())
            self._keep_original()
            columns = list(
                dict.fromkeys(
                    [*self._columns, *(name for row in rows for name in row.cells if name)]
                )
            )
            filled = (row.cells | {"listener": row.rating.listener or listener} for row in rows)
            write_table(
                self.path, columns, ([cells.get(name) for name in columns] for cells in filled)
            )
        return rows

    def _keep_original(self) -> None:
        """Rewriting a file that pmer did not write would drop its title rows and its layout."""
        content = self.path.read_bytes() if self.path.exists() else b""
        if content and not content.startswith(",".join(_OWN_COLUMNS).encode()):
            stamp = datetime.now(UTC).strftime("%Y%m%dT%H%M%S")
            with replacing(self.path.with_name(f"{self.path.name}.{stamp}.bak")) as file:
                file.write(content)
