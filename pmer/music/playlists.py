"""Playlists, ranked by one listener's predicted distributions."""

from dataclasses import dataclass
from os.path import realpath

import numpy as np

from pmer.arrays import Array
from pmer.data.matching import SongIndex
from pmer.data.sources import Pathlike, Sources, read_recordings
from pmer.errors import PmerError, UsageError
from pmer.io import outputs
from pmer.io.atomic import write_text
from pmer.music.gaussians import Gaussians
from pmer.music.library import Library
from pmer.music.model import AnyModel, as_listener_model
from pmer.parallel import Workers

Mood = str | tuple[float, float]

# Our own placing of common words around Russell's circumplex, as (valence, arousal).
MOODS = {
    "happy": (0.7, 0.4),
    "excited": (0.5, 0.7),
    "energetic": (0.1, 0.8),
    "tense": (-0.4, 0.5),
    "angry": (-0.6, 0.7),
    "dark": (-0.7, 0.0),
    "sad": (-0.5, -0.5),
    "sleepy": (0.0, -0.8),
    "calm": (0.4, -0.6),
    "relaxed": (0.6, -0.4),
    "neutral": (0.0, 0.0),
}


@dataclass(frozen=True)
class Playlist:
    songs: list[str]
    paths: list[str]  # the song's id where it has no file
    seconds: list[float]
    skipped: dict[str, str]

    def save(self, path: Pathlike, *, force: bool = False) -> None:
        """As extended M3U in UTF-8."""
        lines = ["#EXTM3U", "#PLAYLIST:pmer"]
        for song, file, seconds in zip(self.songs, self.paths, self.seconds, strict=True):
            if len(file.splitlines()) > 1:
                raise PmerError(f"a playlist cannot hold {file!r}, which has a line break")
            lines.append(f"#EXTINF:{round(seconds) or -1},{' '.join(song.split())}")
            lines.append(f"./{file}" if file.startswith("#") else file)
        write_text(outputs.PLAYLIST.check(path, force), "\n".join(lines) + "\n")


def playlist(
    songs: Sources,
    model: AnyModel = None,
    *,
    mood: Mood | None = None,
    to: Mood | None = None,
    like: str | None = None,
    count: int = 20,
    listener: str | None = None,
    jobs: int | None = None,
) -> Playlist:
    """Songs of a mood (a name, or a point), or like a song; with `to`, a path from there."""
    if (mood is None) == (like is None):
        raise UsageError("give either a mood or point, or a song that the others should be like")
    start, end = (None if each is None else _point(each) for each in (mood, to))
    adapted, clips = as_listener_model(model), read_recordings(songs)
    if len(names := adapted.chosen(listener)) > 1:
        raise UsageError(f"choose one listener of {', '.join(names[:10])}")
    example = None if like is None else _row_of(like, SongIndex(clips))
    library = Library.of(clips, adapted, Workers(jobs))
    if example is not None and library.errors[example]:
        raise PmerError(f"{like}: {library.errors[example]}")
    rows = np.flatnonzero(library.usable & (np.arange(len(clips)) != example))
    person = adapted.listener(names[0], library.encoded)
    predicted = person.predict(library.encoded[rows])
    if start is None:  # how likely the two songs are to get the same rating
        (start,), covariance = person.predict(library.encoded[example, None])
        predicted = Gaussians(predicted.mean, predicted.covariance + covariance)
    rows = rows[_ranked(predicted, start, end, min(count, len(rows)))]
    ids = clips.ids[rows].tolist()
    paths = [
        p if isinstance(p, str) and p else i for p, i in zip(clips.paths[rows], ids, strict=True)
    ]
    return Playlist(ids, paths, library.seconds[rows].tolist(), library.skipped)


def _ranked(predicted: Gaussians, start: Array, end: Array | None, count: int) -> Array:
    if end is None:
        return np.argsort(-predicted.log_density(start), kind="stable")[:count]
    from scipy.optimize import linear_sum_assignment

    waypoints = np.linspace(start, end, count)[:, None]
    return linear_sum_assignment(predicted.log_density(waypoints), maximize=True)[1]


def _point(mood: Mood) -> Array:
    try:
        named = isinstance(mood, str) and (MOODS.get(mood.strip().lower()) or mood.split(","))
        point = np.array(named or mood, float)
    except ValueError:
        raise UsageError(f"no mood is named {mood!r}: choose from {', '.join(MOODS)}") from None
    if point.shape != (2,) or not np.abs(point).max() <= 1:
        raise UsageError(f"a point is a valence and an arousal, each from -1 to 1, not {mood}")
    return point


def _row_of(name: str, index: SongIndex) -> int:
    """By id, or by the path of its file."""
    if (row := index.named(name)) is not None:
        return row
    wanted = realpath(name)
    for row, path in enumerate(index.songs.paths):
        if isinstance(path, str) and path and realpath(path) == wanted:
            return row
    raise PmerError(index.why_missing(name))
