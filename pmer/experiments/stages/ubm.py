"""Stage 2: the speech UBM, or the acoustic GMM of music."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

from pmer.config import Settings
from pmer.core.gmm import Gmm
from pmer.data.feature_table import FeatureTable
from pmer.errors import PmerError
from pmer.experiments.dataset import Dataset, Split
from pmer.experiments.stages.runner import Options, Stage
from pmer.music.aeg.acoustic import AcousticModel, train_acoustic_model
from pmer.parallel import Workers
from pmer.speech import model as speech


@dataclass(frozen=True)
class Ubms:
    KIND: ClassVar[str] = "ubm"

    splits: tuple[Gmm | AcousticModel | None, ...]


def train_ubm(
    dataset: Dataset, split: Split, features: FeatureTable, settings: Settings, workers: Workers
) -> Gmm | AcousticModel | None:
    rows = features.keep_usable(split.train if split.ubm is None else split.ubm)
    if not len(rows):
        raise PmerError(f"{split.name} has no usable training recordings")
    if dataset.task == "music":
        return train_acoustic_model(features, rows, settings.acoustic, settings.seed, workers)
    if split.ubm is not None:  # the protocol has chosen the speech
        settings = settings.changed({"ubm.neutral_only": False})
    return speech.train_ubm(dataset.recordings, features, rows, settings, workers)


def run(data: Path, feats: Path, output: Path, options: Options) -> None:
    stage = Stage(output, options)
    dataset, features = stage.read(data, Dataset), stage.read(feats, FeatureTable)
    settings = stage.settings()
    if not _needed(dataset, features, settings):
        stage.skip(Ubms, "this model uses no mixture of frames")
        return

    def produce() -> Ubms:
        trained = {}  # splits that differ only in their listeners share one
        for split in dataset.splits:
            if (key := split.train.tobytes()) not in trained:
                trained[key] = train_ubm(dataset, split, features, settings, options.workers)
        return Ubms(tuple(trained[split.train.tobytes()] for split in dataset.splits))

    stage.write(Ubms, ["ubm" if dataset.task == "speech" else "acoustic", "seed"], produce)


def read_ubms(
    stage: Stage, path: Path, dataset: Dataset, features: FeatureTable
) -> tuple[Any, ...]:
    """One for each split; None where stage 2 had nothing to do."""
    if path.exists() or _needed(dataset, features, stage.settings()):
        return stage.read(path, Ubms).splits
    return (None,) * len(dataset.splits)


def _needed(dataset: Dataset, features: FeatureTable, settings: Settings) -> bool:
    if dataset.task == "music":
        return bool(settings.acoustic.components)
    return speech.uses_ubm(features, settings)
