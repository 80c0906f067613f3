"""What listeners agree on: each song's rating with their offsets, gains and noise taken out."""

import numpy as np

from pmer.arrays import Array
from pmer.music.ratings import TrainingRatings, sum_by

LEAST_VARIANCE = 1e-4  # of a rating on −1…1, so that identical ratings stay finite

_ITERATIONS = 20
_GAIN_DEVIATION = 0.3
_RATINGS_IN_OFFSET_PRIOR = 3
_RATINGS_IN_NOISE_PRIOR = 6
# The share of the consensus's variance that no feature explains. It limits how far a song with
# many ratings outweighs a song with few.
_UNEXPLAINED = 0.4


def consensus(ratings: TrainingRatings) -> tuple[Array, Array]:
    """Songs × 2, and a weight for each song, with mean one, that says how sure it is.

    EM, for each axis, on rating = offset + gain × song + noise: a one-factor analysis in which
    careless listeners get a low gain or a high noise, and so count for little.
    """
    song, listener = ratings.song, ratings.listener
    if listener is None:
        counts = np.bincount(song)
        return sum_by(song, ratings.values) / counts[:, None], np.ones(len(counts))

    centre = ratings.values.mean(axis=0)
    values = ratings.values - centre
    counts = np.bincount(listener)[:, None]
    song_variance = values.var(axis=0) / 2 + LEAST_VARIANCE
    offset, gain = np.zeros((len(counts), 2)), np.ones((len(counts), 2))
    noise = gain * song_variance
    for _ in range(_ITERATIONS):
        precision = sum_by(song, (gain**2 / noise)[listener]) + 1e-6
        information = sum_by(song, (gain / noise)[listener] * (values - offset[listener]))
        variance = 1 / (precision + 1 / song_variance)
        estimate = information * variance
        song_variance = (estimate**2 + variance).mean(axis=0) + LEAST_VARIANCE
        estimate, variance = estimate[song], variance[song]

        offset = sum_by(listener, values - gain[listener] * estimate)
        offset /= counts + _RATINGS_IN_OFFSET_PRIOR
        shifted = values - offset[listener]
        penalty = noise / _GAIN_DEVIATION**2
        gain = sum_by(listener, shifted * estimate) + penalty
        gain /= sum_by(listener, estimate**2 + variance) + penalty
        errors = (shifted - gain[listener] * estimate) ** 2 + gain[listener] ** 2 * variance
        noise = sum_by(listener, errors) + _RATINGS_IN_NOISE_PRIOR * errors.mean(axis=0)
        noise = noise / (counts + _RATINGS_IN_NOISE_PRIOR) + LEAST_VARIANCE

    weights = 1 / (1 / precision + _UNEXPLAINED * song_variance).sum(axis=1)
    # Unshrunk, since the regression does the shrinking; bounded, for a song that only a listener
    # with no gain has rated.
    return (centre + information / precision).clip(-2, 2), weights / weights.mean()
