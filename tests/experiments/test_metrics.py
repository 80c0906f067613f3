from itertools import permutations

import numpy as np
import pytest
from scipy.stats import chi2, norm, pearsonr
from sklearn.metrics import balanced_accuracy_score, r2_score

from pmer.experiments.scoring import metrics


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
