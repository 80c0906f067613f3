"""A one-factor model of raters: rating = offset + gain × song + noise, on each axis."""

from dataclasses import dataclass

import numpy as np

from pmer.arrays import Array
from pmer.music.ratings import sum_by

LEAST_VARIANCE = 1e-4  # of a rating on −1…1, so that identical ratings stay finite

_ITERATIONS = 20
_GAIN_DEVIATION = 0.3
_RATINGS_IN_OFFSET_PRIOR = 3
_RATINGS_IN_NOISE_PRIOR = 6


@dataclass(frozen=True)
class RaterFit:
    """What each rating says of its song's distance from `centre`, in natural parameters.

    The ratio of a song's summed information and precision is its maximum-likelihood estimate.
    """

    centre: Array  # axes: the mean rating
    song_variance: Array  # axes
    precision: Array  # ratings × axes: gain² / noise
    information: Array  # ratings × axes: gain × (rating − offset) / noise


def fit_raters(song: Array, listener: Array, values: Array) -> RaterFit:
    """By EM, on ratings × axes. A careless rater gets a low gain or a high noise."""
    centre = values.mean(axis=0)
    values = values - centre
    counts = np.bincount(listener)[:, None]
    song_variance = values.var(axis=0) / 2 + LEAST_VARIANCE
    gain = np.ones((len(counts), values.shape[1]))
    offset, noise = 0 * gain, gain * song_variance
    for _ in range(_ITERATIONS):
        precision = (gain**2 / noise)[listener]
        information = (gain / noise)[listener] * (values - offset[listener])
        variance = 1 / (sum_by(song, precision) + 1e-6 + 1 / song_variance)
        estimate = sum_by(song, information) * variance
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
    return RaterFit(centre, song_variance, precision, information)


def leave_own_out(fit: RaterFit, song: Array) -> tuple[Array, Array]:
    """For each rating, the summed information and precision of the song's other ratings."""
    information, precision = (sum_by(song, x)[song] - x for x in (fit.information, fit.precision))
    return information, precision
