"""Stage 5, first half: one vector for each utterance, or for each set of a listener's ratings."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import ClassVar

import numpy as np

from pmer.arrays import Array, blanks, texts
from pmer.config import Settings
from pmer.core.gmm import Gmm
from pmer.data.feature_table import FeatureTable, Shards
from pmer.experiments.dataset import Dataset, Split, System, Task
from pmer.experiments.stages.background import SongModel, SongModels
from pmer.experiments.stages.features import summaries_of
from pmer.experiments.stages.runner import Options, Stage
from pmer.experiments.stages.ubm import Ubms
from pmer.io.rows import Rows, spooled
from pmer.parallel import Workers


@dataclass(frozen=True)
class VectorSplit:
    name: str
    vectors: Rows
    summary_size: int  # the last columns, which are not adapted means
    ids: Array
    roles: Array  # "train", "test", or a rating set's role
    classes: Array  # emotions or listeners
    speakers: Array
    corpora: Array  # for listeners, their campaigns
    from_audio: bool = False  # utterances only: the features are pmer's own
    offsets: Array | None = None  # listeners only: their mean shift of valence and arousal


@dataclass(frozen=True)
class Supervectors:
    KIND: ClassVar[str] = "supervectors"

    task: Task
    systems: tuple[System, ...]
    splits: tuple[VectorSplit, ...]


def utterance_vectors(
    gmm: Gmm | None, features: FeatureTable, rows: Array, settings: Settings, workers: Workers
) -> Rows:
    if not gmm and features.signature.summary_width:
        return features.summaries.take(rows)
    vectors = partial(_vectors, gmm, settings.supervector.relevance)
    return spooled(workers.map(vectors, Shards(features, rows), "Supervectors", threads=True))


def utterance_split(
    dataset: Dataset,
    split: Split,
    features: FeatureTable,
    gmm: Gmm | None,
    settings: Settings,
    workers: Workers,
) -> VectorSplit:
    train, test = features.keep_usable(split.train), features.keep_usable(split.test)
    rows, clips = np.concatenate([train, test]), dataset.recordings
    vectors = utterance_vectors(gmm, features, rows, settings, workers)
    return VectorSplit(
        split.name,
        vectors,
        vectors.width - (gmm.means.size if gmm else 0),
        clips.ids[rows],
        texts(["train"] * len(train) + ["test"] * len(test)),
        clips.emotions[rows],
        clips.voices[rows],
        clips.corpora[rows],
        from_audio=features.signature.source == "audio",
    )


def run(data: Path, feats: Path, model: Path, output: Path, options: Options) -> None:
    stage = Stage(output, options)
    dataset, features = stage.read(data, Dataset), stage.read(feats, FeatureTable)
    if dataset.task == "speech":
        sections = ["supervector"]
        models: list = [ubm.gmm for ubm in stage.read(model, Ubms).splits]
    else:
        sections, models = ["adaptation"], list(stage.read(model, SongModels).splits)
    settings = stage.settings()
    vectors_of = utterance_split if dataset.task == "speech" else _listener_split

    def produce() -> Supervectors:
        splits = (
            vectors_of(dataset, split, features, each, settings, options.workers)
            for split, each in zip(dataset.splits, models, strict=True)
        )
        return Supervectors(dataset.task, dataset.systems, tuple(splits))

    stage.write(Supervectors, sections, produce)


def _vectors(gmm: Gmm | None, relevance: float, shard: FeatureTable) -> Array:
    if not gmm:
        return summaries_of(shard)
    means = [gmm.supervector(frames, relevance) for frames in shard.each_clips_frames()]
    return np.hstack([means, shard.summaries[:]])


def _listener_split(
    dataset: Dataset,
    split: Split,
    features: FeatureTable,
    model: SongModel,
    settings: Settings,
    workers: Workers,
) -> VectorSplit:
    assert dataset.ratings
    ratings, sets, listeners = dataset.ratings, split.rating_sets, []
    if sets:
        encoded = model.encode(features, np.arange(len(features.ids)), workers)
    usable = features.usable[ratings.songs]
    for rating_set in sets:
        rows = rating_set.ratings[usable[rating_set.ratings]]
        songs, values = encoded[ratings.songs[rows]], ratings.values[rows]
        listeners.append(model.background.adapt(songs, values, settings.adaptation))
    vectors = spooled(listener.supervector() for listener in listeners)
    return VectorSplit(
        split.name,
        vectors,
        vectors.width,
        texts(f"{each.listener}#{number}" for number, each in enumerate(sets)),
        texts(each.role for each in sets),
        texts(each.listener for each in sets),
        blanks(len(sets)),
        texts(each.campaign for each in sets),
        offsets=np.array([listener.offset() for listener in listeners]).reshape(-1, 2),
    )
