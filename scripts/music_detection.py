"""Teaching the music starter to tell speech and noise from music, on the features that it has."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression

from pmer.arrays import Array
from pmer.data.recordings import Recordings
from pmer.data.sources import read_recordings
from pmer.experiments.protocols.request import Request
from pmer.io.audio import Sound
from pmer.music.kernel.regression import Regression

HELD_OUT_SOUNDS = "5-"  # the start of the names in ESC-10's last fold
_MUSIC_WEIGHT = 3  # doubting a song costs more than trusting a noise
_RATE = 22050


def other_sounds(request: Request) -> list[Recordings]:
    """Read and acted speech, everyday sounds, and noise from white to brown."""
    readers, actors, sounds = (
        read_recordings(request.folder(name)) for name in ("librispeech_train", "emodb", "esc10")
    )
    kept = [not Path(path).name.startswith(HELD_OUT_SOUNDS) for path in sounds.paths]
    noises = coloured_noises(np.linspace(0, 1, 12), np.random.default_rng(0))
    return [readers, actors.take(np.arange(0, len(actors), 4)), sounds.take(np.array(kept)), noises]


def coloured_noises(slopes: Iterable[float], rng: np.random.Generator) -> Recordings:
    sounds = []
    for slope in slopes:
        spectrum = np.fft.rfft(rng.normal(size=rng.integers(3, 25) * _RATE))
        noise = np.fft.irfft(spectrum / (1 + np.arange(len(spectrum))) ** slope)
        sounds.append(Sound(0.1 * noise / noise.std(), _RATE))
    return Recordings.of([f"noise {n}" for n in range(len(sounds))], paths=sounds)


def shortened(songs: Recordings) -> Recordings:
    """Most of the other sounds last a few seconds, and length must not be what tells them apart."""
    ends = 2.0 + np.random.default_rng(0).uniform(2, 8, len(songs))
    return replace(songs, starts=np.full(len(songs), 2.0), ends=ends)


def with_music_weights(regression: Regression, music: Array, others: Array) -> Regression:
    points = regression.scaling.apply(np.vstack([music, others]))
    deviation = points[: len(music)].std(axis=0) + 1e-9
    classifier = LogisticRegression(C=0.05, class_weight={True: _MUSIC_WEIGHT}, max_iter=500)
    classifier.fit(points / deviation, np.arange(len(points)) < len(music))
    weights = np.r_[classifier.coef_[0] / deviation, classifier.intercept_]
    return replace(regression, music_weights=weights)
