"""The one reader and writer of tables, for files as people and spreadsheets save them."""

import csv
import io
import logging
import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from pmer.arrays import Array
from pmer.errors import PmerError, Problems
from pmer.io.atomic import replacing
from pmer.io.columns import assign, candidates, column_name, seconds_per_unit
from pmer.limits import MAX_DIMENSIONS, MAX_LINE_BYTES, MAX_ROWS, MAX_VALUE

_SEPARATORS = ",;\t|"
_HEADER_SEARCH_LINES = 50
_SAMPLE_ROWS = 200
_NUMERIC = re.compile(r"\W*\d[\d\WeE]*")
_RUNS_IN_SPREADSHEET = re.compile(r"'*[=+\-@\t\r]")
_INVISIBLE = " \t\r\n\u00a0\u200b\u202f\ufeff"
_PLAIN_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?", re.ASCII)
_GROUPED_NUMBER = re.compile(r"[+-]?[1-9]\d{0,2}([.,' \u00a0\u202f’])\d{3}(\1\d{3})*([.,]\d+)?")
_DECIMAL_OR_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
_NUMBER_CHARACTERS = str.maketrans("", "", "0123456789+-.eE")


def text_lines(path: Path) -> Iterator[str]:
    """The lines of a UTF-8 file, each with its line end."""
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            for number, line in enumerate(iter(partial(file.readline, MAX_LINE_BYTES), ""), 1):
                if len(line) == MAX_LINE_BYTES:
                    raise PmerError(f"{path} line {number}: over the limit of 4 MiB for a line")
                if "\0" in line:
                    raise UnicodeError
                yield line
    except UnicodeError:
        raise PmerError(
            f"{path} is not UTF-8 text (a workbook, UTF-16 or Windows-1252, perhaps): "
            'save it as "CSV UTF-8"'
        ) from None
    except OSError as error:
        raise PmerError(f"cannot read {path}: {error.strerror}") from None


def check_row_count(path: Path) -> None:
    """Counting line ends takes a moment, where reading so many rows would take minutes."""
    if not path.is_file() or path.stat().st_size <= MAX_ROWS:
        return
    feeds = returns = 0
    with path.open("rb") as file:
        while block := file.read(2**20):
            feeds, returns = feeds + block.count(b"\n"), returns + block.count(b"\r")
            if max(feeds, returns) > MAX_ROWS:
                raise PmerError(f"{path} is over the limit of {MAX_ROWS:,} rows")


class Table:
    """A delimited file whose header row holds, for each of `required`, one of its "a|b" names.

    `pmer.io.columns` finds the column of each `required` and `optional` role, and `columns` and
    `records` then call it by that role. Faults in rows gather in `problems`, and are raised
    together once the rows have been read to the end.
    """

    def __init__(
        self,
        path: Path,
        required: Sequence[str],
        problems: Problems | None = None,
        optional: Sequence[str] = (),
    ) -> None:
        self.path, self.problems = path, problems or Problems()
        self._required = required
        self._roles = [*dict.fromkeys([*"|".join(required).split("|"), *optional])]
        self._separator, self._header_line, self.header = self._find_header(required)
        if len(self.header) > MAX_DIMENSIONS:
            raise PmerError(f"{path} is over the limit of {MAX_DIMENSIONS:,} columns")
        for name, count in Counter(self.header).items():
            if name and count > 1:
                raise PmerError(
                    f"{path} line {self._header_line}: {count} columns are named {name}"
                )
        self.used = assign(self.header, self._roles, str(path))  # the header's name of each role
        role_of = {name: role for role, name in self.used.items()}
        self.columns = [
            role_of.get(name, f"{name}_(unused)" if name in self._roles else name)
            for name in self.header
        ]
        check_row_count(path)
        self.line = self._header_line
        self._marks: set[str] = set()  # decimal marks that some number showed beyond doubt
        self._doubts: dict[str, str] = {}  # for each mark, where it might group thousands

    @property
    def where(self) -> str:
        return f"{self.path} line {self.line}"

    def report(self, features: Sequence[str] = ()) -> None:
        """Say in a line which columns are used, and which are left."""
        used = [name if name == role else f"{name} as {role}" for role, name in self.used.items()]
        used += [f"{len(features)} features ({_listed(features, 4)})"] * bool(features)
        taken = {"", *self.used.values(), *features}
        left = _listed([name for name in self.header if name not in taken], 12)
        message = f"{self.path}: using {', '.join(used)}" + (f"; leaving {left}" if left else "")
        logging.getLogger("pmer").info(message)

    def cells(self) -> Iterator[list[str]]:
        """Each row's cells as they stand, one for each column."""
        width = len(self.columns)
        lines = islice(text_lines(self.path), self._header_line, None)
        reader = csv.reader(lines, delimiter=self._separator, skipinitialspace=True)
        last_named = max(index for index, name in enumerate(self.columns) if name)
        try:
            for row in reader:
                spanned = self._header_line + reader.line_num - self.line > 1
                self.line = self._header_line + reader.line_num
                if not any(cell.strip(_INVISIBLE) for cell in row) or self._is_header(row):
                    continue
                if spanned and any(self._swallows_rows(cell) for cell in row):
                    self.problems.add(f"{self.where}: a quotation mark above was never closed")
                elif any(cell.strip(_INVISIBLE) for cell in row[last_named + 1 :]):
                    self.problems.add(
                        f"{self.where}: more cells than the header's {last_named + 1}; "
                        f"put quotes around a value that holds {self._separator!r}"
                    )
                else:
                    yield row[:width] + [""] * (width - len(row))
        except csv.Error as error:
            self.problems.add(f"{self.where}: {error}; is a quotation mark left open?")
        self._settle_doubts()
        self.problems.raise_any()

    def records(self) -> Iterator[dict[str, str]]:
        """Each row as trimmed text by column name."""
        for row in self.cells():
            yield {name: clean(cell) for name, cell in zip(self.columns, row, strict=True)}

    def number(self, text: str, column: str) -> float:
        text = text.strip(_INVISIBLE).removeprefix("'").replace("−", "-")
        if not text:
            raise PmerError(f"{self.where}: {column} is empty")
        plain = text
        if _DECIMAL_OR_THOUSANDS.fullmatch(text):
            self._doubts.setdefault(text[-4], f"{self.where}: {column} is {text}")
        else:
            if (grouped := _GROUPED_NUMBER.fullmatch(text)) and (grouped[3] or "_")[0] != grouped[
                1
            ]:
                plain = text.replace(grouped[1], "")
                self._marks.update({",": ".", ".": ","}.get(grouped[1], ""))
            self._marks.update(mark for mark in ".," if mark in plain)
        plain = plain.replace(",", ".")
        if not _PLAIN_NUMBER.fullmatch(plain):
            raise PmerError(f"{self.where}: {column} is {text[:60]!r}, which is not a number")
        if not abs(value := float(plain)) <= MAX_VALUE:
            raise PmerError(f"{self.where}: {column} is {text[:60]}, over the limit of {MAX_VALUE}")
        return value

    def numbers(self, cells: list[str], columns: Sequence[str]) -> Array:
        # Once the point is known to be the decimal mark, rows of bare numbers go at C speed.
        if "." in self._marks and not "".join(cells).translate(_NUMBER_CHARACTERS):
            try:
                values = np.array(cells, np.float64)
                if np.abs(values).max() <= MAX_VALUE:
                    return values
            except ValueError:
                pass
        return np.array([self.number(*pair) for pair in zip(cells, columns, strict=True)])

    def columns_without_numbers(self) -> set[str]:
        """Judged by the first rows."""
        ahead = Table(self.path, self._required, Problems(patient=True), self._roles)
        wordy = set(self.columns)
        for row in islice(ahead.cells(), _SAMPLE_ROWS):
            cells = zip(self.columns, row, strict=True)
            wordy -= {name for name, cell in cells if name in wordy and _NUMERIC.fullmatch(cell)}
        return wordy

    def seconds(self, text: str, column: str) -> float:
        """A time as seconds, m:ss or h:mm:ss; NaN for an empty cell."""
        if not text:
            return math.nan
        parts = [self.number(part, column) for part in text.split(":", 2)]
        if min(parts) < 0:
            raise PmerError(f"{self.where}: {column} is negative")
        unit = seconds_per_unit(self.used.get(column, column))
        return unit * sum(part * 60**place for place, part in enumerate(reversed(parts)))

    def _settle_doubts(self) -> None:
        """1,234 has a decimal comma only where the rest of the file agrees."""
        usual = {";": ",", ",": "."}.get(self._separator, ".")
        for mark, place in self._doubts.items():
            other = "." if mark == "," else ","
            presumed = mark in self._marks or (mark in (usual, ".") and other not in self._doubts)
            if other in self._marks or not presumed:
                self.problems.add(
                    f"{place}, where {mark!r} may mark decimals or thousands: save the numbers "
                    "with one decimal mark and no thousands separator"
                )

    def _is_header(self, row: list[str]) -> bool:
        """Files that were pasted together repeat it."""
        return column_name(row[0]) == self.header[0] and [*map(column_name, row)] == self.header

    def _swallows_rows(self, cell: str) -> bool:
        below = cell.splitlines()[1:]
        return any(line.count(self._separator) == len(self.columns) - 1 for line in below)

    def _find_header(self, required: Sequence[str]) -> tuple[str, int, list[str]]:
        best: tuple[int, list[str]] = -1, []
        for number, line in enumerate(islice(text_lines(self.path), _HEADER_SEARCH_LINES), 1):
            for separator in sorted(_SEPARATORS, key=line.count, reverse=True):
                try:
                    row = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
                except csv.Error:
                    continue
                names = [*map(column_name, row)]
                found = len(required) - len(self._missing(names))
                if found == len(required):
                    return separator, number, names
                if found > best[0] and any(names):
                    best = found, names
        missing = self._missing(best[1])
        seen = f"it has {', '.join(best[1][:12])[:200]}" if best[1] else "it is empty"
        wanted = ", ".join(missing).replace("|", " or ")
        hint = f": name it, as in --column {missing[0].split('|')[0]}=NAME" * bool(best[1])
        raise PmerError(f"{self.path} has no column {wanted} ({seen}){hint}")

    def _missing(self, header: list[str]) -> list[str]:
        found = candidates(header, self._roles)
        return [each for each in self._required if found.keys().isdisjoint(each.split("|"))]


def _listed(names: Sequence[str], most: int) -> str:
    return ", ".join(names if len(names) <= most else [*names[: most - 1], "…", names[-1]])


def clean(cell: str) -> str:
    """A cell's text, trimmed, composed, and with `write_table`'s escape undone."""
    cell = cell.strip(_INVISIBLE)
    if cell.startswith("'") and _RUNS_IN_SPREADSHEET.match(cell):
        cell = cell[1:]
    return cell if cell.isascii() else unicodedata.normalize("NFC", cell)


def spelling_key(text: str) -> str:
    """Equal for texts that a person would read as the same word."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split()).removesuffix(".")


def write_table(path: Path, columns: Sequence[str], rows: Iterable[Iterable[Any]]) -> None:
    with replacing(path) as file:
        write_csv(file, columns, rows)


def write_csv(
    file: BinaryIO, columns: Sequence[str], rows: Iterable[Iterable[Any]], exact: bool = False
) -> None:
    """CSV in UTF-8. Text that a spreadsheet would run gets a leading apostrophe.

    Numbers have six decimals, unless they must be `exact`.
    """
    text = io.TextIOWrapper(file, "utf-8", "backslashreplace", newline="")
    try:
        writer = csv.writer(text, lineterminator="\n")
        writer.writerow(map(_format, columns))
        writer.writerows([_format(value, exact) for value in row] for row in rows)
    finally:
        text.detach()


def _format(value: Any, exact: bool = False) -> str:
    if isinstance(value, str):
        return f"'{value}" if _RUNS_IN_SPREADSHEET.match(value) else value
    if isinstance(value, float | np.floating) and not exact:
        return "" if math.isnan(value) else repr(round(float(value), 6) + 0.0)
    return "" if value is None else str(value)
