"""A table as LaTeX that fits the line, and needs the booktabs package alone."""

import re

_MOST_COLUMNS = 4  # of figures; more go into further blocks below
_FIGURES_WIDTH = 0.72  # of the line, for all of them
_ESCAPES = {c: f"\\{c}" for c in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",  # or it would be an option of the line break before it
    "±": r"$\pm$",
    "²": "$^2$",
    "−": "$-$",
    "\u200b": r"\allowbreak{}",
}


def table(title: str, grid: list[list[str]]) -> str:
    """`grid` has the header first, and the rows' names in its first column."""
    count = min(len(grid[0]) - 1, _MOST_COLUMNS)
    each = min(0.24, _FIGURES_WIDTH / count)
    widths = min(0.4, 1 - count * each), *[each] * count
    columns = "".join(rf"p{{\dimexpr{width:.2f}\linewidth-2\tabcolsep\relax}}" for width in widths)
    lines = [f"% {' '.join(title.split())}", rf"\begin{{tabular}}{{@{{}}{columns}@{{}}}}"]
    for first in range(1, len(grid[0]), count):
        header, *body = ((_name(row[0], 14), row[first : first + count]) for row in grid)
        lines += [
            r"\midrule" if first > 1 else r"\toprule",
            _row(header[0], [_name(text, 9) for text in header[1]]),
            r"\midrule",
        ]
        lines += [_row(name, [*map(_figure, cells)]) for name, cells in body]
    return "\n".join([*lines, r"\bottomrule", r"\end{tabular}", ""])


def _row(name: str, cells: list[str]) -> str:
    return (
        " & ".join([rf"\raggedright {name}", *(rf"\raggedleft {cell}" for cell in cells)])
        + r" \tabularnewline"
    )


def _name(text: str, room: int) -> str:
    """It may break after `room` characters without a space."""
    return _escaped(
        re.sub(rf"[^\s-]{{{room}}}(?=[^\s-]{{2}})", "\\g<0>\u200b", " ".join(text.split()))
    )


def _figure(text: str) -> str:
    """With its spread in small type below it."""
    value, _, spread = _escaped(text.replace("-", "−")).partition(" ")
    return rf"{value}\par\scriptsize {spread}" if spread else value


def _escaped(text: str) -> str:
    return "".join(_ESCAPES.get(character, character) for character in text)
