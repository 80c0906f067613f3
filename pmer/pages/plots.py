"""Figures, each from plain data."""

import io
import unicodedata
import warnings
from collections.abc import Sequence
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Ellipse
from matplotlib.rcsetup import cycler
from matplotlib.text import Text

from pmer.pages import fonts, trees
from pmer.pages.page import colour, printable

_GREY = "#9a9a9a"
_MOST_LEAVES = 2000
_WIDTH = 4.2  # inches: at 10 points, legible on a phone and in a column of a paper
STYLE: Any = {
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.prop_cycle": cycler(color=[*map(colour, range(16))]),
    "figure.constrained_layout.use": True,
    "font.size": 10,
    "legend.frameon": False,
    "pdf.fonttype": 42,
    "text.parse_math": False,  # users' names may hold dollar signs
}


def encode(figure: Figure, kind: str) -> bytes:
    """As "png" or "pdf", with no date in it."""
    file, texts = io.BytesIO(), figure.findobj(Text)
    families = fonts.families_for(frozenset("".join(text.get_text() for text in texts)))
    for text in texts:
        text.set_fontfamily(families)
    # Type 42 holds TrueType outlines only, and most CJK fonts have others.
    with (
        matplotlib.rc_context({"pdf.fonttype": 42 if len(families) == 1 else 3}),
        warnings.catch_warnings(),
    ):
        warnings.filterwarnings("ignore", "Glyph .* missing")  # families_for has said so
        figure.savefig(
            file, format=kind, dpi=200, metadata={"CreationDate": None} if kind == "pdf" else None
        )
    figure.set_layout_engine("none")  # it is laid out now
    return file.getvalue()


def learning_curves(data: dict[str, Any]) -> Figure:
    figure = Figure((_WIDTH, 6))
    names = "Euclidean distance\n(lower is better)", "Log-likelihood\n(higher is better)"
    for axes, measure, name in zip(figure.subplots(2), ("ED", "LL"), names, strict=True):
        for number, (method, curve) in enumerate(data[measure].items()):
            axes.plot(
                data["steps"],
                curve["mean"],
                marker=_marker(number),
                markersize=3,
                label=short(method, 24),
            )
            if number == 0:
                axes.fill_between(
                    data["steps"], *np.array(curve["interval"], float).T, alpha=0.12, lw=0
                )
        axes.set(xlabel="Ratings given by the listener", ylabel=name)
        axes.grid(axis="y", color="#eee")
    figure.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=2)
    return figure


def portraits(data: list[dict[str, Any]]) -> Figure:
    figure = Figure((_WIDTH, 0.6 + 3.1 * len(data)))
    for axes, portrait in zip(figure.subplots(len(data), squeeze=False)[:, 0], data, strict=True):
        _plane(axes, f"Listener {short(portrait['listener'])}")
        axes.scatter(
            *np.reshape(portrait["ratings"], (-1, 2)).T, s=16, color="black", alpha=0.25, lw=0
        )
        for rows, shade in ((portrait["background"], _GREY), (portrait["adapted"], colour(1))):
            for row in rows:
                _ellipse(axes, row, shade)
    handles = [
        Line2D([], [], color=_GREY, label="background"),
        Line2D([], [], color=colour(1), label=f"after {data[0]['given']} ratings"),
        Line2D([], [], color="black", alpha=0.4, marker="o", ls="", label="test ratings"),
    ]
    figure.legend(handles=handles, loc="outside lower center", ncols=2)
    return figure


def rated_against_predicted(data: dict[str, Any]) -> Figure:
    figure = Figure((_WIDTH, 6.4))
    for axis, (axes, name) in enumerate(
        zip(figure.subplots(2), ("valence", "arousal"), strict=True)
    ):
        axes.plot([-1, 1], [-1, 1], color=_GREY, lw=1)
        axes.scatter(data["rated"][axis], data["predicted"][axis], s=12, alpha=0.5, lw=0)
        axes.set(xlabel=f"Rated {name}", ylabel=f"Predicted {name}", aspect="equal")
    return figure


def pair_accuracies(table: dict[str, dict[str, dict[str, Any]]]) -> Figure:
    systems = list(dict.fromkeys(system for cells in table.values() for system in cells))
    figure = Figure((_WIDTH, 0.8 + 0.25 * len(table) + 0.12 * len(systems)))
    axes = figure.subplots()
    for number, system in enumerate(systems):
        values = [cells.get(system, {}).get("value") for cells in table.values()]
        places = np.arange(len(table)) + 0.4 * ((number + 0.5) / len(systems) - 0.5)
        axes.plot(
            np.array(values, float), places, _marker(number), markersize=5, label=short(system)
        )
    axes.axvline(50, color="black", lw=0.8, ls=":")
    labels = [", ".join(short(name, 12) for name in pair.split(", ")) for pair in table]
    axes.set_yticks(range(len(table)), labels)
    axes.set(xlabel="Matched accuracy (%)", xlim=(46, 102), ylim=(len(table) - 0.5, -0.5))
    axes.grid(axis="y", color="#eee")
    figure.legend(loc="outside upper center", ncols=2)
    return figure


def confusion(data: dict[str, Any]) -> Figure:
    figure = Figure((_WIDTH, 4))
    axes, counts, names = (
        figure.subplots(),
        np.array(data["counts"]),
        [short(name, 12) for name in data["emotions"]],
    )
    size = min(10, 300 / (len(names) * max(3, len(str(counts.max())))))  # points
    shares = counts / np.maximum(counts.sum(1, keepdims=True), 1)
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    for (row, column), count in np.ndenumerate(counts):
        shade = "white" if shares[row, column] > 0.55 else "black"
        axes.text(column, row, str(count), ha="center", va="center", color=shade, size=size)
    axes.set_xticks(range(len(names)), names, rotation=45, ha="right", rotation_mode="anchor")
    axes.set_yticks(range(len(names)), names)
    axes.set(xlabel="Cluster, by its matched emotion", ylabel="True emotion")
    return figure


def reliability(data: dict[str, Any]) -> Figure:
    figure = Figure((_WIDTH, 4))
    axes = figure.subplots()
    axes.plot([0, 1], [0, 1], color=_GREY, lw=1)
    axes.plot(data["confidence"], data["accuracy"], marker="o", clip_on=False)
    axes.set(xlabel="Mean confidence", ylabel="Matched accuracy", xlim=(0, 1), ylim=(0, 1))
    return figure


def dendrogram(data: dict[str, Any]) -> Figure:
    """Each leaf has a mark in its emotion's colour. Large trees show their top."""
    leaves, names = data["leaves"], data["emotions"]
    count, (links, order) = len(leaves), trees.layout(data["tree"], _MOST_LEAVES)
    figure = Figure((_WIDTH, 3.4 + 0.08 * len(names)))
    axes, strip = figure.subplots(2, 1, sharex=True, height_ratios=(12, 1))
    axes.add_collection(LineCollection(list(links), colors="#555", linewidths=0.7))
    axes.set(ylabel="Height", ylim=(0, 1.03 * links[..., 1].max(initial=0) or 1))
    shown = np.asarray(leaves)[order][:: max(1, count // _MOST_LEAVES)]
    shades = [[matplotlib.colors.to_rgb(colour(number)) for number in shown]]
    strip.imshow(shades, aspect="auto", interpolation="nearest", extent=(-0.5, count - 0.5, 0, 1))
    strip.set_axis_off()
    axes.spines["bottom"].set_visible(False)
    axes.tick_params(bottom=False)
    handles = [
        Line2D([], [], color=colour(n), lw=6, label=short(name, 12)) for n, name in enumerate(names)
    ]
    figure.legend(
        handles=handles, loc="outside lower center", ncols=3, handlelength=0.8, columnspacing=1.2
    )
    return figure


def _marker(number: int) -> str:
    return "osD^v<>PX*"[number % 10]


def short(name: str, room: int = 18) -> str:
    """Cut in the middle to the width of `room` letters. The tables have the whole name."""
    name = printable(name)
    if any(unicodedata.east_asian_width(character) == "W" for character in name):
        room = room * 6 // 10
    return name if len(name) <= room else f"{name[: room // 2]}…{name[1 - room // 2 :]}"


def _plane(axes: Axes, title: str) -> None:
    axes.axhline(0, color="#ddd", lw=1, zorder=0)
    axes.axvline(0, color="#ddd", lw=1, zorder=0)
    axes.set(
        xlim=(-1.1, 1.1),
        ylim=(-1.1, 1.1),
        aspect="equal",
        xlabel="Valence",
        ylabel="Arousal",
        title=title,
    )
    axes.set(xticks=(-1, -0.5, 0, 0.5, 1), yticks=(-1, -0.5, 0, 0.5, 1))


def _ellipse(axes: Axes, row: Sequence[float], shade: str) -> None:
    """Half a standard deviation about the mean, so that many stay legible."""
    variances, directions = np.linalg.eigh([[row[2], row[4]], [row[4], row[3]]])
    angle = np.degrees(np.arctan2(directions[1, 0], directions[0, 0]))
    width, height = np.sqrt(variances)
    axes.add_patch(
        Ellipse((row[0], row[1]), width, height, angle=angle, fill=False, color=shade, alpha=0.7)
    )
