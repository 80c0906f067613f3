from itertools import product

import numpy as np
import pytest
from scipy.special import logsumexp, softmax
from scipy.stats import multivariate_normal

from pmer.music.kernel.listener import infer_listener, integrate_taste
from pmer.music.kernel.listener_prior import (
    SCALE_SHARES,
    SCALES,
    Evidence,
    ListenerPrior,
    noise_covariance,
    vague_prior,
)

CENTRE = np.zeros(2)
VAGUE = vague_prior(np.array([[0.02, 0.005], [0.005, 0.03]]), CENTRE)


def draw_listener(prior, count, rng, directions=3):
    """Encoded songs and their ratings by one listener from the prior."""
    scale = rng.choice(SCALES, p=SCALE_SHARES)
    parameters = rng.multivariate_normal(prior.mean, scale * prior.covariance)
    encoded = rng.normal(0, 0.25, (count, 2 + directions))
    noise = rng.multivariate_normal(CENTRE, noise_covariance(parameters[6:]), count + directions)
    values = np.c_[np.ones(count), encoded[:, :2]] @ parameters[:6].reshape(2, 3).T
    return encoded, values + encoded[:, 2:] @ noise[count:] + noise[:count]


def dense_gaussian(encoded, transform_mean, transform_covariance, noise):
    """The joint distribution of all the ratings, song after song."""
    design = np.vstack([np.kron(np.eye(2), [1, *song[:2]]) for song in encoded])
    songs = encoded[:, 2:] @ encoded[:, 2:].T + np.eye(len(encoded))
    return design @ transform_mean, design @ transform_covariance @ design.T + np.kron(songs, noise)


@pytest.mark.parametrize("count", [1, 8])
def test_the_prediction_agrees_with_dense_gaussians_on_a_grid_of_noises(count):
    rng = np.random.default_rng(count)
    mixing = np.eye(9) + 0.2 * rng.normal(size=(9, 9))
    root = np.linalg.cholesky(VAGUE.covariance) @ mixing
    prior = ListenerPrior(VAGUE.mean, 0.5 * root @ root.T)
    encoded, values = draw_listener(prior, count + 1, rng)
    seen, given = slice(0, 2 * count), values[:count].ravel()

    slope = np.linalg.solve(prior.covariance[6:, 6:], prior.covariance[6:, :6])
    remaining = prior.covariance[:6, :6] - prior.covariance[:6, 6:] @ slope
    grid = np.array(list(product(np.linspace(-3.5, 3.5, 9), repeat=3)))
    log_grid = np.log(softmax(-0.5 * (grid**2).sum(axis=1)))
    log_joint, means, moments = [], [], []
    for scale, share in zip(SCALES, SCALE_SHARES, strict=True):
        gaps = grid @ np.linalg.cholesky(scale * prior.covariance[6:, 6:]).T
        for gap, log_weight in zip(gaps, log_grid, strict=True):
            noise = noise_covariance(prior.mean[6:] + gap)
            mean, joint = dense_gaussian(
                encoded, prior.mean[:6] + gap @ slope, scale * remaining, noise
            )
            log_density = multivariate_normal.logpdf(given, mean[seen], joint[seen, seen])
            log_joint.append(np.log(share) + log_weight + log_density)
            gain = np.linalg.solve(joint[seen, seen], joint[seen, -2:]).T
            means.append(mean[-2:] + gain @ (given - mean[seen]))
            moments.append(joint[-2:, -2:] - gain @ joint[seen, -2:] + np.outer(*means[-1:] * 2))
    mean = softmax(log_joint) @ means
    covariance = np.tensordot(softmax(log_joint), moments, 1) - np.outer(mean, mean)

    found = infer_listener(prior, encoded[:count], values[:count], CENTRE).predict(encoded[count:])
    np.testing.assert_allclose(found.mean[0], mean, atol=2e-3)
    np.testing.assert_allclose(found.covariance[0], covariance, atol=0.04 * covariance.max())
    scatter, _, taste = integrate_taste(encoded[:count], values[:count])
    log_evidence = prior.posterior(Evidence(scatter, np.array(count))).log_evidence
    assert log_evidence + np.linalg.slogdet(taste)[1] == pytest.approx(
        logsumexp(log_joint), abs=0.05
    )


def test_em_raises_the_evidence_and_recovers_a_planted_prior():
    rng = np.random.default_rng(0)
    deviations = np.array([0.2, 0.1, 0.15, 0.05, 0.15, 0.4, 0.2, 0.2, 0.3])
    mean = VAGUE.mean + np.array([0.1, -0.3, 0.2, 0, 0, 0.2, 0.3, -0.2, 0.3])
    truth = ListenerPrior(mean, np.diag(deviations**2))
    scatters = [integrate_taste(*draw_listener(truth, 60, rng))[0] for _ in range(300)]
    evidence = Evidence(np.stack(scatters), np.full(300, 60))
    priors = [VAGUE]
    for _ in range(6):
        priors.append(priors[-1].refit(evidence, VAGUE, 1))
    assert (np.diff([prior.posterior(evidence).log_evidence.sum() for prior in priors]) > 0).all()
    np.testing.assert_allclose(priors[-1].mean, truth.mean, atol=0.07)
    np.testing.assert_allclose(np.sqrt(priors[-1].covariance.diagonal()), deviations, rtol=0.25)


@pytest.mark.parametrize("count", [1, 8, 60])
def test_the_ellipse_holds_nine_in_ten_ratings_of_listeners_from_the_prior(count):
    rng, inside = np.random.default_rng(0), []
    for _ in range(200):
        encoded, values = draw_listener(VAGUE, count + 30, rng)
        listener = infer_listener(VAGUE, encoded[:count], values[:count], CENTRE)
        inside.append(listener.predict(encoded[count:]).squared_distance(values[count:]) < 4.605)
    assert 0.87 < np.mean(inside) < 0.93


def test_an_unusual_listener_is_believed_after_a_few_ratings():
    encoded = np.random.default_rng(0).normal(0, 0.2, (8, 2))
    listener = infer_listener(VAGUE, encoded, encoded - 0.5, CENTRE)
    np.testing.assert_allclose(listener.offset(), -0.5, atol=0.05)
