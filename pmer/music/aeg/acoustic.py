"""The paper's front end: from a song's features to its acoustic posterior π."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from pmer.arrays import Array
from pmer.core.gmm import Gmm, train_gmm
from pmer.core.streamed_gmm import train_streamed_gmm
from pmer.data.feature_table import FeatureTable, Shards
from pmer.errors import PmerError
from pmer.io.rows import Rows, Spool
from pmer.music.settings import AcousticSettings
from pmer.parallel import Workers


@dataclass(frozen=True)
class FrontEnd:
    """Standardises, then takes statistics of blocks of frames, or reduces a song's one vector."""

    TAG = "front-end"

    centre: Array
    scale: Array
    block_length: int = 1
    block_hop: int = 1
    projection: Array | None = None  # features × dimensions, where a song is one vector
    softening: float = 1.0

    def transform(self, song: Array) -> Array:
        """The acoustic GMM's rows for one song, given as frames × features or as one vector."""
        song = np.atleast_2d(song)
        if song.shape[1] != len(self.centre):
            raise PmerError(
                f"the model takes {len(self.centre)} features, and the song has {song.shape[1]}"
            )
        standard = (song - self.centre) / self.scale
        if self.projection is not None:
            return (standard @ self.projection).astype(np.float32)
        length = min(self.block_length, len(standard))
        mean, square = (
            sliding_window_view(power, length, axis=0)[:: self.block_hop].mean(axis=2)
            for power in (standard, standard * standard)
        )
        return np.hstack([mean, np.sqrt(np.maximum(square - mean * mean, 0))], dtype=np.float32)


def fit_frame_front_end(songs: Iterable[Array], settings: AcousticSettings) -> FrontEnd:
    """One pass over the training songs' frames, holding one song at a time."""
    return FrontEnd(*_centre_and_scale(songs), settings.block_length, settings.block_hop)


def fit_vector_front_end(vectors: Array, settings: AcousticSettings) -> FrontEnd:
    """PCA of the standardised training vectors, songs × features."""
    centre, scale = _centre_and_scale([vectors])
    directions = np.linalg.svd((vectors - centre) / scale, full_matrices=False).Vh
    return FrontEnd(
        centre,
        scale,
        projection=directions[: settings.vector_dimensions].T.copy(),
        softening=settings.vector_softening,
    )


@dataclass(frozen=True)
class AcousticModel:
    TAG = "acoustic-model"

    gmm: Gmm
    front_end: FrontEnd

    def posterior(self, song: Array) -> Array:
        """π: the mean over a song's rows of the acoustic components' posteriors."""
        rows = self.front_end.transform(song)
        return self.gmm.posteriors(rows, power=self.front_end.softening).mean(0, dtype=np.float64)

    def posteriors(self, shard: FeatureTable) -> Array:
        songs = shard.each_clips_frames() if shard.signature.frame_width else shard.summaries[:]
        return np.array([self.posterior(song) for song in songs])


def train_acoustic_model(
    features: FeatureTable, rows: Array, settings: AcousticSettings, seed: int, workers: Workers
) -> AcousticModel | None:
    """None where the settings ask for no acoustic GMM."""
    if not settings.components:
        return None
    if not features.signature.frame_width:
        vectors = features.summaries.take(rows)[:]
        front_end = fit_vector_front_end(vectors, settings)
        reduced = front_end.transform(vectors)
        gmm = train_gmm(reduced, settings.vector_components, settings.iterations, seed=seed)
        return AcousticModel(gmm, front_end)
    shards = Shards(features, rows)

    def fit_front_end() -> FrontEnd:
        songs = (frames for shard in shards for frames in shard.each_clips_frames())
        return fit_frame_front_end(songs, settings)

    front_end = workers.call(fit_front_end)
    size, blocks_of = (settings.components, settings.iterations, seed), partial(_blocks, front_end)
    if workers.remote:
        return AcousticModel(train_streamed_gmm(shards, blocks_of, *size, workers), front_end)
    spool, spooled = Spool(), []  # so that blocks are made once, not in every iteration
    for blocks in workers.map(blocks_of, shards):
        spool.append(blocks)
        spooled.append(spool.rows(spool.count - len(blocks)))
    return AcousticModel(train_streamed_gmm(spooled, Rows.__array__, *size, workers), front_end)


def _blocks(front_end: FrontEnd, shard: FeatureTable) -> Array:
    return np.concatenate([front_end.transform(song) for song in shard.each_clips_frames()])


def _centre_and_scale(tables: Iterable[Array]) -> tuple[Array, Array]:
    count, centre, scatter = 0, np.zeros(1), np.zeros(1)
    for table in tables:
        size = len(table)
        shift = table.mean(axis=0, dtype=np.float64) - centre
        scatter = scatter + size * table.var(axis=0, dtype=np.float64)
        scatter += shift**2 * count * size / (count + size)
        count += size
        centre = centre + shift * size / count
    if count == 0:
        raise PmerError("there are no training songs")
    scale = np.sqrt(scatter / count)
    return centre, np.where(scale > 1e-7 * np.abs(centre), scale, 1)
