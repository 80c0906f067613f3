"""Stage 3: the background model of valence and arousal."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import ClassVar

import numpy as np

from pmer.arrays import Array
from pmer.config import Settings
from pmer.data.feature_table import FeatureTable, Shards
from pmer.errors import PmerError
from pmer.experiments.dataset import Dataset, Split
from pmer.experiments.stages.features import summaries_of
from pmer.experiments.stages.runner import Options, Stage
from pmer.experiments.stages.ubm import Ubm, Ubms
from pmer.music.aeg.acoustic import song_posterior
from pmer.music.background import Background, train_background
from pmer.parallel import Workers


@dataclass(frozen=True)
class SongModel:
    """From a song's features to a distribution on the plane."""

    ubm: Ubm
    background: Background

    def encode(self, features: FeatureTable, rows: Array, workers: Workers) -> Array:
        """One row for every song of `features`; those outside `rows`, or unusable, are 0."""
        rows = features.keep_usable(rows)
        encoded = self.background.encode(song_inputs(self.ubm, features, rows, workers))
        everything = np.zeros((len(features.ids), encoded.shape[1]), encoded.dtype)
        everything[rows] = encoded
        return everything


@dataclass(frozen=True)
class SongModels:
    KIND: ClassVar[str] = "aeg"

    splits: tuple[SongModel, ...]


def song_inputs(ubm: Ubm, features: FeatureTable, rows: Array, workers: Workers) -> Array:
    """What the background model takes: acoustic posteriors, or else summaries."""
    inputs = workers.map(partial(_inputs, ubm), Shards(features, rows), "Songs", threads=True)
    return np.concatenate(list(inputs))


def train_song_model(
    dataset: Dataset,
    split: Split,
    features: FeatureTable,
    ubm: Ubm,
    settings: Settings,
    workers: Workers,
) -> SongModel:
    assert dataset.ratings
    ratings = dataset.ratings
    rows = split.train_ratings[features.usable[ratings.songs[split.train_ratings]]]
    if not len(rows):
        raise PmerError(f"{split.name} has no ratings of usable songs to train on")
    songs, song_index = np.unique(ratings.songs[rows], return_inverse=True)
    listeners, listener_index = np.unique(ratings.listeners[rows], return_inverse=True)
    groups = dataset.recordings.groups[songs]
    background = train_background(
        song_inputs(ubm, features, songs, workers),
        song_index,
        listener_index if any(listeners) else None,
        ratings.values[rows],
        settings.background,
        groups=dataset.recordings.units[songs].astype(str) if any(groups) else None,
        seed=settings.seed,
    )
    return SongModel(ubm, background)


def run(data: Path, feats: Path, ubm: Path, output: Path, options: Options) -> None:
    stage = Stage(output, options)
    dataset = stage.read(data, Dataset).for_task("music")
    features, ubms = stage.read(feats, FeatureTable), stage.read(ubm, Ubms)
    settings = stage.settings()

    def train(number: int) -> SongModel:
        split, acoustic = dataset.splits[number], ubms.splits[number]
        return train_song_model(dataset, split, features, acoustic, settings, Workers(1))

    def produce() -> SongModels:
        return SongModels(tuple(options.workers.map(train, range(len(ubms.splits)), "Backgrounds")))

    stage.write(SongModels, ["background", "seed"], produce)


def _inputs(ubm: Ubm, shard: FeatureTable) -> Array:
    if not (ubm.gmm and ubm.front_end):
        return summaries_of(shard)
    songs = shard.each_clips_frames() if shard.signature.frame_width else shard.summaries[:]
    return np.array([song_posterior(ubm.front_end, ubm.gmm, song) for song in songs])
