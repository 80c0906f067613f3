"""The tables of a results file as text, Markdown, CSV and LaTeX."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pmer.experiments.scoring.results import Results
from pmer.io.atomic import write_text
from pmer.io.tables import write_table

Grid = list[list[str]]
_LATEX = {c: f"\\{c}" for c in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "±": r"$\pm$",
    "²": "$^2$",
}


def grids(results: Results) -> dict[str, Grid]:
    """Each table as rows of text, its header first."""
    found = {}
    for title, rows in results.tables.items():
        columns = list(dict.fromkeys(column for cells in rows.values() for column in cells))
        digits = 1 if "(%)" in title else 3
        body = [
            [row, *(_cell(cells.get(c), digits) for c in columns)] for row, cells in rows.items()
        ]
        found[title] = [["", *columns], *body]
    return found


def remarks(results: Results) -> list[str]:
    return [
        f"{results.items:,} recordings, of which {len(results.skipped):,} skipped.",
        *results.notes,
    ]


def as_text(results: Results) -> str:
    lines = [f"{results.recipe}, config {results.config}", *remarks(results)]
    for title, grid in grids(results).items():
        widths = [max(map(len, column)) for column in zip(*grid, strict=True)]
        lines += ["", title]
        lines += ["  ".join(map(str.ljust, row, widths)).rstrip() for row in grid]
    return "\n".join(lines)


def as_markdown(runs: Sequence[Results]) -> str:
    lines = ["<!-- Written by `pmer report`. -->", f"# Results of the {runs[0].recipe} recipe"]
    for results in runs:
        lines += ["", f"## `--config {results.config}`", "", _markdown(" ".join(remarks(results)))]
        for title, (header, *body) in grids(results).items():
            rows = [[title, *header[1:]], ["---"] * len(header), *body]
            lines += ["", *("| " + " | ".join(map(_markdown, row)) + " |" for row in rows)]
    return "\n".join(lines) + "\n"


def export(results: Results, folder: Path) -> None:
    """Each table as NAME.csv, with one figure a row, and as NAME.tex, for the booktabs package."""
    columns = "row", "column", "value", "low", "high", "deviation_over_seeds"
    for title, grid in grids(results).items():
        name = "_".join(re.findall(r"[a-z0-9]+", title.lower()))
        lines = (
            (
                row,
                column,
                entry["value"],
                *entry.get("interval", (None, None)),
                entry.get("deviation"),
            )
            for (own, row, column), entry in results.cells()
            if own == title
        )
        write_table(folder / f"{name}.csv", columns, lines)
        header, *body = (" & ".join(_latex(text) for text in row) + r" \\" for row in grid)
        begin = rf"\begin{{tabular}}{{l{'r' * (len(grid[0]) - 1)}}}"
        parts = [f"% {title}", begin, r"\toprule", header, r"\midrule", *body, r"\bottomrule"]
        write_text(folder / f"{name}.tex", "\n".join([*parts, r"\end{tabular}", ""]))


def _cell(entry: dict[str, Any] | None, digits: int) -> str:
    if not entry or entry["value"] is None:
        return ""
    text = f"{entry['value']:.{digits}f}"
    if "deviation" in entry:
        text += f" ± {entry['deviation']:.{digits}f}"
    if "interval" in entry:
        text += " ({:.{digits}f} to {:.{digits}f})".format(*entry["interval"], digits=digits)
    return text


def _markdown(text: str) -> str:
    return re.sub(r"[\\|<>*\[\]]", r"\\\g<0>", " ".join(text.splitlines()))


def _latex(text: str) -> str:
    return "".join(_LATEX.get(character, character) for character in text)
