"""Pages for exploring a user's own clips and songs by ear."""

from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from pmer.arrays import Array, positions_by_value
from pmer.data.recordings import Recordings
from pmer.pages import trees
from pmer.pages.page import colour, plain, write_page
from pmer.pages.playback import playback
from pmer.parallel import Workers

if TYPE_CHECKING:
    from pmer.music import Moods
    from pmer.speech import Clusters, Emotions

_CLIP_SECONDS, _SONG_SECONDS = 30, 10  # the most of each that a page holds
_TYPICAL = 3
_MERGES_DRAWN = 150


def write_clusters_page(
    clusters: Clusters, path: Path, *, force: bool = False, jobs: int | None = None
) -> None:
    found, rows, hints = clusters.found, clusters.rows, clusters.hints
    points = np.pad(found.points[:, :2], ((0, 0), (0, max(0, 2 - found.points.shape[1]))))
    low, high = points.min(0), points.max(0)
    groups = [
        {
            "name": f"{n} ({hint}?)" if hint else str(n),
            "typical": np.searchsorted(rows, own).tolist(),
        }
        for n, (hint, own) in enumerate(zip(hints, clusters.typical, strict=True))
    ]
    emotional = np.array([hint != "neutral" for hint in hints])[found.labels]
    columns = {
        "group": found.labels,
        "point": 0.96 * (2 * points - low - high) / ((high - low).max() or 1),
        "strength": emotional * clusters.confidence[rows],
    }
    values = _speech_values(clusters, groups, columns, path, Workers(jobs))
    write_page(path, "clusters.html", force=force, tree=_tree(found.tree, found.labels), **values)


def write_emotions_page(
    emotions: Emotions, path: Path, *, force: bool = False, jobs: int | None = None
) -> None:
    rows, names = emotions.rows, list(emotions.names)
    labels = np.array([names.index(name) for name in emotions.emotions[rows]], int)
    probabilities = emotions.probabilities[rows]
    surest = np.argsort(-emotions.confidence[rows], kind="stable")
    groups = [
        {"name": name, "typical": surest[labels[surest] == n][:_TYPICAL].tolist()}
        for n, name in enumerate(names)
    ]
    neutral = probabilities[:, [name == "neutral" for name in names]]
    columns = {
        "group": labels,
        "point": emotions.plane[rows],
        "strength": 1 - neutral[:, 0] if neutral.size else emotions.confidence[rows],
        "probabilities": probabilities,
        "outlined": emotions.given[rows],
    }
    values = _speech_values(emotions, groups, columns, path, Workers(jobs))
    write_page(path, "emotions.html", force=force, **values)


def write_moods_page(
    moods: Moods, path: Path, *, force: bool = False, jobs: int | None = None
) -> None:
    usable = moods.errors == ""
    by_song = {
        name: own for name, own in positions_by_value(moods.songs).items() if usable[own].any()
    }
    first = np.array([own[0] for own in by_song.values()], int)
    listeners: dict[str, list[dict[str, Any]]] = {}
    for key, own in enumerate(by_song.values()):
        for listener, places in positions_by_value(moods.listeners[own]).items():
            listeners.setdefault(listener, []).append({"key": key} | _mood(moods, own[places]))
    songs = Recordings.of(
        by_song,
        paths=moods.paths[first].tolist(),
        channels=moods.channels[first].tolist(),
        starts=[moods.spans[own, 0].min() for own in by_song.values()],
        ends=[moods.spans[own, 1].max() for own in by_song.values()],
    )
    timed = len(moods.songs) > len(set(moods.songs)) * len(listeners)
    spread = np.random.default_rng(0).permutation(len(songs))
    sound = playback(songs, spread, path, Workers(jobs), longest=_SONG_SECONDS, previews=not timed)
    names = moods.captions[first]
    items = [
        {"name": name, "id": song} | own
        for name, song, own in zip(names, by_song, sound.sounds, strict=True)
    ]
    write_page(
        path,
        "moods.html",
        force=force,
        data={"items": items, "files": sound.files, "listeners": list(listeners.items())},
        sound_note=sound.note,
        notes=[],
        timed=timed,
        skipped={name: cause for name, cause in moods.skipped.items() if name not in by_song},
    )


def _mood(moods: Moods, rows: Array) -> dict[str, Any]:
    """One listener's entries for one song. In its course, a window without a mood has no point."""
    heard = moods.errors[rows] == ""
    mood: dict[str, Any] = {"point": plain(moods.mean[rows[heard]].mean(0, keepdims=True))[0]}
    if moods.rated[rows].any():
        mood["outlined"] = True
    if notes := set(moods.notes[rows[heard]]) - {""}:
        mood["note"] = "; ".join(sorted(notes)) + (
            "" if all(moods.notes[rows[heard]]) else ", in part"
        )
    if len(rows) > 1:
        rows = rows[np.argsort(moods.spans[rows, 0])]
        mood["course"] = [*zip(*plain(moods.spans[rows].T), plain(moods.mean[rows]), strict=True)]
    return mood


def _speech_values(
    result: Clusters | Emotions,
    groups: list[dict[str, Any]],
    columns: dict[str, Array],
    page: Path,
    workers: Workers,
) -> dict[str, Any]:
    """What both speech pages show. `columns` and the groups' typical clips follow its `rows`."""
    rows = result.rows
    clips, confidence = result.clips.take(rows), result.confidence[rows]
    clips.starts[:], clips.ends[:] = result.spans[rows].T
    # Typical clips come first; then the most emotional and the most doubtful, by turns.
    ranks = np.minimum(
        np.argsort(np.argsort(-columns["strength"])), np.argsort(np.argsort(confidence))
    )
    for group in groups:
        ranks[group["typical"]] = np.arange(len(group["typical"])) - _TYPICAL
    sound = playback(clips, np.argsort(ranks, kind="stable"), page, workers, longest=_CLIP_SECONDS)
    voices = result.voices[rows]
    columns = columns | {"name": clips.ids, "confidence": confidence, "voice": voices}
    cells = zip(*map(plain, columns.values()), strict=True)
    items = [
        dict(zip(columns, values, strict=True)) | own
        for values, own in zip(cells, sound.sounds, strict=True)
    ]
    groups = [group | {"colour": colour(n)} for n, group in enumerate(groups)]
    return {
        "data": {
            "items": items,
            "files": sound.files,
            "groups": groups,
            "recordings": _long_recordings(clips),
        },
        "sound_note": sound.note,
        "notes": result.notes,
        "skipped": result.skipped,
    }


def _long_recordings(clips: Recordings) -> list[dict[str, Any]]:
    """The files that hold several clips, each with its clips in order of time."""
    files = np.array([path if isinstance(path, str) else "" for path in clips.paths], object)
    return [
        {
            "name": Path(*Path(path).parts[-2:]).as_posix(),
            "turns": own[np.argsort(clips.starts[own])].tolist(),
        }
        for path, own in positions_by_value(files).items()
        if path and len(own) > 1
    ]


def _tree(tree: Array, labels: Array) -> dict[str, Any] | None:
    """Lines and a strip of colours in the unit square."""
    if not len(tree):
        return None
    (links, order), top = trees.layout(tree, _MERGES_DRAWN), 1.05 * tree[:, 2].max() or 1
    corners = (links + np.array([0.5, 0])) / [len(order), top]
    return {
        "path": "".join(
            "M" + "L".join(f"{x:.4f} {1 - y:.4f}" for x, y in link) for link in corners
        ),
        "strip": [
            (colour(label), len(list(run))) for label, run in groupby(labels[order].tolist())
        ],
        "top": top,
        "heights": tree[:, 2].tolist(),
        "drawn": len(links),
    }
