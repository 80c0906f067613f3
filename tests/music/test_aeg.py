import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.stats import multivariate_normal

from pmer.errors import PmerError
from pmer.music.aeg import adapt_means
from pmer.music.background import suggest, train_background
from pmer.music.gaussians import SongMixtures
from pmer.music.settings import AdaptSettings, BackgroundSettings

# Three components in one quadrant, two in another, one in a third, and none in the last.
MEANS = np.array([[0.5, 0.2], [0.2, 0.55], [0.55, 0.6], [-0.5, 0.4], [-0.2, 0.1], [-0.4, -0.5]])
COVARIANCES = np.array([[[0.012, c], [c, 0.016]] for c in np.linspace(-0.004, 0.004, 6)])
GROUPS = {"quadrant": np.array([0, 0, 0, 1, 1, 2]), "single": np.zeros(6, int), "none": range(6)}
EXTENDED = np.column_stack([np.ones(6), MEANS])
W_BAR = np.array([0.0, 1, 0, 0, 0, 1])


def sample(count, means=MEANS, seed=0):
    rng = np.random.default_rng(seed)
    posteriors = rng.dirichlet(np.full(6, 0.2), count)
    component = (posteriors.cumsum(axis=1) < rng.random((count, 1))).sum(axis=1)
    noise = np.linalg.cholesky(COVARIANCES)[component] @ rng.normal(size=(count, 2, 1))
    return posteriors, (means[component] + noise[..., 0]).clip(-1, 1)


def densities(values, means):
    pairs = zip(means, COVARIANCES, strict=True)
    return np.column_stack([multivariate_normal(*pair).pdf(values) for pair in pairs])


def responsibilities(posteriors, values):
    joint = posteriors * densities(values, MEANS)
    return joint / joint.sum(axis=1, keepdims=True)


def adapted(posteriors, values, **settings):
    return adapt_means(
        SongMixtures(posteriors, MEANS, COVARIANCES), values, AdaptSettings(**settings)
    )


def train(posteriors, values, listeners=None, **settings):
    settings = BackgroundSettings("aeg", **settings)
    return train_background(posteriors, np.arange(len(values)), listeners, values, settings)


def test_em_recovers_planted_components_and_its_objective_never_falls():
    model = train(*sample(6000), iterations=20, variance_floor=1e-3)
    np.testing.assert_allclose(model.means, MEANS, atol=0.02)
    np.testing.assert_allclose(model.covariances, COVARIANCES, atol=0.003)
    assert (np.diff(model.history) > -1e-9).all()


def test_yes_or_no_ratings_and_an_unused_component_leave_covariances_floored():
    posteriors, values = sample(200)
    model = train(np.pad(posteriors, ((0, 0), (0, 1))), np.sign(values), iterations=30)
    assert np.linalg.eigvalsh(model.covariances).min() >= 0.01 - 1e-12
    assert np.isfinite(model.means).all() and (np.diff(model.history) > -1e-9).all()


def test_the_single_gaussian_has_the_moments_of_the_mixture():
    weights = np.array([0.3, 0.1, 0, 0.2, 0.1, 0.3])
    gaussians = SongMixtures(weights[None], MEANS, COVARIANCES).collapse()
    mean = weights @ MEANS
    covariance = np.cov(MEANS.T, aweights=weights, bias=True) + np.tensordot(
        weights, COVARIANCES, 1
    )
    np.testing.assert_allclose(gaussians.mean[0], mean)
    np.testing.assert_allclose(gaussians.covariance[0], covariance)
    expected = multivariate_normal(mean, covariance).logpdf([0.3, -0.2])
    assert gaussians.log_density(np.array([0.3, -0.2])) == pytest.approx(expected)


def test_map_is_its_formula():
    posteriors, values = sample(12, MEANS + 0.1)
    gamma = responsibilities(posteriors, values)
    expected = (gamma.T @ values + 2 * MEANS) / (gamma.sum(axis=0)[:, None] + 2)
    found = adapted(posteriors, values, method="map", beta=2, iterations=1)
    np.testing.assert_allclose(found, expected)


@pytest.mark.parametrize("tying", GROUPS)
def test_equation_4_agrees_with_a_numerical_optimiser(tying):
    posteriors, values = sample(16, 0.8 * MEANS + 0.1)
    gamma, groups = responsibilities(posteriors, values), np.array(GROUPS[tying])
    counts = np.bincount(groups, gamma.sum(axis=0))
    precision = 300 * np.exp(-np.maximum(counts - 5, 0))
    assert tying == "none" or counts.max() > 5  # so that the hinge of equation 5 matters

    def means_of(w):
        return np.einsum("kij,kj->ki", w.reshape(-1, 2, 3)[groups], EXTENDED)

    def cost(w):
        gaps = values[:, None] - means_of(w)
        misfit = np.einsum("nk,nki,kij,nkj", gamma, gaps, np.linalg.inv(COVARIANCES), gaps)
        return misfit + precision @ ((w.reshape(-1, 6) - W_BAR) ** 2).sum(axis=1)

    best = minimize(cost, np.tile(W_BAR, len(counts)), tol=1e-9).x
    found = adapted(posteriors, values, method="maplr", tying=tying, c=300, iterations=1)
    np.testing.assert_allclose(found, means_of(best), atol=1e-4)


def test_mllr_never_lowers_the_likelihood_and_recovers_a_planted_transform():
    truth = EXTENDED @ np.array([[0.1, 0.7, 0.1], [-0.1, 0, 0.9]]).T
    posteriors, values = sample(1500, truth)
    steps = [
        adapted(posteriors, values, method="mllr", tying="single", iterations=i) for i in range(9)
    ]
    likelihood = [np.log((posteriors * densities(values, m)).sum(axis=1)).sum() for m in steps]
    assert (np.diff(likelihood) > -1e-6).all()
    np.testing.assert_allclose(steps[-1], truth, atol=0.02)


def test_a_singular_group_takes_the_transform_nearest_the_identity():
    rating = np.array([0.7, -0.1])
    found = adapted(np.eye(6)[:1], rating[None], method="mllr", iterations=3)
    step = np.outer(rating - MEANS[0], np.linalg.pinv(EXTENDED[:1]))
    np.testing.assert_allclose(found[:3], MEANS[:3] + EXTENDED[:3] @ step.T, atol=1e-6)
    np.testing.assert_allclose(found[3:], MEANS[3:])  # groups without data


def test_listeners_who_differ_get_a_weaker_prior_than_listeners_who_are_alike():
    posteriors, values = sample(1280)
    listeners = np.arange(1280) % 20
    offsets = np.random.default_rng(1).normal(0, 0.2, (20, 2))
    alike, differing = (
        train(posteriors, (values + k * offsets[listeners]).clip(-1, 1), listeners) for k in (0, 1)
    )
    firm, weak = (m.prior_strength.resolve(AdaptSettings("maplr")) for m in (alike, differing))
    assert weak.c < firm.c and weak.beta < firm.beta
    assert alike.prior_strength.resolve(AdaptSettings("maplr", c=7)).c == 7
    assert alike.prior_strength.resolve(AdaptSettings("mllr", c=7)).c == 0


@pytest.mark.parametrize("method", ["map", "mllr", "maplr"])
def test_adaptation_starts_at_the_background_and_ignores_the_order(method):
    model, settings = train(*sample(500)), AdaptSettings(method)
    posteriors, values = sample(40, MEANS + np.array([0.15, 0]), seed=1)
    encoded = model.encode(posteriors)
    np.testing.assert_array_equal(model.adapt(encoded[:0], values[:0], settings).means, model.means)
    listener = model.adapt(encoded, values, settings)
    backwards = model.adapt(encoded[::-1], values[::-1], settings)
    np.testing.assert_allclose(listener.supervector(), backwards.supervector(), atol=1e-6)
    np.testing.assert_allclose(listener.offset(), [0.15, 0], atol=0.06)


def test_suggestions_cover_the_components():
    model = train(*sample(500))
    candidates = np.repeat(np.eye(6), 3, axis=0)
    picks = suggest(model, candidates[:0], np.empty((0, 2)), candidates, 6, AdaptSettings("maplr"))
    assert sorted(picks // 3) == list(range(6))


def test_refusals_name_their_cause():
    posteriors, values = sample(50)
    with pytest.raises(PmerError, match="map, mllr or maplr"):
        train(posteriors, values).adapt(posteriors, values, AdaptSettings("bayes"))
    with pytest.raises(PmerError, match="acoustic posteriors"):
        train(posteriors * 3, values)
    with pytest.raises(PmerError, match="takes 6 features, and the songs have 5"):
        train(posteriors, values).encode(posteriors[:, :5])
