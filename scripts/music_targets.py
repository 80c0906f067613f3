"""One scale for three corpora: the targets that the music starter is trained on.

No corpus has pop and rock with both audio and ratings of valence and arousal. So every clip of
Emotify and Soundtracks gets what each corpus says of it: the corpus's own figures for its own
clips, and elsewhere those of a teacher, a regression trained on that corpus alone.
"""

from dataclasses import dataclass
from functools import cached_property

import librosa
import numpy as np
import scipy.fft
from sklearn.kernel_ridge import KernelRidge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVR

from pmer.arrays import Array
from pmer.config import load_settings
from pmer.data.extraction import Extractor, extract_features
from pmer.data.feature_table import Features
from pmer.data.manifests import read_manifest
from pmer.data.matching import rated_songs
from pmer.data.ratings import Ratings
from pmer.data.recordings import Recordings, join
from pmer.experiments.corpora import deam, emotify, soundtracks
from pmer.experiments.corpora.layout import find_file
from pmer.experiments.protocols.request import Request
from pmer.io.tables import Table
from pmer.music.features import extractor
from pmer.music.kernel.columns import fit_normal_scores, squared_distances
from pmer.music.ratings import sum_by
from pmer.parallel import Workers

# Our own placing of Emotify's words on the axis of arousal.
AROUSAL_OF_WORD = {
    "amazement": 0.3, "solemnity": -0.1, "tenderness": -0.6, "nostalgia": -0.5, "calmness": -0.7,
    "power": 0.7, "joyful_activation": 0.6, "tension": 0.6, "sadness": -0.3,
}  # fmt: skip
FILM_SCALES = ("valence", "anger", "happy", "sad", "tender")
_MILD_ANGER = 0.33  # 3 on Soundtracks' 1 to 7; only what lies above it makes music negative
_DEAM_RATE, _DEAM_SECONDS = 22050, 45
_MEL_BANDS, _CONTRASTS = 118, 6  # those above depend on the resampler that made DEAM's table


@dataclass(frozen=True)
class Corpora:
    songs: Recordings  # Emotify's, then Soundtracks'
    votes: dict[str, Array]  # for Emotify's songs: the share of listeners who chose each word
    film_ratings: Array  # Soundtracks' clips × FILM_SCALES, on 0…1
    deam_songs: Recordings
    deam_ratings: Ratings
    workers: Workers

    @classmethod
    def read(cls, request: Request) -> Corpora:
        songs, votes = emotify.read(request.folder("emotify"), None)
        film = rated_songs(*soundtracks.read(request.folder("soundtracks"), None))[0]
        table = Table(
            find_file(request.folder("soundtracks"), "mean_ratings_set1.csv"), FILM_SCALES
        )
        ratings = np.array([[float(row[name]) for name in FILM_SCALES] for row in table.records()])
        both = join([songs.as_corpus("emotify"), film.as_corpus("soundtracks")])
        folder = request.folder("deam")
        rated = rated_songs(read_manifest(folder / "song_features.csv"), deam.read(folder, None)[1])
        return cls(both, votes, (ratings - 1) / 6, *rated, request.workers)

    @cached_property
    def film(self) -> Array:
        return np.flatnonzero(self.songs.corpora == "soundtracks")

    @cached_property
    def inputs(self) -> Array:
        return self.inputs_of(self.songs)

    def inputs_of(self, clips: Recordings) -> Array:
        own = extractor(load_settings("default").music_features)
        features = extract_features(clips, own, self.workers)
        return features.summaries[:][features.usable]

    def targets(self, voted: Array) -> Array:
        """Songs × (valence, arousal), using the votes of these rows of Emotify and no others."""
        shares = self._taught(voted, np.column_stack([*self.votes.values()])[voted])
        word = dict(zip(self.votes, shares.T, strict=True))
        film = dict(zip(FILM_SCALES, self._taught(self.film, self.film_ratings).T, strict=True))
        is_film = self.songs.corpora == "soundtracks"
        valence = (
            word["joyful_activation"]
            - word["sadness"]
            # Emotify has no word for anger, so its votes alone would call metal cheerful.
            - 1.5 * np.maximum(film["anger"] - _MILD_ANGER, 0)
            + 0.1 * film["valence"]
            + 0.4 * self._deam_view[:, 0]
            + 0.4 * is_film * (film["happy"] + film["tender"] - film["sad"] / 2)
        )
        arousal = sum(weight * word[name] for name, weight in AROUSAL_OF_WORD.items())
        raw = np.column_stack([valence, arousal + 0.35 * self._deam_view[:, 1]])

        # Popular music gets the mean that DEAM's listeners would give it, and DEAM's spread.
        popular = voted[["/classical/" not in name for name in self.songs.ids[voted]]]
        scores = (raw - raw[popular].mean(axis=0)) / raw[popular].std(axis=0)
        origin, spread = self._deam_view[popular].mean(axis=0), self._deam_means.std(axis=0)
        return np.clip(origin + spread * scores, -1, 1)

    def _taught(self, rows: Array, values: Array) -> Array:
        """`values` in their own rows, and a kernel regression's predictions in all the others."""
        points = fit_normal_scores(self.inputs[rows]).apply(self.inputs)
        distances = np.sqrt(squared_distances(points, points[rows]) / points.shape[1])
        kernel = 1 + np.exp(-0.3 * distances)
        taught = KernelRidge(0.02, kernel="precomputed").fit(kernel[rows], values).predict(kernel)
        taught[rows] = values
        return taught

    @cached_property
    def _deam_means(self) -> Array:
        songs = self.deam_ratings.songs
        return sum_by(songs, self.deam_ratings.values) / np.bincount(songs)[:, None]

    @cached_property
    def _deam_view(self) -> Array:
        """DEAM's audio is not needed: part of its table can be computed for any song."""
        table = self.deam_songs.imported
        assert table
        names = [f"log_mel_{band}" for band in range(_MEL_BANDS)]
        names += [*(f"contrast_{band}" for band in range(_CONTRASTS)), "zcr"]
        theirs = table.summaries[:][:, [list(table.signature.columns).index(n) for n in names]]
        own = Extractor("deam-table", 1, None, _DEAM_RATE, _deam_columns, _DEAM_SECONDS, 4)
        ours = extract_features(self.songs, own, self.workers).summaries[:]
        machine = make_pipeline(StandardScaler(), SVR(C=0.2))
        return np.column_stack(
            [machine.fit(_compact(theirs), y).predict(_compact(ours)) for y in self._deam_means.T]
        )


def _deam_columns(samples: Array, _: None) -> Features:
    magnitude = np.abs(librosa.stft(samples, hop_length=2048))
    log_mel = np.log(librosa.feature.melspectrogram(S=magnitude**2).mean(axis=1))
    contrast = librosa.feature.spectral_contrast(S=magnitude).mean(axis=1)
    crossings = librosa.feature.zero_crossing_rate(samples, hop_length=2048).mean()
    summary = np.r_[log_mel[:_MEL_BANDS], contrast[:_CONTRASTS], crossings]
    return Features(np.empty((0, 0), np.float32), summary.astype(np.float32))


def _compact(columns: Array) -> Array:
    """The level and the outline of the spectrum, so that its many bands do not swamp the rest."""
    log_mel, rest = np.hsplit(columns, [_MEL_BANDS])
    level = np.log(np.exp(log_mel).sum(axis=1, keepdims=True))
    return np.hstack([scipy.fft.dct(log_mel - level)[:, :16], level, rest])
