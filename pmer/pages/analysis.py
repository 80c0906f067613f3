"""The page of `pmer music analyse`."""

from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib.figure import Figure

from pmer.arrays import Array
from pmer.music.studies import Study
from pmer.music.studies.agreement import MEASURES
from pmer.music.studies.listeners import FEWEST_SONGS
from pmer.music.tags import Tags
from pmer.pages import plots
from pmer.pages.page import colour, data_address, write_page
from pmer.pages.playback import addresses

_MOST_ROWS = 300  # of a table in the page; the CSV files have all
_SIZE = 4.2, 3.6  # inches


def write_study_page(study: Study, path: Path, *, force: bool = False) -> None:
    flags, count = study.listeners["flag"], len(study.songs["song"])
    judged = np.isfinite([study.listeners[f"{axis}_gain"] for axis in study.axes]).any(axis=0)
    with matplotlib.rc_context(plots.STYLE):
        drawn = {"songs": _songs(study)} | (
            {"listeners": _listeners(study)} if judged.any() else {}
        )
        pictures = {
            name: data_address(plots.encode(figure, "png"), "image/png")
            for name, figure in drawn.items()
        }
    shown = np.arange(min(count, _MOST_ROWS))
    captions = Tags(study.songs["artist"], study.songs["title"]).captions(study.songs["song"])
    songs = _rows(study.songs | {"caption": captions}, shown)
    for song, file, span in zip(songs, study.paths, study.spans, strict=False):
        times = ",".join("" if np.isnan(time) else f"{time:g}" for time in span).rstrip(",")
        fragment = f"#t={times}" if times else ""
        song["sources"] = [each + fragment for each in addresses(file, path)] if file else []
    write_page(
        path,
        "analysis.html",
        force=force,
        study=study,
        stem=path.with_suffix("").name,
        pictures=pictures,
        measures=MEASURES,
        agreement=_rows(study.agreement, np.arange(len(study.agreement["axis"]))),
        songs=songs,
        listeners=_rows(study.listeners, np.argsort(flags == "", kind="stable")[:_MOST_ROWS]),
        flagged=int(np.sum(flags != "")),
        unjudged=int(np.sum(~judged)),
        fewest_songs=FEWEST_SONGS,
        repeated=any(study.listeners[f"{axis}_repeats"].any() for axis in study.axes),
        grouped=study.listeners["group"].any(),
        number=_number,
        skipped=study.skipped,
    )


def _rows(columns: dict[str, Array], rows: Array) -> list[dict[str, Any]]:
    return [{name: column[row] for name, column in columns.items()} for row in rows]


def _number(value: float) -> str:
    return "–" if np.isnan(value) else f"{value:z.2f}".replace("-", "−")


def _songs(study: Study) -> Figure:
    """On the plane; with one axis, in the order of their means."""
    figure = Figure(_SIZE)
    axes = figure.subplots()
    *others, last = (
        [study.songs[f"{axis}_{n}"] for n in ("mean", "low", "high")] for axis in study.axes
    )
    places = others[0][0] if others else last[0].argsort().argsort() + 1
    style: Any = {"color": colour(5), "alpha": min(0.8, 40 / len(places)), "linewidth": 1}
    axes.vlines(places, last[1], last[2], **style)
    axes.scatter(places, last[0], min(16, 4000 / len(places)), zorder=3, linewidth=0)
    axes.set(xlabel="Songs, by their mean", ylabel=study.axes[-1].capitalize(), ylim=study.scale)
    if others:
        axes.hlines(last[0], others[0][1], others[0][2], **style)
        axes.set(xlabel="Valence", xlim=study.scale, aspect="equal")
    return figure


def _listeners(study: Study) -> Figure:
    figure = Figure(_SIZE)
    kinds = np.array([flag.partition(" ")[0] for flag in study.listeners["flag"]])
    panels = np.atleast_1d(figure.subplots(1, len(study.axes), sharey=True))
    for axes, axis in zip(panels, study.axes, strict=True):
        offset, gain = (study.listeners[f"{axis}_{name}"] for name in ("offset", "gain"))
        for number, (kind, marker) in enumerate((("", "o"), ("careless", "x"), ("reversed", "v"))):
            if (own := kinds == kind).any():
                label = kind or "unflagged"
                axes.scatter(offset[own], gain[own], 16, colour(number), marker=marker, label=label)
        axes.axhline(0, color="#ccc", zorder=0)
        axes.set(xlabel=f"Offset in {axis}")
    panels[0].set(ylabel="Gain")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside upper center", ncols=3)
    return figure
