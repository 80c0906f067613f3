"""Figures, each from plain data."""

import io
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

from pmer.arrays import Array
from pmer.pages import trees
from pmer.pages.page import colour

_GREY = "#9a9a9a"
_MOST_LEAVES = 2000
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
    file = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure.savefig(
            file, format=kind, dpi=130, metadata={"CreationDate": None} if kind == "pdf" else None
        )
    return file.getvalue()


def learning_curves(data: dict[str, Any]) -> Figure:
    figure = Figure((9, 3.8))
    names = "Euclidean distance (lower is better)", "Log-likelihood (higher is better)"
    for axes, measure, name in zip(figure.subplots(1, 2), ("ED", "LL"), names, strict=True):
        for number, (method, curve) in enumerate(data[measure].items()):
            axes.plot(
                data["steps"], curve["mean"], marker="osD^v"[number % 5], markersize=3, label=method
            )
            if number == 0:
                axes.fill_between(
                    data["steps"], *np.array(curve["interval"], float).T, alpha=0.12, lw=0
                )
        axes.set(xlabel="Ratings given by the listener", ylabel=name)
        axes.grid(axis="y", color="#eee")
    figure.axes[0].legend()
    return figure


def portraits(data: list[dict[str, Any]]) -> Figure:
    figure = Figure((9, 4.8))
    for axes, portrait in zip(figure.subplots(1, len(data), squeeze=False)[0], data, strict=True):
        _plane(axes, f"Listener {portrait['listener'][:12]}")
        axes.scatter(
            *np.reshape(portrait["ratings"], (-1, 2)).T, s=16, color="black", alpha=0.25, lw=0
        )
        for rows, shade in ((portrait["background"], _GREY), (portrait["adapted"], colour(1))):
            for row in rows:
                _ellipse(axes, row, shade)
    handles = [
        Line2D([], [], color=_GREY, label="background"),
        Line2D([], [], color=colour(1), label=f"after {data[0]['given']} ratings"),
        Line2D(
            [], [], color="black", alpha=0.4, marker="o", ls="", label="the listener's test ratings"
        ),
    ]
    figure.legend(handles=handles, loc="outside lower center", ncols=3)
    return figure


def rated_against_predicted(data: dict[str, Any]) -> Figure:
    figure = Figure((8, 4))
    for axis, (axes, name) in enumerate(
        zip(figure.subplots(1, 2), ("valence", "arousal"), strict=True)
    ):
        axes.plot([-1, 1], [-1, 1], color=_GREY, lw=1)
        axes.scatter(data["rated"][axis], data["predicted"][axis], s=12, alpha=0.5, lw=0)
        axes.set(xlabel=f"Rated {name}", ylabel=f"Predicted {name}", aspect="equal")
    return figure


def pair_accuracies(table: dict[str, dict[str, dict[str, Any]]]) -> Figure:
    figure = Figure((9, 3.6))
    axes, systems = figure.subplots(), list(next(iter(table.values())))
    width = 0.8 / len(systems)
    for number, system in enumerate(systems):
        values = [cells[system]["value"] for cells in table.values()]
        axes.bar(np.arange(len(table)) + (number + 0.5) * width - 0.4, values, width, label=system)
    axes.axhline(50, color="black", lw=0.8, ls=":")
    labels = [pair.replace(", ", "\n") for pair in table]
    axes.set_xticks(range(len(table)), labels, rotation=90 if len(table) > 12 else 0)
    axes.set(ylabel="Accuracy (%)", ylim=(0, 100))
    figure.legend(loc="outside upper center", ncols=len(systems))
    return figure


def confusion(data: dict[str, Any]) -> Figure:
    figure = Figure((5.2, 4.4))
    axes, counts, names = figure.subplots(), np.array(data["counts"]), data["emotions"]
    shares = counts / np.maximum(counts.sum(1, keepdims=True), 1)
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    for (row, column), count in np.ndenumerate(counts):
        shade = "white" if shares[row, column] > 0.55 else "black"
        axes.text(column, row, str(count), ha="center", va="center", color=shade)
    axes.set_xticks(range(len(names)), names, rotation=30, ha="right")
    axes.set_yticks(range(len(names)), names)
    axes.set(xlabel="Cluster, named after its matched emotion", ylabel="True emotion")
    return figure


def reliability(data: dict[str, Any]) -> Figure:
    figure = Figure((4.2, 4))
    axes = figure.subplots()
    axes.plot([0, 1], [0, 1], color=_GREY, lw=1)
    axes.plot(data["confidence"], data["accuracy"], marker="o", clip_on=False)
    axes.set(
        xlabel="Mean confidence", ylabel="Share in the right cluster", xlim=(0, 1), ylim=(0, 1)
    )
    return figure


def dendrogram(tree: Array, leaves: Array, names: Sequence[str]) -> Figure:
    """Each leaf has a mark in the colour of its entry in `names`. Large trees show their top."""
    count, (links, order) = len(leaves), trees.layout(tree, _MOST_LEAVES)
    figure = Figure((9, 3.8))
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
        Line2D([], [], color=colour(n), lw=6, label=name) for n, name in enumerate(names[:16])
    ]
    figure.legend(handles=handles, loc="outside lower center", ncols=min(len(names), 6))
    return figure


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
