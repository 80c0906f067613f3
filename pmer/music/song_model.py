"""From songs' features to the background model, with or without the paper's acoustic GMM."""

from dataclasses import dataclass

import numpy as np

from pmer.arrays import Array
from pmer.config import Settings
from pmer.data.feature_table import FeatureTable, Shards
from pmer.data.ratings import Ratings
from pmer.data.recordings import Recordings
from pmer.errors import PmerError
from pmer.music.aeg.acoustic import AcousticModel
from pmer.music.background import Background, train_background
from pmer.parallel import Workers


@dataclass(frozen=True)
class SongModel:
    """From a song's features to a distribution on the plane."""

    TAG = "song-model"

    acoustic: AcousticModel | None
    background: Background

    def encode(self, features: FeatureTable, rows: Array, workers: Workers) -> Array:
        """One row for every song of `features`; those outside `rows`, or unusable, are 0."""
        rows = features.keep_usable(rows)
        encoded = self.background.encode(song_inputs(self.acoustic, features, rows, workers))
        everything = np.zeros((len(features.ids), encoded.shape[1]), encoded.dtype)
        everything[rows] = encoded
        return everything


def song_inputs(
    acoustic: AcousticModel | None, features: FeatureTable, rows: Array, workers: Workers
) -> Array:
    """What the background model takes: acoustic posteriors, or else summaries."""
    inputs_of = acoustic.posteriors if acoustic else FeatureTable.vectors
    return np.concatenate([*workers.map(inputs_of, Shards(features, rows), "Songs", threads=True)])


def train_song_model(
    songs: Recordings,
    features: FeatureTable,
    ratings: Ratings,
    acoustic: AcousticModel | None,
    settings: Settings,
    workers: Workers,
) -> SongModel:
    """`ratings` are the training ratings alone; they point into `songs` and `features`."""
    if not (usable := features.usable[ratings.songs]).any():
        raise PmerError("there are no ratings of usable songs to train on")
    rated, song_index = np.unique(ratings.songs[usable], return_inverse=True)
    listeners, listener_index = np.unique(ratings.listeners[usable], return_inverse=True)
    background = train_background(
        song_inputs(acoustic, features, rated, workers),
        song_index,
        listener_index if any(listeners) else None,
        ratings.values[usable],
        settings.background,
        groups=songs.units[rated].astype(str) if any(songs.groups[rated]) else None,
        seed=settings.seed,
    )
    return SongModel(acoustic, background)
