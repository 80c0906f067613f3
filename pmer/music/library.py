"""A collection of songs as one model sees them."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pmer.arrays import Array
from pmer.data.recordings import Recordings
from pmer.errors import causes_by_id
from pmer.music.background import suggest
from pmer.music.gaussians import Gaussians, outer
from pmer.music.model import ListenerModel
from pmer.music.song_model import song_inputs
from pmer.parallel import Workers

UNFAMILIAR = 0.5  # the familiarity below which a prediction is more likely void than not
_ANYWHERE = np.eye(2) / 3  # the covariance of a point drawn evenly from the plane
_RETEST_SHARE = 0.5  # of a listener's variance, which is left once they have rated the song


class Placed(NamedTuple):
    """A listener's view of each song. An unusable song has NaN."""

    gaussians: Gaussians
    rated: Array
    familiarity: Array  # 1 for a rated song


@dataclass(frozen=True)
class Library:
    songs: Recordings
    encoded: Array  # 0 for a song with an error
    familiarity: Array  # from 0 to 1: how like the training songs each is
    errors: Array
    seconds: Array

    @classmethod
    def of(cls, songs: Recordings, model: ListenerModel, workers: Workers) -> Library:
        features, own = model.base.features_of(songs, workers), model.base.songs
        usable = features.usable
        inputs = song_inputs(own.acoustic, features, np.flatnonzero(usable), workers)
        found = own.background.encode(inputs)
        encoded, familiarity = np.zeros((len(songs), found.shape[1])), np.zeros(len(songs))
        encoded[usable], familiarity[usable] = found, own.background.familiarity(inputs)
        return cls(songs, encoded, familiarity, features.errors, features.seconds)

    @property
    def usable(self) -> Array:
        return self.errors == ""

    @property
    def skipped(self) -> dict[str, str]:
        return causes_by_id(self.songs.ids, self.errors)

    def place(self, model: ListenerModel, listener: str) -> Placed:
        """A rated song lies where it was put. An unfamiliar one may lie anywhere on the plane."""
        mean, covariance = model.listener(listener, self.encoded).predict(self.encoded)
        own = model.rating_rows(listener, self.songs.ids, self.encoded)
        rated = (own >= 0) & self.usable
        mean = mean.clip(-1, 1)
        mean[rated] = model.ratings.values[own[rated]]
        covariance[rated] *= _RETEST_SHARE

        familiarity = np.where(rated, 1, self.familiarity)
        weight = np.where(self.usable, familiarity, np.nan)[:, None, None]
        covariance = covariance + (1 - weight) * (_ANYWHERE + weight * outer(mean))
        return Placed(Gaussians(weight[:, 0] * mean, covariance), rated, familiarity)

    def next_to_rate(
        self, model: ListenerModel, listener: str, count: int, allowed: Array
    ) -> Array:
        """The rows of the most informative songs that the listener has not rated.

        Unfamiliar songs come last: they look informative, but teach nothing about the rest.
        """
        rated, values = model.ratings_of(listener, self.encoded)
        unrated = model.rating_rows(listener, self.songs.ids, self.encoded) < 0
        familiar, chosen = self.familiarity >= UNFAMILIAR, np.zeros(0, np.intp)
        for kind in (familiar, ~familiar):
            rows = np.flatnonzero(allowed & self.usable & unrated & kind)
            wish = self.encoded[rows], count - len(chosen), model.adaptation
            chosen = np.r_[chosen, rows[suggest(model.base.songs.background, rated, values, *wish)]]
        return chosen
