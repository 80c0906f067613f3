"""A background model, and one that has been adapted to listeners."""

from collections.abc import Iterator
from dataclasses import dataclass, fields
from pathlib import Path
from typing import ClassVar

import numpy as np

from pmer import starter
from pmer.arrays import Array, blanks, texts
from pmer.config import Settings
from pmer.data.extraction import extract_features
from pmer.data.feature_table import FeatureTable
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
from pmer.music.settings import AdaptSettings
from pmer.music.song_model import SongModel, train_song_model
from pmer.parallel import Workers

UNNAMED_LISTENER = "me"
SECTIONS = ("seed", "music_features", "acoustic", "background", "adaptation")


@dataclass(frozen=True)
class MusicModel:
    KIND: ClassVar[str] = "music-model"

    training: Training
    songs: SongModel

    @classmethod
    def fit(
        cls, songs: Recordings, ratings: Ratings, settings: Settings, workers: Workers
    ) -> "MusicModel":
        """Stages 1 to 3 of a recipe run these same steps on each split."""
        features = extract_features(songs, extractor(settings.music_features), workers)
        rows = np.flatnonzero(features.usable)
        acoustic = train_acoustic_model(features, rows, settings.acoustic, settings.seed, workers)
        model = train_song_model(songs, features, ratings, acoustic, settings, workers)
        return cls(Training.of(settings, SECTIONS, features, ratings), model)

    def features_of(self, songs: Recordings, workers: Workers) -> FeatureTable:
        """By the version of the extractor that the model was trained on."""
        own = extractor(self.training.settings.music_features)
        return self.training.features_of(songs, own, workers)

    def save(self, path: Pathlike, *, force: bool = False) -> None:
        self.training.save(Path(path), self, force)


@dataclass(frozen=True)
class GivenRatings:
    """Ratings with all that adaptation needs of their songs, so that the audio may go."""

    TAG = "given-ratings"

    listeners: Array
    songs: Array
    fingerprints: Array
    values: Array  # ratings × (valence, arousal)
    encoded: Array

    def take(self, rows: Array) -> "GivenRatings":
        return GivenRatings(*(getattr(self, each.name)[rows] for each in fields(self)))

    def of(self, listener: str) -> "GivenRatings":
        return self.take(np.flatnonzero(self.listeners == listener))

    def keys(self) -> Iterator[tuple[str, str]]:
        """Who rated what. A song is its audio where it has any, and else its name."""
        return zip(
            self.listeners,
            np.where(self.fingerprints == "", self.songs, self.fingerprints),
            strict=True,
        )

    def updated(self, newer: "GivenRatings") -> "GivenRatings":
        """A later rating of a song replaces an earlier one. The result is sorted."""
        parts = [each for each in (self, newer) if len(each.songs)] or [self]
        both = GivenRatings(
            *(np.concatenate([getattr(p, f.name) for p in parts]) for f in fields(self))
        )
        latest = {key: row for row, key in enumerate(both.keys())}
        return both.take(np.array([latest[key] for key in sorted(latest)], np.intp))


@dataclass(frozen=True)
class ListenerModel:
    """It keeps every rating, so adapting it further equals adapting on all of them at once."""

    KIND: ClassVar[str] = "listener-model"

    base: MusicModel
    adaptation: AdaptSettings
    ratings: GivenRatings
    skipped_ids: Array  # rated songs that the last `adapt` could not read
    skipped_causes: Array

    @classmethod
    def unadapted(cls, base: MusicModel) -> "ListenerModel":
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

    def save(self, path: Pathlike, *, force: bool = False) -> None:
        """Without `force`, this never replaces a file that has ratings which this model lacks."""
        with editing(path := Path(path)):
            archive.check_replaceable(path, self.KIND, force)
            if not force and path.exists() and path.stat().st_size:
                held = archive.load(path, ListenerModel)[0].ratings
                if lost := set(held.keys()) - set(self.ratings.keys()):
                    raise PmerError(
                        f"{path} holds {len(lost)} ratings that would be lost: add to them with "
                        f"--model {path}, or discard them with --force"
                    )
            self.base.training.save(path, self, force)


AnyModel = MusicModel | ListenerModel | Pathlike | None


def load(path: Pathlike | None = None) -> MusicModel | ListenerModel:
    """Without a path, the starter model."""
    kinds: tuple[type[MusicModel | ListenerModel], ...] = MusicModel, ListenerModel
    return archive.load(Path(path or starter.MUSIC), *kinds)[0]


def as_listener_model(model: AnyModel) -> ListenerModel:
    loaded = model if isinstance(model, MusicModel | ListenerModel) else load(model)
    return loaded if isinstance(loaded, ListenerModel) else ListenerModel.unadapted(loaded)
