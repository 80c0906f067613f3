from itertools import permutations

import numpy as np
import pytest
from scipy.stats import chi2, norm, pearsonr, ttest_1samp
from sklearn.metrics import balanced_accuracy_score, r2_score

from pmer.experiments.scoring import metrics
from pmer.experiments.scoring.comparison import paired_test
from pmer.experiments.scoring.results import draws


@pytest.mark.parametrize("seed", range(5))
def test_accuracy_is_that_of_the_best_matching(seed):
    rng, names = np.random.default_rng(seed), np.array(list("abcd"))
    truth, labels = rng.choice(names, 60), rng.integers(0, 4, 60)
    best = max(np.mean(np.array(order)[labels] == truth) for order in permutations(names))
    assert metrics.accuracy(truth, labels) == pytest.approx(best)
    matched = metrics.matched_classes(truth, labels).astype(str)
    assert metrics.unweighted_recall(truth, labels) == pytest.approx(
        balanced_accuracy_score(truth, matched)
    )


def test_spare_clusters_count_as_wrong():
    assert metrics.accuracy(np.array(list("aaab")), np.array([0, 0, 1, 2])) == 0.75


def test_regression_measures():
    rng = np.random.default_rng(0)
    truth = rng.normal(size=(50, 2))
    guess = truth + rng.normal(0.3, 0.5, (50, 2))
    np.testing.assert_allclose(
        metrics.r_squared(truth, guess), r2_score(truth, guess, multioutput="raw_values")
    )
    np.testing.assert_allclose(metrics.correlation(truth, guess), pearsonr(truth, guess).statistic)
    np.testing.assert_allclose(
        metrics.concordance(truth, truth + 1), 2 * truth.var(0) / (2 * truth.var(0) + 1)
    )
    assert chi2.cdf(metrics.ELLIPSE_90, 2) == pytest.approx(0.9)


def test_equal_error_rate_of_two_gaussians():
    scores = np.random.default_rng(0).normal(size=(2, 50_000))
    assert metrics.equal_error_rate(scores[0] + 2, scores[1]) == pytest.approx(
        norm.cdf(-1), abs=0.005
    )
    assert metrics.equal_error_rate(np.ones(5), np.zeros(9)) == 0
    assert metrics.equal_error_rate(np.ones(5), np.ones(9)) == 0.5


@pytest.mark.parametrize("clusters", [1, 2, 5])
def test_chance_is_the_score_of_shuffled_labels(clusters):
    rng = np.random.default_rng(0)
    truth, labels = rng.choice(list("abc"), 40, p=[0.6, 0.3, 0.1]), rng.integers(0, clusters, 40)
    shuffles = [rng.permutation(truth) for _ in range(1000)]
    scores = [
        [f(t, labels) for f in (metrics.accuracy, metrics.unweighted_recall)] for t in shuffles
    ]
    assert metrics.chance_levels(truth, labels) == pytest.approx(np.mean(scores, 0), abs=0.015)


def test_the_paired_test_of_a_mean_is_students():
    gains = np.random.default_rng(0).normal(1, 2, 8)
    found, reference = (
        paired_test(gains.mean(), draws(8, 20_000) @ gains / 8, 8, 1),
        ttest_1samp(gains, 0),
    )
    assert found["p"] == pytest.approx(reference.pvalue, rel=0.05)
    assert found["interval"] == pytest.approx(reference.confidence_interval(), abs=0.02)
