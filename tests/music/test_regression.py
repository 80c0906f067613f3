import numpy as np
import pytest
from scipy.optimize import approx_fprime
from scipy.spatial.distance import cdist
from scipy.stats import multivariate_normal

from pmer.music.kernel.columns import ard_objective, fit_normal_scores
from pmer.music.kernel.consensus import consensus
from pmer.music.kernel.regression import train_regression
from pmer.music.ratings import TrainingRatings
from pmer.music.settings import BackgroundSettings


def train(inputs, targets, groups=None, **settings):
    weights, rng = np.ones(len(inputs)), np.random.default_rng(0)
    return train_regression(inputs, targets, weights, groups, BackgroundSettings(**settings), rng)


def test_columns_of_any_unit_and_skew_become_about_normal():
    normal = np.random.default_rng(0).normal(size=500)
    table = np.column_stack(
        [1e9 + normal, 1e-12 * normal, np.exp(3 * normal), normal > 2.5, np.full(500, 7.0)]
    )
    scaling = fit_normal_scores(table)
    scores = scaling.apply(table)
    assert np.corrcoef(normal, scores[:, :3].T)[0].min() > 0.99
    np.testing.assert_allclose(scores.std(axis=0), [1, 1, 1, 1, 0], atol=1e-9)
    np.testing.assert_allclose(scaling.apply(np.full((1, 5), 1e30))[0], scores.max(axis=0))


def test_the_ard_objective_is_a_marginal_likelihood_with_the_right_gradient():
    rng = np.random.default_rng(0)
    data = scores, targets, weights = (
        rng.normal(size=(30, 4)),
        rng.normal(size=(30, 2)),
        np.ones(30),
    )
    weights += rng.random(30)
    parameters = np.array([0, 0, 0, 0, -1, 0.3, -0.5])
    covariance = np.exp(0.3 - np.exp(-1) * cdist(scores, scores, "sqeuclidean"))
    covariance += np.diag(np.exp(-0.5) / weights)
    expected = -multivariate_normal(cov=covariance).logpdf(targets.T).sum() - 30 * np.log(2 * np.pi)
    assert ard_objective(parameters, *data)[0] == pytest.approx(expected)

    parameters[:4] = rng.normal(size=4)
    numerical = approx_fprime(parameters, lambda p: ard_objective(p, *data)[0], 1e-7)
    np.testing.assert_allclose(ard_objective(parameters, *data)[1], numerical, atol=1e-4)


def test_a_curve_in_two_of_forty_columns_is_found():
    rng = np.random.default_rng(0)
    inputs = rng.normal(size=(500, 40))
    truth = 0.6 * np.column_stack([np.sin(1.5 * inputs[:, 0]), np.tanh(inputs[:, 1] ** 2 - 1)])
    regression, _ = train(np.exp(inputs[:200]), truth[:200] + rng.normal(0, 0.1, (200, 2)))
    errors = regression.apply(np.exp(inputs[200:]))[:, :2] - truth[200:]
    assert (errors.var(axis=0) < 0.1 * truth.var(axis=0)).all()


def test_held_out_predictions_do_not_profit_from_copies_within_a_group():
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(30), 4)
    inputs, targets = rng.normal(size=(30, 10))[groups], rng.normal(0, 0.3, (30, 2))[groups]
    grouped, ungrouped = ((train(inputs, targets, g)[1] - targets).var() for g in (groups, None))
    assert grouped > 0.9 * targets.var() > 2 * ungrouped


def test_the_basis_is_bounded_and_holds_no_training_song():
    rng = np.random.default_rng(0)
    inputs = rng.normal(size=(150, 12))
    regression, _ = train(inputs, np.tanh(inputs[:, :2] + inputs[:, 2:4]), basis_size=32)
    assert len(regression.centres) <= 32
    assert cdist(regression.scaling.apply(inputs), regression.centres).min() > 0.02


def test_the_consensus_sees_through_offsets_and_careless_listeners():
    rng = np.random.default_rng(0)
    truth = rng.uniform(-0.5, 0.5, (200, 2))
    song, listener = np.nonzero(rng.random((200, 20)) < 0.4)
    values = (
        truth[song] + rng.normal(0, 0.2, (20, 2))[listener] + rng.normal(0, 0.1, (len(song), 2))
    )
    values[listener < 5] = rng.uniform(-1, 1, (np.sum(listener < 5), 2))
    estimate, weights = consensus(TrainingRatings(song, listener, values))
    plain, _ = consensus(TrainingRatings(song, None, values))
    assert np.corrcoef(estimate[:, 0], truth[:, 0])[0, 1] > 0.97
    assert np.corrcoef(plain[:, 0], truth[:, 0])[0, 1] < 0.92
    assert np.corrcoef(weights, np.bincount(song, listener >= 5))[0, 1] > 0.7
