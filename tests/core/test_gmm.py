import numpy as np
import pytest
from sklearn.mixture import GaussianMixture

from pmer.core.gmm import VARIANCE_FLOOR, train_gmm
from pmer.errors import PmerError

MEANS = np.array([[0.0, 0, 0], [6, 0, 3], [0, 7, -4]])


def planted(count=6000, seed=0):
    rng = np.random.default_rng(seed)
    which = rng.choice(3, count, p=[0.5, 0.3, 0.2])
    return (MEANS[which] + rng.normal(size=(count, 3)) * [1, 0.5, 1.5]).astype(np.float32)


def in_raw_units(gmm):
    return gmm.means * gmm.scale + gmm.centre, gmm.variances * gmm.scale**2


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_em_steps_agree_with_scikit_learn():
    frames = planted()
    start, gmm = train_gmm(frames, 5, 0), train_gmm(frames, 5, 4)
    means, variances = in_raw_units(start)
    reference = GaussianMixture(
        5,
        covariance_type="diag",
        max_iter=4,
        tol=0,
        reg_covar=0,
        weights_init=start.weights,
        means_init=means,
        precisions_init=1 / variances,
    ).fit(frames.astype(float))
    means, variances = in_raw_units(gmm)
    np.testing.assert_allclose(means, reference.means_, atol=1e-3)
    np.testing.assert_allclose(variances, reference.covariances_, rtol=1e-3)
    np.testing.assert_allclose(gmm.posteriors(frames), reference.predict_proba(frames), atol=1e-3)
    assert gmm.history[-1] == pytest.approx(reference.lower_bound_, abs=1e-4)


def test_likelihood_does_not_fall_and_planted_parameters_return():
    gmm = train_gmm(planted(), 3, 20)
    assert np.diff(gmm.history).min() > -1e-5
    order = np.argsort(-gmm.weights)
    np.testing.assert_allclose(gmm.weights[order], [0.5, 0.3, 0.2], atol=0.02)
    np.testing.assert_allclose(in_raw_units(gmm)[0][order], MEANS, atol=0.15)


def test_statistics_add():
    frames = planted()
    gmm = train_gmm(frames, 4, 2)
    parts = gmm.statistics(frames[:1500]) + gmm.statistics(frames[1500:])
    np.testing.assert_allclose(parts.sums, gmm.statistics(frames).sums, rtol=1e-4, atol=1e-2)


def test_supervector_is_the_map_estimate():
    gmm, clip = train_gmm(planted(), 4, 5), planted(200, seed=1) + 0.5
    means, variances = in_raw_units(gmm)
    posteriors = gmm.posteriors(clip)
    adapted = (posteriors.T @ clip + 16 * means) / (posteriors.sum(0)[:, None] + 16)
    expected = (adapted - means) * np.sqrt(gmm.weights[:, None] / variances)
    np.testing.assert_allclose(gmm.supervector(clip, 16), expected.ravel(), atol=1e-4)


def test_large_values_and_a_constant_column_stay_finite_and_floored():
    frames = np.column_stack([planted() + 10_000, np.full(6000, 7)]).astype(np.float32)
    gmm = train_gmm(frames, 3, 10)
    assert np.isfinite(gmm.history).all() and gmm.variances.min() >= VARIANCE_FLOOR
    found = in_raw_units(gmm)[0][np.argsort(-gmm.weights), :3]
    np.testing.assert_allclose(found, MEANS + 10_000, atol=0.15)


def test_more_components_than_distinct_frames_is_refused():
    with pytest.raises(PmerError, match=r"8 components.* has 3"):
        train_gmm(np.tile(MEANS, (50, 1)).astype(np.float32), 8, 2)
