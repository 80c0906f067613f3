from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from scipy.special import softmax

from pmer.speech.joint.context import Context
from pmer.speech.joint.network import shipped_network
from pmer.speech.joint.readings import evidence_of, possible_shares
from pmer.speech.joint.self_training import self_train
from tests.speech.test_clustering import DEFAULT, NAMES, balanced, model


@pytest.fixture(scope="module")
def context():
    vectors = balanced(4, 20, strength=3)[0]
    return Context.of(
        model(), vectors, np.full(len(vectors), -1), DEFAULT, shipped_network().voice_merit
    )


@pytest.mark.parametrize("count", [2, 3, 5, 8, 20, 1100])
@pytest.mark.parametrize("labelled", [0, 1, 2])
def test_readings_are_few_and_keep_the_labelled_classes(count, labelled):
    counts = np.zeros(count)
    counts[np.random.default_rng(count).permutation(count)[:labelled]] = 3
    shares = possible_shares(counts > 0, counts, np.arange(count))
    np.testing.assert_allclose(shares.sum(axis=1), 1, rtol=1e-4)
    np.testing.assert_allclose(shares[0], 1 / count, rtol=1e-6)
    assert len(shares) <= 65 and np.all(shares[:, counts > 0] > 0)


def test_every_subset_of_five_emotions_is_a_reading():
    shares = possible_shares(np.zeros(5, bool), np.zeros(5), np.arange(5))
    assert len(np.unique(shares > 0, axis=0)) == 2**5 - 1


def slow_self_training(scores, centres, regression, shares, weight):
    """One reading, on its own classes alone, as docs/methods-speech.md has it. Clips are rows."""

    def unit(rows, weights=None):
        return rows / np.sqrt(np.average(np.sum(rows**2, axis=1), weights=weights))

    def members(rows, means, precision):
        distances = cdist(rows, means, "mahalanobis", VI=precision) ** 2
        return softmax(-14 * distances / 2 + 4 * np.log(shares), axis=1)

    identity = np.eye(len(shares))
    weight *= len(scores) / (len(scores) + 20)
    about_mean = identity - 1 / len(shares)
    start = unit((scores - scores.mean(axis=0)) @ about_mean)
    found = members(start, 0.7 * unit((centres - shares @ centres) @ about_mean, shares), identity)
    for _ in range(6):
        targets = (found - found.mean(axis=0)) / np.sqrt(found.var(axis=0) + 0.01)
        mixed = unit((1 - weight) * start + weight * unit(regression @ targets))
        means = found.T @ mixed / (found.sum(axis=0)[:, None] + 1)
        residuals = mixed[:, None] - means
        within = np.einsum("nk,nki,nkj->ij", found, residuals, residuals) / len(mixed)
        within /= np.trace(within) / (len(shares) - 1) + 1e-4
        found = members(mixed, means, np.linalg.inv(0.75 * within + 0.25 * identity))
    return found


def test_readings_trained_together_match_each_trained_alone(context):
    shares = np.float32([[1, 1, 1, 1], [1, 0, 1, 0], [0, 1, 1, 1], [1, 1, 12, 1]])
    shares /= shares.sum(axis=1, keepdims=True)
    scores, centres, regression = context.relative, context.centres, context.regressions[0]
    together = self_train(scores.T, centres.T, regression, shares, np.zeros((4, 0)), 0.6)
    for own, found in zip(shares, together.memberships, strict=True):
        held = own > 0
        among = scores[:, held], centres[held][:, held]
        expected = slow_self_training(*among, regression, own[held], 0.6)
        np.testing.assert_allclose(found[held].T, expected, atol=0.01)
        assert not found[~held].any()


@pytest.mark.parametrize("labels", [[], [0, 1, 1, 3]])
def test_the_order_of_the_classes_does_not_matter(context, labels):
    def beliefs(context, neutral, labels):
        evidence = evidence_of(context, np.eye(4), neutral, labels)[0]
        return np.tensordot(*shipped_network().weigh(evidence), 1)

    order, labels = np.array([2, 0, 3, 1]), np.array(labels, int)
    scores = {name: getattr(context, name)[:, order] for name in ("absolute", "relative")}
    shuffled = replace(context, **scores, centres=context.centres[order][:, order])
    np.testing.assert_allclose(
        beliefs(shuffled, NAMES[order] == "neutral", np.argsort(order)[labels]),
        beliefs(context, NAMES == "neutral", labels)[order],
        atol=0.005,
    )
