"""Tables that are not text, as rows of text: workbooks, Parquet files and pandas' DataFrames."""

from collections.abc import Callable, Iterable, Iterator
from datetime import timedelta
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

from pmer.errors import PmerError

WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
Sheet = Callable[[], Iterator[list[str]]]  # gives the rows anew at each call


def is_frame(source: Any) -> bool:
    return hasattr(source, "itertuples")


def sheets_of(source: Any) -> dict[str, Sheet] | None:
    """By name; None for a file of text."""
    if is_frame(source):
        frame = source
        if source.index.name or source.index.inferred_type != "integer":  # as Parquet names it
            names = [name or f"__index_level_{n}__" for n, name in enumerate(source.index.names)]
            frame = source.reset_index(names=names, allow_duplicates=True)
        return {"": lambda: _as_text(chain([frame.columns], frame.itertuples(index=False)))}
    if source.suffix.lower() == ".parquet":
        return {"": lambda: _as_text(_parquet_rows(source))}
    return _workbook(source) if source.suffix.lower() in WORKBOOKS else None


def arrow() -> Any:
    try:
        import pyarrow.parquet
    except ImportError:
        raise PmerError("Parquet needs pyarrow: run `pip install pyarrow`") from None
    return pyarrow


def as_text(value: Any) -> str:
    """As a spreadsheet would show it; empty for any library's mark of a missing value."""
    if isinstance(value, str):
        return value
    if (text := str(value)) in ("None", "nan", "<NA>", "NaT"):
        return ""
    if isinstance(value, timedelta):
        return str(value.total_seconds())
    return text.removesuffix(".0")


def _as_text(rows: Iterable[Iterable[Any]]) -> Iterator[list[str]]:
    return ([*map(as_text, row)] for row in rows)


def _workbook(path: Path) -> dict[str, Sheet]:
    from python_calamine import CalamineWorkbook, SheetVisibleEnum

    try:
        with path.open("rb") as file:
            book = CalamineWorkbook.from_filelike(file)
        shown = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
        sheets = {name: book.get_sheet_by_name(name, load_merged_cells=False) for name in shown}
        cells = {name: sheet.to_python(skip_empty_area=False) for name, sheet in sheets.items()}
    except KeyboardInterrupt, MemoryError:
        raise
    except BaseException as error:  # a panic in Rust is no Exception
        raise PmerError(f"cannot read the workbook {path}: {error}") from None
    return {name: partial(_as_text, rows) for name, rows in cells.items()}


def _parquet_rows(path: Path) -> Iterator[Iterable[Any]]:
    """A column of lists, as embeddings are often stored, becomes a column for each place."""
    try:
        with arrow().parquet.ParquetFile(path) as file:
            names = None
            for batch in file.iter_batches(1024):
                for row in zip(*(column.to_pylist() for column in batch.columns), strict=True):
                    cells = [cell if isinstance(cell, list) else [cell] for cell in row]
                    if names is None:
                        yield (names := _spread(batch.schema.names, row))
                    yield chain.from_iterable(cells)
    except (arrow().ArrowException, OSError, ValueError, OverflowError) as error:
        raise PmerError(f"cannot read {path}: {error}") from None


def _spread(names: list[str], row: tuple[Any, ...]) -> list[str]:
    return [
        f"{name}{place}"
        for name, cell in zip(names, row, strict=True)
        for place in (range(len(cell)) if isinstance(cell, list) else [""])
    ]
