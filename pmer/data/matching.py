"""Finding the song that a rating or a name means."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from pmer.arrays import Array
from pmer.data.folders import without_extension
from pmer.data.leaks import check_ratings_hidden
from pmer.data.ratings import Rating, Ratings
from pmer.data.recordings import Recordings
from pmer.errors import PmerError, Problems
from pmer.io.cache import Cache, file_state
from pmer.io.decoders import stream_fingerprint
from pmer.io.tables import clean
from pmer.parallel import Workers


class SongIndex:
    def __init__(self, songs: Recordings, workers: Workers | None = None) -> None:
        self.songs, self._workers = songs, workers or Workers(1)
        self._by_id = {name: row for row, name in enumerate(songs.ids)}
        self._fingerprints: dict[int, str] = {}

    def named(self, name: str) -> int | None:
        rows = self._candidates(name)
        if len(rows) > 1:
            raise PmerError(f"{name} may mean {' or '.join(self.songs.ids[rows])}")
        return rows[0] if rows else None

    def fingerprint(self, row: int) -> str:
        """Empty where the song is not a readable audio file."""
        if row not in self._fingerprints:
            self._fingerprints[row] = self._compute_fingerprint(row)
        return self._fingerprints[row]

    def find(self, rating: Rating) -> int | None:
        """A rating with a fingerprint goes to that audio, whatever its name is now."""
        if (
            not rating.fingerprint
            or not isinstance(self.songs.paths[0], str)
            or self.songs.imported
        ):
            return self.named(rating.song)
        for row in self._candidates(rating.song):
            if self.fingerprint(row) == rating.fingerprint:
                return row
        return self._by_fingerprint.get(rating.fingerprint)

    def find_all(self, ratings: Sequence[Rating]) -> Array:
        rows, problems = [], Problems()
        for rating in ratings:
            try:
                if (row := self.find(rating)) is None:
                    raise PmerError(self.why_missing(rating.song))
                rows.append(row)
            except PmerError as error:
                problems.add(f"{rating.where}: {error}")
        problems.raise_any()
        return np.array(rows, np.intp)

    def why_missing(self, name: str) -> str:
        if self.named(name) is not None:
            return f"{name} is now other audio than was rated, and no song has the rated audio"
        near = self._by_hint.get(_hint(name))
        return f"there is no audio or vector for the song {name}" + (
            f"; did you mean {near}?" if near else ""
        )

    def with_groups(self, ratings: Sequence[Rating], rows: Array) -> Recordings:
        """The songs, with the groups that the ratings give them."""
        groups = self.songs.groups.copy()
        for rating, row in zip(ratings, rows, strict=True):
            if rating.group and groups[row].casefold() not in ("", rating.group.casefold()):
                raise PmerError(f"{rating.where}: {rating.song} is already in group {groups[row]}")
            groups[row] = rating.group.casefold() or groups[row]
        return replace(self.songs, groups=groups)

    def _candidates(self, name: str) -> list[int]:
        """By id, or as people also write it: with its extension, or with Windows' separators."""
        if name in self._by_id:
            return [self._by_id[name]]
        loose, known = _loose(name), self._by_loose_name
        return known.get(loose) or known.get(without_extension(loose)) or self._at_path(loose)

    def _at_path(self, name: str) -> list[int]:
        """An experiment's log names stimuli/a.wav where the id is a."""
        parts = without_extension(name).split("/")
        found = self._by_file_name.get(parts[-1], {})
        return [row for row, own in found.items() if own[-len(parts) :] == parts]

    def _compute_fingerprint(self, row: int) -> str:
        path, cache = self.songs.paths[row], Cache.of_user()
        if not path or not isinstance(path, str):
            return ""
        key = f"fingerprint {file_state(path)}"
        if (stored := cache.get(key)) is None:
            try:
                stored = stream_fingerprint(path).encode()
            except PmerError:
                return ""
            cache.put(key, stored)
        span = self.songs.starts[row], self.songs.ends[row]
        return stored.decode() + ("" if np.isnan(span).all() else "@{:g}-{:g}".format(*span))

    @cached_property
    def _by_fingerprint(self) -> dict[str, int]:
        rows = range(len(self.songs))
        marks = self._workers.map_in_batches(self.fingerprint, rows, "Finding moved songs")
        return dict(zip(marks, rows, strict=True))

    @cached_property
    def _by_loose_name(self) -> dict[str, list[int]]:
        rows = defaultdict(list)
        for name, row in self._by_id.items():
            for loose in {_loose(name), without_extension(_loose(name))}:
                rows[loose].append(row)
        return rows

    @cached_property
    def _by_file_name(self) -> dict[str, dict[int, list[str]]]:
        rows: dict[str, dict[int, list[str]]] = defaultdict(dict)
        for row, path in enumerate(self.songs.paths):
            place = path if path and isinstance(path, str) else self.songs.ids[row]
            parts = without_extension(_loose(place)).split("/")
            rows[parts[-1]][row] = parts
        return rows

    @cached_property
    def _by_hint(self) -> dict[str, str]:
        return {_hint(name): name for name in self._by_id}


def rated_songs(
    songs: Recordings, rows: Sequence[Rating], workers: Workers | None = None
) -> tuple[Recordings, Ratings]:
    """The songs that have ratings, and one rating of each from each listener."""
    if not rows:
        raise PmerError("there are no ratings")
    index = SongIndex(songs, workers)
    found = index.find_all(rows)
    rated, renumbered = np.unique(found, return_inverse=True)
    taken, ratings = index.with_groups(rows, found).take(rated), Ratings.of(rows, renumbered)
    sums = np.column_stack([np.bincount(ratings.songs, axis) for axis in ratings.values.T])
    check_ratings_hidden(taken, sums / np.bincount(ratings.songs)[:, None])
    return taken, ratings


def _loose(name: str) -> str:
    return " ".join(clean(name).split()).replace("\\", "/").removeprefix("./")


def _hint(name: str) -> str:
    """Spreadsheets drop leading zeros, and people drop folders and capitals."""
    return (
        without_extension(_loose(name)).rpartition("/")[2].casefold().lstrip("0").removesuffix(".0")
    )
