"""What the training listeners said of the training songs, for whoever rates those songs next."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from pmer.arrays import Array
from pmer.music.gaussians import Gaussians
from pmer.music.kernel.columns import squared_distances
from pmer.music.kernel.listener import BayesListener, RegionListener
from pmer.music.raters import LEAST_VARIANCE, fit_raters, leave_own_out
from pmer.music.ratings import TrainingRatings, sum_by

_SAME_SONG = 0.15  # of the way to its nearest neighbour: re-encoding moves a song less
_ROUNDING = 1e-4
_BLOCK_SONGS = 1024


@dataclass(frozen=True)
class KnownSongs:
    """A song is recognised by its features, so under any name."""

    TAG = "known-songs"

    places: Array  # songs × the coordinates of taste
    radii: Array  # within which a song is this one
    means: Array  # songs × 2
    taste_scale: float  # on new songs, taste also takes up the regression's errors

    @classmethod
    def of(cls, places: Array, means: Array, taste_scale: float) -> KnownSongs:
        nearest = [np.partition(block, 1)[:, 1] for block in _distances(places, places)]
        radii = _SAME_SONG * np.concatenate(nearest) + _ROUNDING
        return cls(places.astype(np.float32), radii, means, taste_scale)

    def look_up(self, places: Array) -> Array:
        """Songs × (valence, arousal, 1), or zeros for a song that is not known."""
        found = []
        for block in _distances(places, self.places.astype(np.float64)):
            song = block.argmin(axis=1)
            known = block.min(axis=1) <= self.radii[song]
            found.append(np.column_stack([self.means[song], np.ones(len(song))]) * known[:, None])
        return np.concatenate([np.zeros((0, 3)), *found])

    def view(self, encoded: Array) -> Array:
        """From [m, φ, `look_up`] to [m, φ], with the known mean for m where there is one."""
        means = np.where(encoded[:, -1:] > 0, encoded[:, -3:-1], encoded[:, :2])
        return np.hstack([means, self.taste_scale * encoded[:, 2:-3]])


@dataclass(frozen=True)
class TwoViewListener:
    """A listener inferred twice: against the regression, and against the known consensus."""

    on_new: BayesListener | RegionListener
    on_known: BayesListener | RegionListener
    songs: KnownSongs

    def predict(self, encoded: Array) -> Gaussians:
        mean, covariance = self.on_new.predict(encoded[:, :-3])
        known = encoded[:, -1] > 0
        mean[known], covariance[known] = self.on_known.predict(self.songs.view(encoded[known]))
        return Gaussians(mean, covariance)

    def offset(self) -> Array:
        return self.on_new.offset()

    def supervector(self) -> Array:
        return self.on_new.supervector()


def posterior_means(held_out: Array, ratings: TrainingRatings) -> tuple[Array, Array]:
    """Each song's consensus, with its held-out prediction as the prior.

    The second result has a row for each rating: its song's consensus without that rating.
    """
    assert ratings.listener is not None
    song, fit = ratings.song, fit_raters(ratings.song, ratings.listener, ratings.values)
    information, precision = sum_by(song, fit.information), sum_by(song, fit.precision) + 1e-6
    predicted = held_out - fit.centre
    misfit = (information / precision - predicted) ** 2 - 1 / precision
    variance = np.maximum(np.average(misfit, 0, precision), 10 * LEAST_VARIANCE)

    def posterior(prior: Array, information: Array, precision: Array) -> Array:
        return fit.centre + (prior / variance + information) / (1 / variance + precision)

    return (
        posterior(predicted, information, precision),
        posterior(predicted[song], *leave_own_out(fit, song)),
    )


def _distances(first: Array, second: Array) -> Iterator[Array]:
    for start in range(0, len(first), _BLOCK_SONGS):
        yield np.sqrt(squared_distances(first[start : start + _BLOCK_SONGS], second))
