"""Stage 2: the speech UBM, or the acoustic GMM of music."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial, reduce
from operator import add
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from pmer.arrays import Array
from pmer.config import Settings
from pmer.core.gmm import Gmm, Statistics, train_gmm
from pmer.data.feature_table import FeatureTable, Shards
from pmer.errors import PmerError
from pmer.experiments.dataset import Dataset, Split
from pmer.experiments.stages.runner import Options, Stage
from pmer.io.rows import Rows, Spool
from pmer.music.aeg.acoustic import FrontEnd, fit_frame_front_end, fit_vector_front_end
from pmer.parallel import Workers, progress

_SAMPLE_ROWS = 20_000  # from which EM starts


@dataclass(frozen=True)
class Ubm:
    """Empty where a clip's summary is all that its model needs."""

    gmm: Gmm | None = None
    front_end: FrontEnd | None = None  # music only


@dataclass(frozen=True)
class Ubms:
    KIND: ClassVar[str] = "ubm"

    splits: tuple[Ubm, ...]


def train_ubm(
    dataset: Dataset, split: Split, features: FeatureTable, settings: Settings, workers: Workers
) -> Ubm:
    rows = features.keep_usable(split.train if split.ubm is None else split.ubm)
    if not len(rows):
        raise PmerError(f"{split.name} has no usable training recordings")
    if dataset.task == "music":
        return _acoustic_gmm(features, rows, settings, workers)
    if not settings.ubm.components or not features.signature.frame_width:
        return Ubm()
    if settings.ubm.neutral_only and split.ubm is None:
        rows = rows[[name.lower() == "neutral" for name in dataset.recordings.emotions[rows]]]
        if not len(rows):
            raise PmerError(
                f"the config {settings.name} trains its UBM on neutral speech, and no clip "
                "is labelled neutral: use the default config, or --set ubm.neutral_only=false"
            )
    size = settings.ubm.components, settings.ubm.iterations, settings.seed
    return Ubm(_streamed_gmm(Shards(features, rows), _frames, *size, workers))


def run(data: Path, feats: Path, output: Path, options: Options) -> None:
    stage = Stage(output, options)
    dataset, features = stage.read(data, Dataset), stage.read(feats, FeatureTable)
    settings = stage.settings()

    def produce() -> Ubms:
        trained: dict[bytes, Ubm] = {}  # splits that differ only in their listeners share one
        for split in dataset.splits:
            if (key := split.train.tobytes()) not in trained:
                trained[key] = train_ubm(dataset, split, features, settings, options.workers)
        return Ubms(tuple(trained[split.train.tobytes()] for split in dataset.splits))

    stage.write(Ubms, ["ubm" if dataset.task == "speech" else "acoustic", "seed"], produce)


def _acoustic_gmm(features: FeatureTable, rows: Array, settings: Settings, workers: Workers) -> Ubm:
    acoustic, seed = settings.acoustic, settings.seed
    if not acoustic.components:
        return Ubm()
    if not features.signature.frame_width:
        vectors = features.summaries.take(rows)[:]
        front_end = fit_vector_front_end(vectors, acoustic)
        reduced = front_end.transform(vectors)
        return Ubm(
            train_gmm(reduced, acoustic.vector_components, acoustic.iterations, seed=seed),
            front_end,
        )
    shards = Shards(features, rows)

    def fit_front_end() -> FrontEnd:
        return fit_frame_front_end(
            (f for shard in shards for f in shard.each_clips_frames()), acoustic
        )

    front_end = workers.call(fit_front_end)
    size = acoustic.components, acoustic.iterations, seed
    if workers.remote:
        return Ubm(_streamed_gmm(shards, partial(_blocks, front_end), *size, workers), front_end)
    spool, spooled = Spool(), []  # so that blocks are made once, not in every iteration
    for blocks in workers.map(partial(_blocks, front_end), shards):
        spool.append(blocks)
        spooled.append(spool.rows(spool.count - len(blocks)))
    return Ubm(_streamed_gmm(spooled, Rows.__array__, *size, workers), front_end)


def _streamed_gmm(
    shards: Sequence[Any],
    read: Callable[[Any], Array],
    components: int,
    iterations: int,
    seed: int,
    workers: Workers,
) -> Gmm:
    def start() -> Gmm:
        share = -(-max(_SAMPLE_ROWS, 40 * components) // len(shards))
        sample = [rows[:: max(1, len(rows) // share)].copy() for rows in map(read, shards)]
        return train_gmm(np.concatenate(sample), components, 0, seed=seed)

    gmm = workers.call(start)
    with progress("EM", iterations) as bar:
        for _ in range(iterations):
            parts = workers.map(partial(_statistics, gmm, read), shards, threads=True)
            gmm = gmm.maximise(reduce(add, parts))
            bar.update()
    return gmm


def _statistics(gmm: Gmm, read: Callable[[Any], Array], shard: Any) -> Statistics:
    return gmm.statistics(read(shard))


def _frames(shard: FeatureTable) -> Array:
    return shard.frames[:]


def _blocks(front_end: FrontEnd, shard: FeatureTable) -> Array:
    return np.concatenate([front_end.transform(song) for song in shard.each_clips_frames()])
