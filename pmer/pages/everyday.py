"""Pages that show a user's own clusters and songs."""

from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import matplotlib
import numpy as np

from pmer.arrays import Array, positions_by_value
from pmer.errors import PmerError
from pmer.io.audio import Audio, excerpt
from pmer.pages import plots
from pmer.pages.page import data_address, write_page

if TYPE_CHECKING:
    from pmer.music import Moods
    from pmer.speech import Clusters

_MOST_DOTS = 5000
_MOST_PLAYABLE_CLUSTERS = 30
_MOST_LISTENERS = _MOST_TIMELINES = 12
_EXCERPT_SECONDS = 8


def write_clusters_page(clusters: "Clusters", path: Path) -> None:
    found, hints = clusters.found, clusters.hints
    points = np.pad(found.points[:, :2], ((0, 0), (0, max(0, 2 - found.points.shape[1]))))
    low, high = points.min(0), points.max(0)
    places = (2 * points - low - high) / ((high - low).max() or 1)
    dots = [
        (
            *places[n],
            plots.colour(found.labels[n]),
            f"{clusters.ids[clusters.rows[n]]}: cluster {found.labels[n]}, "
            f"confidence {found.confidence[n]:.2f}",
        )
        for n in _thinned(len(places))
    ]
    groups = [
        {
            "colour": plots.colour(label),
            "size": int(np.sum(found.labels == label)),
            "hint": hints[label],
            "clips": [
                (
                    clusters.ids[row],
                    _sound(clusters, row) if label < _MOST_PLAYABLE_CLUSTERS else "",
                )
                for row in rows
            ],
        }
        for label, rows in enumerate(clusters.typical)
    ]
    with matplotlib.rc_context(plots.STYLE):
        tree = plots.dendrogram(
            found.tree, found.labels, [f"cluster {n}" for n in range(len(hints))]
        )
        picture = data_address(plots.encode(tree, "png"), "image/png")
    write_page(
        path,
        "clusters.html",
        count=len(places),
        dots=dots,
        groups=groups,
        tree=picture,
        skipped=clusters.skipped,
    )


def write_moods_page(moods: "Moods", path: Path) -> None:
    listeners: list[dict[str, Any]] = []
    usable = np.flatnonzero(moods.errors == "")
    for name, own in list(positions_by_value(moods.listeners[usable]).items())[:_MOST_LISTENERS]:
        songs = {
            song: usable[own[rows]]
            for song, rows in positions_by_value(moods.songs[usable[own]]).items()
        }
        means = [(song, *moods.mean[rows].mean(0)) for song, rows in songs.items()]
        shown = [means[number] for number in _thinned(len(means))]
        dots = [
            (v, a, plots.colour(0), f"{song}: valence {v:.2f}, arousal {a:.2f}")
            for song, v, a in shown
        ]
        timed = {
            song: np.column_stack([moods.spans[rows].mean(1), moods.mean[rows]])
            for song, rows in songs.items()
            if len(rows) > 1
        }
        timeline = ""
        if timed:
            with matplotlib.rc_context(plots.STYLE):
                figure = plots.through_time(dict(list(timed.items())[:_MOST_TIMELINES]))
                timeline = data_address(plots.encode(figure, "png"), "image/png")
        listeners.append({"name": name, "dots": dots, "songs": shown, "timeline": timeline})
    write_page(
        path,
        "moods.html",
        count=len(set(moods.songs[usable])),
        listeners=listeners,
        skipped=moods.skipped,
    )


def _thinned(count: int) -> Array:
    return np.arange(0, count, -(-count // _MOST_DOTS))


def _sound(clusters: "Clusters", row: int) -> str:
    clips = clusters.clips
    if clips.paths[row]:
        with suppress(PmerError), Audio(clips.paths[row]) as audio:
            return data_address(
                excerpt(audio, clips.starts[row], clips.ends[row], _EXCERPT_SECONDS, "MP3"),
                "audio/mpeg",
            )
    return ""
