"""Stage 5, first half: one vector for each utterance, or for each set of a listener's ratings."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

import numpy as np

from pmer.arrays import Array, positions_by_value, texts
from pmer.config import Settings
from pmer.core.gmm import Gmm
from pmer.data.feature_table import FeatureTable
from pmer.experiments.dataset import Dataset, Split, System, Task
from pmer.experiments.stages.background import SongModels
from pmer.experiments.stages.runner import Options, Stage, log
from pmer.experiments.stages.ubm import read_ubms
from pmer.io.rows import Rows, spooled
from pmer.music.song_model import SongModel
from pmer.parallel import Workers
from pmer.speech.model import Utterances


@dataclass(frozen=True)
class UtteranceSplit:
    TAG = "utterance-split"

    name: str
    roles: Array  # "train" or "test"
    items: Utterances
    digests: Array | None = None  # of the clips

    def by_speaker(self, rows: Array) -> list[Array]:
        """Each speaker's places in `rows`.

        Audio comes in the order of its digests, so that runs resample alike whatever their ids.
        """
        places = list(positions_by_value(self.items.speakers[rows]).values())
        if self.items.from_audio and (digests := self.digests) is not None:
            places.sort(key=lambda own: min(digests[rows[own]]))
        return places


@dataclass(frozen=True)
class ListenerSplit:
    """One row for each set of a listener's ratings."""

    TAG = "listener-split"

    name: str
    roles: Array  # those of the sets
    vectors: Rows
    ids: Array
    listeners: Array
    campaigns: Array
    offsets: Array  # the mean shift of valence and arousal


@dataclass(frozen=True)
class Supervectors:
    KIND: ClassVar[str] = "supervectors"

    task: Task
    systems: tuple[System, ...]
    splits: tuple[UtteranceSplit | ListenerSplit, ...]

    @property
    def utterances(self) -> list[UtteranceSplit]:
        return [split for split in self.splits if isinstance(split, UtteranceSplit)]

    @property
    def listeners(self) -> list[ListenerSplit]:
        return [split for split in self.splits if isinstance(split, ListenerSplit)]


def utterance_split(
    dataset: Dataset,
    split: Split,
    features: FeatureTable,
    gmm: Gmm | None,
    settings: Settings,
    workers: Workers,
) -> UtteranceSplit:
    train, test = features.keep_usable(split.train), features.keep_usable(split.test)
    rows, roles = np.concatenate([train, test]), ["train"] * len(train) + ["test"] * len(test)
    items = Utterances.of(dataset.recordings, features, rows, gmm, settings, workers)
    return UtteranceSplit(split.name, texts(roles), items, features.digests[rows])


def run(data: Path, feats: Path, model: Path, output: Path, options: Options) -> None:
    stage = Stage(output, options)
    dataset, features = stage.read(data, Dataset), stage.read(feats, FeatureTable)
    if dataset.task == "speech":
        sections, models = ["ubm", "supervector"], read_ubms(stage, model, dataset, features)
    else:
        sections, models = ["adaptation"], stage.read(model, SongModels).splits
    settings = stage.settings()
    if dataset.task == "music" and not any(split.rating_sets for split in dataset.splits):
        log.info("no listener rated enough songs: stages 5 and 6 have nothing to do")
    vectors_of: Callable = utterance_split if dataset.task == "speech" else _listener_split

    def produce() -> Supervectors:
        splits = (
            vectors_of(dataset, split, features, each, settings, options.workers)
            for split, each in zip(dataset.splits, models, strict=True)
        )
        return Supervectors(dataset.task, dataset.systems, tuple(splits))

    stage.write(Supervectors, sections, produce)


def _listener_split(
    dataset: Dataset,
    split: Split,
    features: FeatureTable,
    model: SongModel,
    settings: Settings,
    workers: Workers,
) -> ListenerSplit:
    assert dataset.ratings
    ratings, sets, listeners = dataset.ratings, split.rating_sets, []
    if sets:
        encoded = model.encode(features, np.arange(len(features.ids)), workers)
    usable = features.usable[ratings.songs]
    for rating_set in sets:
        rows = rating_set.ratings[usable[rating_set.ratings]]
        songs, values = encoded[ratings.songs[rows]], ratings.values[rows]
        listeners.append(model.background.adapt(songs, values, settings.adaptation))
    return ListenerSplit(
        split.name,
        texts(each.role for each in sets),
        spooled(listener.supervector() for listener in listeners),
        texts(f"{each.listener}#{number}" for number, each in enumerate(sets)),
        texts(each.listener for each in sets),
        texts(each.campaign for each in sets),
        np.array([listener.offset() for listener in listeners]).reshape(-1, 2),
    )
