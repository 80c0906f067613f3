import numpy as np
import pytest
from sklearn.linear_model import Ridge

from pmer.core.algebra import group_means
from pmer.speech.emotion_space import train
from pmer.speech.joint.context import Heard
from pmer.speech.joint.regression import regress
from pmer.speech.settings import ClusterSettings, PldaSettings

WIDTH = 600


def clips(count, seed, strength=3.0):
    """Three classes in noise, of which a part moves many columns together."""
    fixed, rng = np.random.default_rng(0), np.random.default_rng(seed)
    means, shared = fixed.normal(size=(3, WIDTH)), fixed.normal(size=(150, WIDTH))
    classes = np.arange(count) % 3
    rows = rng.normal(size=(count, WIDTH)) + rng.normal(0, 0.1, (count, 150)) @ shared
    return (rows + strength * means[classes] / WIDTH**0.5).astype(np.float32), classes


def fitted(rows, classes):
    return regress(rows, classes, np.ones(len(rows)), 0.5, rows[:0])


@pytest.mark.parametrize("count", [90, 390])
def test_slopes_and_leverage_match_a_plain_ridge_regression(count):
    rows, classes = clips(count, 1, strength=6)
    found, centred = fitted(rows, classes), rows - rows.mean(axis=0)
    plain = Ridge(0.5 * np.sum(centred**2) / count, fit_intercept=False)
    slopes = plain.fit(centred, np.eye(3)[classes] - 1 / 3).coef_.T
    assert np.corrcoef(slopes.ravel(), found.slopes.ravel())[0, 1] > 0.9999
    leverages = plain.fit(centred, np.eye(count)).predict(centred).diagonal()
    assert found.leverage == pytest.approx(leverages.mean(), rel=0.08)


@pytest.mark.parametrize("count", [150, 1500])
def test_the_classes_of_unseen_clips_lie_one_apart(count):
    found = fitted(*clips(count, 1, strength=5))
    rows, classes = clips(3000, 2, strength=5)
    means = group_means(rows @ found.slopes + found.bias, classes)
    assert np.trace(means) / 2 == pytest.approx(1, abs=0.15)


def test_classes_that_do_not_differ_still_give_finite_scores():
    found = fitted(*clips(30, 1, strength=0))
    assert np.isfinite(found.slopes).all() and np.trace(found.centres) == pytest.approx(2)


@pytest.mark.parametrize("count", [150, 1500])
@pytest.mark.parametrize("ids", ["none", "few", "one a clip"])
def test_one_class_alone_spreads_as_chance_says_however_large_the_training_set(count, ids):
    rows, classes = clips(count, 1, strength=5)
    numbers = np.arange(count).astype(str)
    speakers = {"none": None, "few": np.sort(np.resize(numbers[:5], count)), "one a clip": numbers}
    model = train(rows, classes.astype(str), speakers[ids], PldaSettings(), summary_size=WIDTH)
    rows, classes = clips(1200, 2, strength=5)
    heard = Heard.of(model, rows[classes == 0], ClusterSettings())
    assert heard.relative.std() / heard.chance == pytest.approx(1, abs=0.15)
