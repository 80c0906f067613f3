"""What a user would do without pmer: ready-made features, scikit-learn's LDA and k-means."""

import numpy as np
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from pmer.arrays import Array, positions_by_value
from pmer.data.recordings import Recordings
from pmer.io.cache import Cache, file_state

SHRINKAGES = (0.01, 0.1, 0.5, 0.9)


def egemaps(recordings: Recordings, cache: Cache) -> Array:
    """openSMILE's 88 eGeMAPS statistics of each recording."""
    import opensmile
    import soundfile

    smile = opensmile.Smile(opensmile.FeatureSet.eGeMAPSv02, opensmile.FeatureLevel.Functionals)

    def of(path: str) -> Array:
        key = f"eGeMAPSv02 {file_state(path)}"
        if not (stored := cache.get(key)):
            samples, rate = soundfile.read(path, dtype="float32", always_2d=True)
            stored = smile(samples.mean(axis=1), rate).astype("<f4").tobytes()
            cache.put(key, stored)
        return np.frombuffer(stored, "<f4")

    return np.array([of(path) for path in recordings.paths])


def standardised(vectors: Array, speakers: Array | None) -> Array:
    """To zero mean and unit variance, for each speaker if they are known."""
    result = np.empty(vectors.shape)
    for rows in [slice(None)] if speakers is None else positions_by_value(speakers).values():
        result[rows] = (vectors[rows] - vectors[rows].mean(0)) / (vectors[rows].std(0) + 1e-9)
    return result


def discriminants(train: Array, classes: Array, test: Array) -> list[Array]:
    """The test vectors after LDA, at each of `SHRINKAGES`."""
    rotation = PCA(min(train.shape), svd_solver="full").fit(train)  # loses nothing, saves time
    train, test = rotation.transform(train), rotation.transform(test)
    return [
        LinearDiscriminantAnalysis(solver="eigen", shrinkage=each)
        .fit(train, classes)
        .transform(test)
        for each in SHRINKAGES
    ]


def k_means(points: Array, k: int) -> Array:
    return KMeans(k, n_init=10, random_state=0).fit_predict(points)
