"""The one reader and writer of tables, for files as people and spreadsheets save them."""

import csv
import fnmatch
import io
import logging
import math
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property, partial
from itertools import accumulate, chain, islice, pairwise
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np

from pmer.arrays import Array
from pmer.errors import PmerError, Problems, UsageError
from pmer.io.atomic import replacing
from pmer.io.columns import assign, candidates, choices, column_name, picked, time_unit
from pmer.io.numbers import INVISIBLE, Numbers
from pmer.io.sheets import WORKBOOKS, Sheet, is_frame, sheets_of
from pmer.limits import MAX_DIMENSIONS, MAX_LINE_BYTES, MAX_ROWS

EXTENSIONS = (".csv", ".tsv", ".txt", ".parquet", *WORKBOOKS)
_SEPARATORS = ",;\t|"
_HEADER_SEARCH_LINES = 50
_SAMPLE_ROWS = 200
_NUMERIC = re.compile(r"\W*\d[\d\WeE]*")
_FOOTERS = {"total", "totals", "sum", "mean", "average", "grand total"}
_QUOTED = re.compile(r' *"((?:[^"]|"")*)" *')
_QUALTRICS = re.compile(r'\{"?ImportId|Response ID$')
_RUNS_IN_SPREADSHEET = re.compile(r"'*[=+\-@\t\r]")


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
            f'{path} is not UTF-8 text (UTF-16 or Windows-1252, perhaps): save it as "CSV UTF-8"'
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


class _Header(NamedTuple):
    line: int
    titles: list[str]  # as they stand
    separator: str
    rows: Callable[[], Iterator[tuple[int, list[str]]]]  # all after it, each with its line


class Table:
    """A delimited file, workbook, Parquet file or DataFrame with a header row.

    The header has a column for each of the `required` roles ("a|b" for either), or else passes the
    test `other_form`. `pmer.io.columns` finds the column of each required and `optional` role, and
    `columns` and `records` then call it by that role. Faults in rows gather in `problems`, and are
    raised together once the rows have been read to the end.
    """

    def __init__(
        self,
        source: Any,
        required: Sequence[str],
        problems: Problems | None = None,
        optional: Sequence[str] = (),
        other_form: Callable[[list[str]], Any] = lambda names: False,
    ) -> None:
        self.path = Path("the DataFrame") if is_frame(source) else source
        self.problems, self._required, self._other_form = (
            problems or Problems(),
            required,
            other_form,
        )
        self._roles = [*dict.fromkeys([*"|".join(required).split("|"), *optional])]
        if (sheets := sheets_of(source)) is None:
            self._header = self._first_header(_text_headers(self.path))
            check_row_count(self.path)
        else:
            self._header = self._only_sheet(sheets)
        self._numbers = Numbers(self._header.separator)
        self.line, self.titles = self._header.line, self._header.titles
        self.header = [*map(column_name, self.titles)]
        if len(self.header) > MAX_DIMENSIONS:
            raise PmerError(f"{self.path} is over the limit of {MAX_DIMENSIONS:,} columns")
        for name, count in Counter(self.header).items():
            if name and count > 1:
                raise PmerError(f"{self.where}: {count} columns are named {name}")
        self.use(self._roles)

    @property
    def where(self) -> str:
        return f"{self.path} line {self.line}"

    @property
    def left(self) -> list[str]:
        """The columns that have no role, and that the user did not say to ignore."""
        taken = {"", *self.used.values(), *picked("ignore", self.header)}
        return [name for name in self.header if name not in taken]

    def use(self, roles: Sequence[str]) -> None:
        """Look for these roles alone. `used` then has the header's name for each that is found."""
        self.used = assign(self.header, roles, str(self.path))
        role_of = {name: role for role, name in self.used.items()}
        self.columns = [
            role_of.get(name, f"{name}_(unused)" if name in roles else name) for name in self.header
        ]

    def report(self, others: Sequence[str] = (), kind: str = "features") -> None:
        """Say in a line which columns are used, and which are left."""
        pairs = (
            pair for pair in zip(self.header, self.columns, strict=True) if pair[1] in self.used
        )
        used = [name if name == role else f"{name} as {role}" for name, role in pairs]
        used += [f"{len(others)} {kind} ({listed(others, 4)})"] * bool(others)
        taken = {"", *self.used.values(), *others}
        left = listed([name for name in self.header if name not in taken], 12)
        message = f"{self.path}: using {', '.join(used)}" + (f"; leaving {left}" if left else "")
        logging.getLogger("pmer").info(message)

    def cells(self) -> Iterator[list[str]]:
        """Each row's cells as they stand, one for each column."""
        width, separator = len(self.header), self._header.separator
        last_named = max(index for index, name in enumerate(self.header) if name)
        try:
            for line, row in self._rows():
                spanned, self.line = line - self.line > 1, line
                if spanned and separator and any(self._swallows_rows(cell) for cell in row):
                    self.problems.add(f"{self.where}: a quotation mark above was never closed")
                elif any(cell.strip(INVISIBLE) for cell in row[last_named + 1 :]):
                    hint = f"; put quotes around a value that holds {separator!r}" * bool(separator)
                    self.problems.add(
                        f"{self.where}: more cells than the header's {last_named + 1}{hint}"
                    )
                else:
                    yield row[:width] + [""] * (width - len(row))
        except csv.Error as error:
            self.problems.add(f"{self.where}: {error}; is a quotation mark left open?")
        self.finish()

    def records(self) -> Iterator[dict[str, str]]:
        """Each row as trimmed text by column name."""
        for row in self.cells():
            yield {name: clean(cell) for name, cell in zip(self.columns, row, strict=True)}

    @cached_property
    def sample(self) -> dict[str, list[str]]:
        """Each column's first cells that are not empty, by the header's name."""
        cells: dict[str, list[str]] = {name: [] for name in self.header}
        with suppress(csv.Error):
            for _, row in islice(self._rows(), _SAMPLE_ROWS):
                for name, cell in zip(self.header, row, strict=False):
                    if cell := cell.strip(INVISIBLE):
                        cells[name].append(cell)
        return cells

    def holds_numbers(self, name: str) -> bool:
        """Judged by the first rows. Clock times count."""
        return any(map(_NUMERIC.fullmatch, self.sample[name]))

    def number(self, text: str, column: str) -> float:
        return self._numbers.number(text, f"{self.where}: {column}")

    def numbers(self, cells: list[str], columns: Sequence[str]) -> Array:
        if (values := self._numbers.bare(cells)) is not None:
            return values
        return np.array([self.number(*pair) for pair in zip(cells, columns, strict=True)])

    def seconds(self, text: str, column: str) -> float:
        """NaN for an empty cell."""
        if text in ("", "NaT"):
            return math.nan
        seconds = self._numbers.seconds(text, f"{self.where}: {column}")
        in_ms = ":" not in text and time_unit(self.used.get(column, column)) == "ms"
        return seconds / 1000 if in_ms else seconds

    def check_last_row(self, name: str) -> None:
        if spelling_key(name).rstrip(":") in _FOOTERS:
            raise PmerError(
                f"{self.path}: the last row, {name}, looks like a summary of the others: "
                "delete it, or move it up if it is a real one"
            )

    def _rows(self) -> Iterator[tuple[int, list[str]]]:
        """Without blank rows, repeats of the header, or Qualtrics' rows of questions and ids."""
        rows = (
            (line, row)
            for line, row in self._header.rows()
            if any(cell.strip(INVISIBLE) for cell in row) and not self._is_header(row)
        )
        top = list(islice(rows, 2))
        while any(_QUALTRICS.match(cell) for _, row in top for cell in row):
            del top[0]
        return chain(top, rows)

    def finish(self) -> None:
        """Raise the faults, once all numbers have been read."""
        self.problems.messages += self._numbers.ambiguities()
        self.problems.raise_any()

    def _is_header(self, row: list[str]) -> bool:
        """Files that were pasted together repeat it."""
        return column_name(row[0]) == self.header[0] and [*map(column_name, row)] == self.header

    def _swallows_rows(self, cell: str) -> bool:
        below = cell.splitlines()[1:]
        return any(line.count(self._header.separator) == len(self.header) - 1 for line in below)

    def _only_sheet(self, sheets: dict[str, Sheet]) -> _Header:
        found, errors = {}, []
        for name, sheet in sheets.items():
            try:
                found[name] = self._first_header(_sheet_headers(sheet))
            except PmerError as error:
                errors.append(error)
        if len(found) > 1:
            raise PmerError(
                f"{self.path} has such a table on the sheets {listed(list(found), 6)}: "
                "join them on one sheet, or hide all but one"
            )
        if not found:
            raise errors[0] if errors else PmerError(f"{self.path} shows no sheet")
        return found.popitem()[1]

    def _first_header(self, headers: Iterable[_Header]) -> _Header:
        """The first that fits, unless it is as short as "Name: Ann" and a better one follows."""
        best, most = None, (False, -1)
        for header in headers:
            names = [*map(column_name, header.titles)]
            found = candidates(names, self._roles)
            fits = not self._missing(found) or bool(self._other_form(names))
            if any(names) and (fits, len(found)) > most:
                best, most = header, (fits, len(found))
            if best and most[0] and (len(best.titles) > 2 or best.titles[0] in self._roles):
                break
        if best and most[0]:
            return best
        names = [*map(column_name, best.titles)] if best else []
        missing = self._missing(candidates(names, self._roles))
        seen = f"it has {listed(names, 12)[:200]}" if names else "it is empty"
        wanted = ", ".join(missing).replace("|", " or ")
        hint = f": name it, as in --column {missing[0].split('|')[0]}=NAME" * bool(names)
        raise PmerError(f"{self.path} has no column {wanted} ({seen}){hint}")

    def _missing(self, found: Mapping[str, Any]) -> list[str]:
        return [each for each in self._required if found.keys().isdisjoint(each.split("|"))]


class Repeats:
    """Finds a left-out column that tells apart rows which pmer would take for the same."""

    def __init__(self, table: Table, columns: Iterable[str]) -> None:
        self._table, self._columns = table, [name for name in columns if name in table.columns]
        self._rows: dict[Hashable, list[tuple[str, ...]]] = {}

    def add(self, key: Hashable, record: Mapping[str, str]) -> None:
        if self._columns:
            self._rows.setdefault(key, []).append(
                tuple(record.get(name, "") for name in self._columns)
            )

    def check(self, what: str, role: str) -> None:
        repeated = [rows for rows in self._rows.values() if len(rows) > 1]
        for place, name in enumerate(self._columns):
            parted = sum(len({row[place] for row in rows}) > 1 for rows in repeated)
            if repeated and parted >= len(repeated) / 2:
                raise PmerError(
                    f"{self._table.path}: the column {name} tells apart {what}: say what it is, as "
                    f"in --column {role}={name}, or leave it out with --column ignore={name}"
                )


def check_chosen_columns(paths: Sequence[Path]) -> None:
    """Refuse a name in `--column` that none of a command's tables has."""
    wanted = {name for names in choices().values() for name in names if name}
    for path in paths:
        with suppress(PmerError):  # its reader will say so, if it is a table at all
            sheets = sheets_of(path)
            for header in (
                chain(*map(_sheet_headers, sheets.values())) if sheets else _text_headers(path)
            ):
                names = [*map(column_name, header.titles)]
                wanted = {n for n in wanted if n not in names and not fnmatch.filter(names, n)}
                if not wanted:
                    return
    if wanted and paths:
        raise UsageError(f"--column names {min(wanted)}, but no table has such a column")


def _text_headers(path: Path) -> Iterator[_Header]:
    above = ""
    for number, line in enumerate(islice(text_lines(path), _HEADER_SEARCH_LINES), 1):
        for separator in sorted(_SEPARATORS, key=line.count, reverse=True):
            with suppress(csv.Error):
                upper, row = (next(_reader([each or "\n"], separator)) for each in (above, line))
                rows = partial(_text_rows, path, separator, number, len(row))
                yield _Header(number, _titles(upper, row), separator, rows)
            if separator not in line:
                break
        above = line


def _sheet_headers(sheet: Sheet) -> Iterator[_Header]:
    def rows(first: int) -> Iterator[tuple[int, list[str]]]:
        return islice(enumerate(sheet(), 1), first, None)

    top: Iterator[list[str]] = chain([[]], islice(sheet(), _HEADER_SEARCH_LINES))
    for number, (upper, row) in enumerate(pairwise(top), 1):
        yield _Header(number, _titles(upper, row), "", partial(rows, number))


def _titles(upper: list[str], row: list[str]) -> list[str]:
    """Names that repeat under headings, as valence does under each song, take their heading."""
    titles, uses = [*map(clean, row)], Counter(map(column_name, row))
    above = [*map(clean, upper), *[""] * len(row)]
    headings: Iterator[str] = accumulate(above, lambda last, cell: cell or last)
    return [
        f"{heading} {title}".strip() if title and uses[column_name(title)] > 1 else title
        for title, heading in zip(titles, headings, strict=False)
    ]


def _text_rows(path: Path, separator: str, first: int, width: int) -> Iterator[Any]:
    def lines() -> Iterator[str]:
        return islice(text_lines(path), first, None)

    # Programs write tabs and bars with no quoting, so a sentence may open a quotation for good.
    plain = separator in "\t|" and width > 1
    if plain and all(line.count(separator) == width - 1 for line in lines() if line.strip()):
        rows = (line.rstrip("\r\n").split(separator) for line in lines())
        yield from enumerate(([*map(_unquoted, row)] for row in rows), first + 1)
    else:
        reader = _reader(lines(), separator)
        yield from ((first + reader.line_num, row) for row in reader)


def _reader(lines: Iterable[str], separator: str) -> Any:
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _unquoted(cell: str) -> str:
    quoted = '"' in cell and _QUOTED.fullmatch(cell)
    return quoted[1].replace('""', '"') if quoted else cell


def listed(names: Sequence[str], most: int) -> str:
    return ", ".join(names if len(names) <= most else [*names[: most - 1], "…", names[-1]])


def clean(cell: str) -> str:
    """A cell's text, trimmed, composed, and with `write_table`'s escape undone."""
    cell = cell.strip(INVISIBLE)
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
