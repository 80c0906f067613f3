"""A background model, and one that has been adapted to listeners."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import ClassVar

import numpy as np

from pmer import starter
from pmer.arrays import Array, blanks, texts
from pmer.config import Settings
from pmer.data.extraction import extract_features
from pmer.data.feature_table import FeatureTable
from pmer.data.folders import without_extension
from pmer.data.ratings import Ratings
from pmer.data.recordings import Recordings
from pmer.data.sources import Pathlike
from pmer.data.training import Training
from pmer.errors import PmerError
from pmer.io import archive
from pmer.io.atomic import editing
from pmer.music.aeg.acoustic import train_acoustic_model
from pmer.music.background import Listener
from pmer.music.features import extractor
from pmer.music.given_ratings import GivenRatings
from pmer.music.kernel.columns import squared_distances
from pmer.music.settings import AdaptSettings
from pmer.music.song_model import SongModel, train_song_model
from pmer.parallel import Workers, one_blas_thread

UNNAMED_LISTENER = "me"
SECTIONS = ("seed", "music_features", "acoustic", "background", "adaptation")
# In the units of `MusicModel.gaps`: how far re-encoding moves a song, and how far trimming may.
COPY_GAP, EDIT_GAP = 0.12, 0.5
_ROUNDING, _FEWEST_COORDINATES = 1e-4, 32


@dataclass(frozen=True)
class MusicModel:
    KIND: ClassVar[str] = "music-model"

    training: Training
    songs: SongModel

    @classmethod
    def fit(
        cls, songs: Recordings, ratings: Ratings, settings: Settings, workers: Workers
    ) -> MusicModel:
        """Stages 1 to 3 of a recipe run these same steps on each split."""
        features = extract_features(songs, extractor(settings.music_features), workers)
        rows = np.flatnonzero(features.usable)
        acoustic = train_acoustic_model(features, rows, settings.acoustic, settings.seed, workers)
        with one_blas_thread():  # or its last bits would depend on the number of cores
            model = train_song_model(songs, features, ratings, acoustic, settings, workers)
        return cls(Training.of(settings, SECTIONS, features, ratings), model)

    def features_of(self, songs: Recordings, workers: Workers) -> FeatureTable:
        """By the version of the extractor that the model was trained on."""
        own = extractor(self.training.settings.music_features)
        return self.training.features_of(songs, own, workers)

    def gaps(self, first: Array, second: Array) -> Array:
        """The distance between each pair of encoded songs, as a share of the second's length.

        Imported numbers, or a few coordinates, may be close by chance: there it is 0 or infinite.
        """
        a, b = (self.songs.background.coordinates(each).astype(float) for each in (first, second))
        gaps = np.sqrt(squared_distances(a, b) / (np.vecdot(b, b) + 1e-12))
        if self.training.signature.source != "audio" or a.shape[1] < _FEWEST_COORDINATES:
            return np.where(gaps < _ROUNDING, 0, np.inf)
        return gaps

    def save(self, path: Pathlike, *, force: bool = False) -> None:
        self.training.save(Path(path), self, force)


@dataclass(frozen=True)
class ListenerModel:
    """It keeps every rating, so adapting it further equals adapting on all of them at once."""

    KIND: ClassVar[str] = "listener-model"

    base: MusicModel
    adaptation: AdaptSettings
    ratings: GivenRatings
    skipped_ids: Array  # rated songs that the last `adapt` could not read
    skipped_causes: Array
    replaced: tuple[str, ...] = ()  # the `stamps` of ratings that later ones have replaced

    @classmethod
    def unadapted(cls, base: MusicModel) -> ListenerModel:
        none = GivenRatings(blanks(0), blanks(0), blanks(0), np.zeros((0, 2)), np.zeros((0, 0)))
        return cls(base, base.training.settings.adaptation, none, texts([]), texts([]))

    @property
    def listeners(self) -> list[str]:
        return sorted(set(self.ratings.listeners))

    @property
    def skipped(self) -> dict[str, str]:
        return dict(zip(self.skipped_ids, self.skipped_causes, strict=True))

    def chosen(self, listener: str | None) -> list[str]:
        """The one named, or else all; an empty name stands for the background."""
        if listener is not None and listener not in self.listeners:
            known = ", ".join(self.listeners[:10]) or "none"
            raise PmerError(f"the model has no listener {listener!r}; it has {known}")
        return [listener] if listener is not None else self.listeners or [""]

    def ratings_of(self, listener: str, like: Array) -> tuple[Array, Array]:
        """Encoded songs and their ratings. With none, `like` gives the encoding's width."""
        own = self.ratings.of(listener)
        return own.encoded if len(own.songs) else like[:0], own.values

    def listener(self, name: str, like: Array) -> Listener:
        return self.base.songs.background.adapt(*self.ratings_of(name, like), self.adaptation)

    def rating_rows(self, listener: str, names: Array, encoded: Array) -> Array:
        """For each song, the row of this listener's rating of it or of a copy of it, or −1."""
        rows, found = np.flatnonzero(self.ratings.listeners == listener), np.full(len(names), -1)
        marked = self.ratings.fingerprints[rows] != ""
        if len(heard := rows[marked]):
            gaps = self.base.gaps(encoded, self.ratings.encoded[heard])
            found = np.where(gaps.min(axis=1) < COPY_GAP, heard[gaps.argmin(axis=1)], -1)
        # A song without a fingerprint has only its name.
        named = dict(zip(self.ratings.songs[rows[~marked]], rows[~marked], strict=True))
        return np.array([named.get(*pair) for pair in zip(names, found, strict=True)], np.intp)

    def with_ratings(self, newer: GivenRatings) -> ListenerModel:
        """In their order, each replaces its listener's earlier rating of the same song.

        A converted song has a new fingerprint, but keeps its name and sounds much the same.
        """
        both = self.ratings.joined(newer)
        outdated, last = np.zeros(len(both.songs), bool), dict[tuple[str, str], int]()
        names = zip(both.listeners, map(without_extension, both.songs), strict=True)
        for row, name in enumerate(names):
            if (before := last.get(name)) is not None:
                gap = self.base.gaps(both.encoded[[before]], both.encoded[[row]])
                outdated[before] = gap.item() < EDIT_GAP
            last[name] = row
        ratings = both.take(np.flatnonzero(~outdated)).latest()
        replaced = {*self.replaced, *both.stamps()} - {*ratings.stamps()}
        return replace(self, ratings=ratings, replaced=(*sorted(replaced),))

    def save(self, path: Pathlike, *, force: bool = False) -> None:
        """Without `force`, this neither loses a rating in the file nor brings an older one back."""
        with editing(path := Path(path)):
            archive.check_replaceable(path, self.KIND, force)
            model = self
            if not force and path.exists() and path.stat().st_size:
                model = self._succeeding(archive.load(path, ListenerModel)[0], path)
            self.base.training.save(path, model, force)

    def _succeeding(self, held: ListenerModel, path: Path) -> ListenerModel:
        """This model, aware of the ratings in `held` that it replaces."""
        own, theirs, keys = {*self.ratings.stamps()}, held.ratings.stamps(), {*self.ratings.keys()}
        pairs = zip(held.ratings.keys(), theirs, strict=True)
        if lost := sum(key not in keys and stamp not in self.replaced for key, stamp in pairs):
            raise PmerError(
                f"{path} holds {lost} ratings that would be lost: add to them with "
                f"--model {path}, or discard them with --force"
            )
        if reverted := own.intersection(held.replaced).difference(theirs):
            raise PmerError(
                f"{path} holds newer ratings of {len(reverted)} of these songs: to go back to the "
                "older ones, pass --force"
            )
        return replace(self, replaced=(*sorted({*self.replaced, *held.replaced, *theirs} - own),))


AnyModel = MusicModel | ListenerModel | Pathlike | None


def load(path: Pathlike | None = None) -> MusicModel | ListenerModel:
    """A file, or the starter: by default, or by the name "general" or "light"."""
    kinds: tuple[type[MusicModel | ListenerModel], ...] = MusicModel, ListenerModel
    return archive.load(starter.locate("music", path), *kinds)[0]


def as_listener_model(model: AnyModel) -> ListenerModel:
    loaded = model if isinstance(model, MusicModel | ListenerModel) else load(model)
    return loaded if isinstance(loaded, ListenerModel) else ListenerModel.unadapted(loaded)
