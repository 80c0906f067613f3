"""The tables of a results file as text, Markdown, CSV and LaTeX."""

import io
import re
from collections.abc import Sequence
from typing import Any

from pmer.experiments.scoring.results import Results, cell_text
from pmer.io.tables import write_csv
from pmer.pages import latex
from pmer.pages.page import printable

Grid = list[list[str]]
_CSV_COLUMNS = "row", "column", "value", "low", "high", "deviation_over_seeds", "chance", "p"


def grids(results: Results) -> dict[str, Grid]:
    """Each table as rows of text, its header first."""
    found = {}
    for title, rows in results.tables.items():
        columns = list(dict.fromkeys(column for cells in rows.values() for column in cells))
        body = [
            [row, *(_cell(cells.get(c), title) for c in columns)] for row, cells in rows.items()
        ]
        found[title] = [["", *columns], *body]
    return found


def as_text(results: Results) -> str:
    lines = [f"{results.recipe}, config {results.config}", *results.remarks()]
    for title, grid in grids(results).items():
        widths = [max(map(len, column)) for column in zip(*grid, strict=True)]
        lines += ["", title]
        lines += ["  ".join(map(str.ljust, row, widths, strict=True)).rstrip() for row in grid]
    return "\n".join(lines)


def as_markdown(runs: Sequence[Results]) -> str:
    lines = ["<!-- Written by `pmer report`. -->", f"# Results of the {runs[0].recipe} recipe"]
    for results in runs:
        lines += ["", f"## `--config {results.config}`", "", _markdown(" ".join(results.remarks()))]
        for title, (header, *body) in grids(results).items():
            rows = [[title, *header[1:]], ["---"] * len(header), *body]
            lines += ["", *("| " + " | ".join(map(_markdown, row)) + " |" for row in rows)]
    return "\n".join(lines) + "\n"


def headlines(results: Results) -> list[dict[str, str]]:
    """The main figures, each named after the first cell that holds it."""
    found = {}
    for key, value in results.headline.items():
        cells = (each for each in results.cells() if each[1]["value"] == value)
        (title, *place), entry = next(cells, ((key,), {"value": value}))
        figure, _, spread = _cell(entry, title).partition(" ")
        found[title, *place] = {
            "title": title,
            "place": ", ".join(place),
            "figure": figure,
            "spread": spread,
        }
    return [each for each in found.values() if each["figure"]]


def stems(results: Results) -> dict[str, str]:
    """Each table's file name, without an extension."""
    found: dict[str, str] = {}
    for number, title in enumerate(results.tables, 1):
        stem = "_".join(re.findall(r"[a-z0-9]+", title.lower()))[:120]
        found[title] = f"{stem}_{number}" if not stem or stem in found.values() else stem
    return found


def files(results: Results) -> dict[str, bytes]:
    """Each table as NAME.csv, with one figure a row, and as NAME.tex."""
    found, names = {}, stems(results)
    for title, grid in grids(results).items():
        lines = (
            (
                *place,
                entry["value"],
                *entry.get("interval", (None, None)),
                *map(entry.get, ("deviation", "chance", "p")),
            )
            for (own, *place), entry in results.cells()
            if own == title
        )
        write_csv(file := io.BytesIO(), _CSV_COLUMNS, lines)
        found[f"{names[title]}.csv"] = file.getvalue()
        found[f"{names[title]}.tex"] = printable(latex.table(title, grid)).encode()
    return found


def _cell(entry: dict[str, Any] | None, title: str) -> str:
    """The figure is all that precedes the first space."""
    return re.sub(r"^(\S+), ", r"\1 ", cell_text(entry, 1 if "(%)" in title else 3))


def _markdown(text: str) -> str:
    return re.sub(r"[\\|<>*\[\]]", r"\\\g<0>", " ".join(text.splitlines()))
