"""Playlists, ranked by one listener's predicted distributions."""

import re
from dataclasses import dataclass
from difflib import get_close_matches
from os.path import realpath
from pathlib import PurePath
from unicodedata import combining, normalize

import numpy as np

from pmer.arrays import Array, texts
from pmer.core.circumplex import MOODS
from pmer.data.copies import find_copies
from pmer.data.folders import without_extension
from pmer.data.matching import SongIndex
from pmer.data.sources import Pathlike, Sources, read_recordings
from pmer.errors import PmerError, UsageError, whole
from pmer.io import outputs
from pmer.music.gaussians import Gaussians
from pmer.music.library import Library
from pmer.music.model import COPY_GAP, EDIT_GAP, AnyModel, MusicModel, as_listener_model
from pmer.music.tags import files_of, tags_of
from pmer.parallel import Workers

Mood = str | tuple[float, float]


@dataclass(frozen=True)
class Playlist:
    songs: list[str]
    paths: list[str]  # the song's id where it has no file
    seconds: list[float]
    skipped: dict[str, str]
    captions: list[str]  # "Artist – Title", or the id

    def save(self, path: Pathlike, *, force: bool = False) -> None:
        """As extended M3U in UTF-8."""
        lines = ["#EXTM3U", "#PLAYLIST:pmer"]
        for song, file, seconds in zip(self.captions, self.paths, self.seconds, strict=True):
            if len(file.splitlines()) > 1:
                raise PmerError(f"a playlist cannot hold {file!r}, which has a line break")
            lines.append(f"#EXTINF:{round(seconds) or -1},{' '.join(song.split())}")
            lines.append(f"./{file}" if file.startswith("#") else file)
        outputs.PLAYLIST.write_text(path, "\n".join(lines) + "\n", force)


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
    adapted, clips, workers = as_listener_model(model), read_recordings(songs), Workers(jobs)
    count = whole(count, "count")
    if len(names := adapted.chosen(listener)) > 1:
        raise UsageError(f"choose one listener of {', '.join(names[:10])}")
    example = None if like is None else _row_of(like, SongIndex(clips))
    library = Library.of(clips, adapted, workers)
    if example is not None and library.errors[example]:
        raise PmerError(f"{like}: {library.errors[example]}")
    (mean, covariance), _, familiarity = library.place(adapted, names[0])
    if start is None:  # how likely the two songs are to get the same rating
        start, covariance = mean[example], covariance + covariance[example]
    allowed = library.usable & (np.arange(len(clips)) != example)
    while True:
        rows = np.flatnonzero(allowed)
        predicted = Gaussians(mean[rows], covariance[rows])
        rows = rows[_ranked(predicted, familiarity[rows], start, end, min(count, len(rows)))]
        listed = rows if example is None else np.r_[example, rows]
        if not len(copies := _later_copies(listed, library, adapted.base, workers)):
            break
        allowed[copies] = False
    chosen = clips.take(rows)
    return Playlist(
        chosen.ids.tolist(),
        np.where((files := files_of(chosen)) == "", chosen.ids, files).tolist(),
        library.seconds[rows].tolist(),
        library.skipped,
        tags_of(chosen).captions(chosen.ids).tolist(),
    )


def _ranked(
    predicted: Gaussians, familiarity: Array, start: Array, end: Array | None, count: int
) -> Array:
    """A wide ellipse reaches every mood, so a song also counts only as far as it is familiar."""
    log_weight = np.log(familiarity + 1e-300)
    if end is None:
        return np.argsort(-predicted.log_density(start) - log_weight, kind="stable")[:count]
    from scipy.optimize import linear_sum_assignment

    waypoints = np.linspace(start, end, count)[:, None]
    return linear_sum_assignment(predicted.log_density(waypoints) + log_weight, maximize=True)[1]


def _later_copies(rows: Array, library: Library, model: MusicModel, workers: Workers) -> Array:
    """The rows that repeat an earlier one. Audio is compared only where features leave a doubt."""
    encoded, songs = library.encoded[rows], library.songs.take(rows)
    gaps = model.gaps(encoded, encoded)
    if (plain := np.tril(gaps < COPY_GAP, -1).any(axis=1)).any():
        return rows[plain]
    stems = texts(PurePath(without_extension(name)).name for name in songs.ids)
    titles = np.where((titles := tags_of(songs).titles) == "", stems, titles)
    similar = (np.minimum(gaps, gaps.T) < EDIT_GAP) | (titles == titles[:, None])
    suspects = np.flatnonzero(similar.sum(axis=1) > 1)
    firsts = find_copies(songs.take(suspects), workers)
    return rows[suspects[firsts != np.arange(len(suspects))]]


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
    """By id, by the path of its file, or by its title, alone or after its artist."""
    if (row := index.named(name)) is not None:
        return row
    wanted = realpath(name)
    for row, path in enumerate(files_of(index.songs)):
        if path and realpath(path) == wanted:
            return row
    tags, words = tags_of(index.songs), _words(name)
    captions = tags.captions(index.songs.ids)
    rows = [
        row
        for row, title in enumerate(tags.titles)
        if title and words in (_words(title), _words(captions[row]))
    ]
    if not rows:
        near = get_close_matches(name, tags.titles.tolist(), 1)
        raise PmerError(
            f"no song has the title {name}; did you mean {near[0]}?"
            if near
            else index.why_missing(name)
        )
    if len({_words(caption) for caption in captions[rows]}) > 1:
        raise PmerError(f"{name} may mean {' or '.join(sorted(set(captions[rows]))[:10])}")
    return rows[0]


def _words(text: str) -> tuple[str, ...]:
    """Without the case, accents and punctuation that people do not type alike."""
    plain = "".join(c for c in normalize("NFKD", text.casefold()) if not combining(c))
    return tuple(re.findall(r"\w+", re.sub("['’]", "", plain))) or (plain,)
