"""What a researcher would otherwise write: python -m scripts.benchmark.peer_scripts JOB FILE..."""

import sys

import librosa
import numpy as np


def ubm(paths: list[str]) -> None:
    """MFCCs and a UBM of 64 components, with as many EM iterations as pmer's default."""
    from sklearn.mixture import GaussianMixture

    from pmer.speech.settings import UbmSettings

    frames = []
    for path in paths:
        samples, rate = librosa.load(path, sr=16000)
        cepstra = librosa.feature.mfcc(
            y=samples, sr=rate, n_mfcc=13, n_fft=512, win_length=400, hop_length=160, n_mels=40
        )
        slopes = [librosa.feature.delta(cepstra, width=5, order=order) for order in (1, 2)]
        frames.append(np.vstack([cepstra, *slopes]).T)
    GaussianMixture(
        64, covariance_type="diag", max_iter=UbmSettings().iterations, random_state=0
    ).fit(np.concatenate(frames))


def music_features(paths: list[str]) -> None:
    from scripts.benchmark.music_peers import librosa_frames

    for path in paths:
        librosa_frames(librosa.load(path)[0]).mean(axis=0)


def first_mfcc(paths: list[str]) -> None:
    librosa.feature.mfcc(y=librosa.load(paths[0])[0])


if __name__ == "__main__":
    {"ubm": ubm, "music": music_features, "mfcc": first_mfcc}[sys.argv[1]](sys.argv[2:])
