"""Artists and titles, as the songs' files state them."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from tinytag import TinyTag

from pmer.arrays import Array, texts
from pmer.data.recordings import Recordings


class Tags(NamedTuple):
    """One entry a song; empty where there is no tag."""

    artists: Array
    titles: Array

    def captions(self, ids: Array) -> Array:
        """As a player shows them: "Artist – Title", with the id in place of a missing title."""
        titles = np.where(self.titles == "", ids, self.titles)
        return np.where(self.artists == "", titles, self.artists + " – " + titles)


def files_of(songs: Recordings) -> Array:
    """Each song's path; empty for a vector, or for audio in memory."""
    return texts(path if isinstance(path, str) else "" for path in songs.paths)


def tags_of(songs: Recordings) -> Tags:
    files = files_of(songs)
    found = {file: _read(file) for file in set(files)}
    return Tags(texts(found[file][0] for file in files), texts(found[file][1] for file in files))


def grouped_by_artist(songs: Recordings) -> Recordings:
    """The artist stands in for a missing group, so that folds keep an artist's songs together."""
    artists = texts(artist.casefold() for artist in tags_of(songs).artists)
    return replace(songs, groups=np.where(songs.groups == "", artists, songs.groups))


def _read(file: str) -> tuple[str, str]:
    try:
        tag = TinyTag.get(file, duration=False)
    except Exception:  # the parser raises many kinds, and broken tags must not cost the song
        return "", ""
    return _one_line(tag.artist or tag.albumartist), _one_line(tag.title)


def _one_line(text: str | None) -> str:
    return " ".join((text or "").replace("\0", " ").split())
