import numpy as np
import pytest
from sklearn.decomposition import PCA
from sklearn.preprocessing import StandardScaler

from pmer.core.gmm import train_gmm
from pmer.errors import PmerError
from pmer.music.aeg.acoustic import AcousticModel, fit_frame_front_end, fit_vector_front_end
from pmer.music.settings import AcousticSettings


@pytest.fixture
def songs():
    """Two kinds of song, with a column near 10,000 and a constant one."""
    rng = np.random.default_rng(0)
    return [
        rng.normal([1e4, 8 * (i % 2), 3], [1, 1, 0], (40 + 7 * i, 3)).astype(np.float32)
        for i in range(6)
    ]


def test_rows_are_statistics_of_blocks_of_standardised_frames(songs):
    front_end = fit_frame_front_end(iter(songs), AcousticSettings())
    standard = StandardScaler().fit(np.vstack(songs, dtype=float)).transform(songs[1].astype(float))
    blocks = [standard[start : start + 16] for start in range(0, len(standard) - 15, 4)]
    expected = [np.r_[block.mean(axis=0), block.std(axis=0)] for block in blocks]
    np.testing.assert_allclose(front_end.transform(songs[1]), expected, atol=1e-5)


def test_a_song_shorter_than_a_block_is_one_block(songs):
    rows = fit_frame_front_end(songs, AcousticSettings()).transform(songs[0][:5])
    assert rows.shape == (1, 6) and np.isfinite(rows).all()


def test_posteriors_sum_to_one_and_tell_the_kinds_apart(songs):
    front_end = fit_frame_front_end(songs, AcousticSettings())
    gmm = train_gmm(np.vstack([front_end.transform(song) for song in songs]), 4, 10)
    posteriors = np.array([AcousticModel(gmm, front_end).posterior(song) for song in songs])
    np.testing.assert_allclose(posteriors.sum(axis=1), 1, atol=1e-5)
    assert (posteriors[::2] @ posteriors[1::2].T).max() < 1e-3


def test_vectors_are_reduced_by_pca():
    rng = np.random.default_rng(0)
    vectors = rng.normal(size=(50, 8)) @ rng.normal(size=(8, 8))
    front_end = fit_vector_front_end(vectors, AcousticSettings(vector_dimensions=3))
    expected = PCA(3).fit_transform(StandardScaler().fit_transform(vectors))
    np.testing.assert_allclose(np.abs(front_end.transform(vectors)), np.abs(expected), atol=1e-4)
    assert front_end.transform(vectors[0]).shape == (1, 3)


def test_another_width_or_no_songs_is_refused(songs):
    with pytest.raises(PmerError, match="takes 3 features, and the song has 2"):
        fit_frame_front_end(songs, AcousticSettings()).transform(songs[0][:, :2])
    with pytest.raises(PmerError, match="no training songs"):
        fit_frame_front_end([], AcousticSettings())
