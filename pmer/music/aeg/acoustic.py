"""The paper's front end: from a song's features to its acoustic posterior π."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from pmer.arrays import Array
from pmer.core.gmm import Gmm
from pmer.errors import PmerError
from pmer.music.settings import AcousticSettings


@dataclass(frozen=True)
class FrontEnd:
    """Standardises, then takes statistics of blocks of frames, or reduces a song's one vector."""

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


def song_posterior(front_end: FrontEnd, gmm: Gmm, song: Array) -> Array:
    """π: the mean over a song's rows of the acoustic components' posteriors."""
    posteriors = gmm.posteriors(front_end.transform(song), power=front_end.softening)
    return posteriors.mean(axis=0, dtype=np.float64)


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
