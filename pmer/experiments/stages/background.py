"""Stage 3: the background model of valence and arousal."""

from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from pmer.data.feature_table import FeatureTable
from pmer.experiments.dataset import Dataset
from pmer.experiments.stages.runner import Options, Stage
from pmer.experiments.stages.ubm import read_ubms
from pmer.music.song_model import SongModel, train_song_model
from pmer.parallel import Workers


@dataclass(frozen=True)
class SongModels:
    KIND: ClassVar[str] = "aeg"

    splits: tuple[SongModel, ...]


def run(data: Path, feats: Path, ubm: Path, output: Path, options: Options) -> None:
    stage = Stage(output, options)
    dataset = stage.read(data, Dataset).for_task("music")
    features = stage.read(feats, FeatureTable)
    acoustics, settings = read_ubms(stage, ubm, dataset, features), stage.settings()

    def train(number: int) -> SongModel:
        ratings = dataset.training_ratings(dataset.splits[number])
        return train_song_model(
            dataset.recordings, features, ratings, acoustics[number], settings, Workers(1)
        )

    def produce() -> SongModels:
        return SongModels(tuple(options.workers.map(train, range(len(acoustics)), "Backgrounds")))

    stage.write(SongModels, ["acoustic", "background", "seed"], produce)
