"""What listeners agree on: each song's rating with their offsets, gains and noise taken out."""

import numpy as np

from pmer.arrays import Array
from pmer.music.raters import fit_raters
from pmer.music.ratings import TrainingRatings, sum_by

# The share of the consensus's variance that no feature explains. It limits how far a song with
# many ratings outweighs a song with few.
_UNEXPLAINED = 0.4


def consensus(ratings: TrainingRatings) -> tuple[Array, Array]:
    """Songs × 2, and a weight for each song, with mean one, that says how sure it is."""
    song, listener = ratings.song, ratings.listener
    if listener is None:
        counts = np.bincount(song)
        return sum_by(song, ratings.values) / counts[:, None], np.ones(len(counts))
    fit = fit_raters(song, listener, ratings.values)
    information, precision = sum_by(song, fit.information), sum_by(song, fit.precision) + 1e-6
    weights = 1 / (1 / precision + _UNEXPLAINED * fit.song_variance).sum(axis=1)
    # Unshrunk, since the regression does the shrinking; bounded, for a song that only a listener
    # with no gain has rated.
    return (fit.centre + information / precision).clip(-2, 2), weights / weights.mean()
