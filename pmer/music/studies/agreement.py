"""How well listeners agree, whether or not everyone rated every song."""

import warnings

import numpy as np

from pmer.arrays import Array
from pmer.music.studies.answers import Answers, ratio

# The intraclass correlations are named as by McGraw and Wong (1996).
MEASURES = {
    "Krippendorff's alpha": "for interval data",
    "ICC(1)": "one rating, whoever gave it",
    "ICC(A,1)": "one listener, absolute agreement",
    "ICC(C,1)": "one listener, apart from their offset",
    "ICC(k)": "a song's mean, whoever gave the ratings",
    "ICC(A,k)": "a song's mean, absolute agreement",
    "ICC(C,k)": "a song's mean, apart from the listeners' offsets",
}
_RESAMPLES = 500


class Agreement:
    """Of one rating for each listener and song. Songs rated once show none, and are left out."""

    def __init__(self, answers: Answers) -> None:
        from scipy.sparse import csr_array

        answers = answers.take(answers.by_song()[answers.song] > 1)
        song = np.unique(answers.song, return_inverse=True)[1]
        listener = np.unique(answers.listener, return_inverse=True)[1]
        self._counts = np.bincount(song)
        self._sums, self._squares = (np.bincount(song, answers.values**p) for p in (1, 2))
        shape = listener.max(initial=0) + 1, len(self._counts)
        self._rated = csr_array((np.ones(len(song)), (listener, song)), shape)
        self._values = csr_array((answers.values, (listener, song)), shape)

    def estimates(self) -> Array:
        """In the order of MEASURES; NaN for one that these ratings cannot give."""
        return self._measures(np.ones(len(self._counts)))

    def intervals(self) -> Array:
        """Measures × (low, high): 95%, from resampling songs."""
        rng, count = np.random.default_rng(0), len(self._counts)
        draws = (np.bincount(rng.choice(count, count), minlength=count) for _ in range(_RESAMPLES))
        with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
            return np.nanquantile([self._measures(each) for each in draws], [0.025, 0.975], 0).T

    def _measures(self, copies: Array) -> Array:
        """With each song counted `copies` times.

        The variances come from Henderson's first method, which equates sums of squares with
        their expectations. On a complete table that is the usual analysis of variance.
        """
        counts, songs = self._counts, copies.sum()
        if songs < 2:
            return np.full(len(MEASURES), np.nan)
        total, per_listener = copies @ counts, self._rated @ copies
        listeners = np.count_nonzero(per_listener)
        mean_square = (copies @ self._sums) ** 2 / total
        scatter = copies @ self._squares - mean_square
        between_songs = copies @ (self._sums**2 / counts) - mean_square
        between_listeners = np.nansum(ratio((self._values @ copies) ** 2, per_listener))
        song_share = total - copies @ counts**2 / total
        listener_share = total - per_listener @ per_listener / total

        disagreement = copies @ ((counts * self._squares - self._sums**2) / (counts - 1))
        alpha = 1 - ratio(disagreement * (total - 1), scatter * total)

        within = (scatter - between_songs) / (total - songs)
        one_way = (between_songs - (songs - 1) * within) / song_share
        song = listener = noise = np.nan
        if total > songs + listeners - 1:  # else offsets cannot be told from noise
            expectations = [
                [song_share, songs - total + listener_share, songs - 1],
                [listeners - total + song_share, listener_share, listeners - 1],
                [song_share, listener_share, total - 1],
            ]
            found = between_songs, between_listeners - mean_square, scatter
            song, listener, noise = np.linalg.lstsq(expectations, found)[0]

        signal, error = np.array([one_way, song, song]), np.array([within, listener + noise, noise])
        harmonic_count = songs / (copies @ (1 / counts))
        return np.r_[
            alpha, ratio(signal, signal + error), ratio(signal, signal + error / harmonic_count)
        ]
