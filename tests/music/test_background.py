"""The kernel background, from training to suggestions, on planted listeners."""

import subprocess
import sys

import numpy as np
import pytest

from pmer.errors import PmerError
from pmer.music.background import suggest, train_background, with_listener_prior
from pmer.music.settings import AdaptSettings, BackgroundSettings

SETTINGS, BAYES = BackgroundSettings(), AdaptSettings()
METHODS = [BAYES, AdaptSettings("map"), AdaptSettings("mllr")] + [
    AdaptSettings("maplr", tying) for tying in ("quadrant", "single", "none")
]
INPUTS = np.random.default_rng(0).normal(size=(240, 6))
TRUTH = 0.5 * np.tanh(INPUTS[:, :2] + 0.5 * INPUTS[:, 2:4])
KNOWN, NEW = np.arange(120), np.arange(120, 240)


def rate(songs, rng, diversity=1.0):
    """One new listener's ratings."""
    offset, gain = rng.normal(0, 0.2 * diversity, 2), rng.normal(1, 0.3 * diversity, 2)
    return (offset + gain * TRUTH[songs] + rng.normal(0, 0.15, (len(songs), 2))).clip(-1, 1)


def train(scale=lambda values: values, diversity=1.0):
    rng = np.random.default_rng(1)
    songs = [rng.permutation(KNOWN)[:40] for _ in range(30)]
    values = scale(np.vstack([rate(own, rng, diversity) for own in songs]))
    listeners = np.repeat(np.arange(30), 40)
    return train_background(INPUTS, np.concatenate(songs), listeners, values, SETTINGS)


def curve(model, settings, counts, scale=lambda values: values, diversity=1.0):
    """ED, LL and coverage for new listeners on new songs, each with one entry a count."""
    rng, scores = np.random.default_rng(2), []
    for _ in range(40):
        songs = rng.permutation(NEW)
        encoded, values = model.encode(INPUTS[songs]), scale(rate(songs, rng, diversity))
        for count in counts:
            found = model.adapt(encoded[:count], values[:count], settings).predict(encoded[60:])
            distance = np.linalg.norm(found.mean - values[60:], axis=1)
            inside = found.squared_distance(values[60:]) < 4.605
            scores.append([distance, found.log_density(values[60:]), inside])
    return np.reshape(scores, (40, len(counts), 3, -1)).mean(axis=(0, 3)).T


@pytest.fixture(scope="module")
def model():
    return train()


@pytest.fixture(scope="module")
def of_means():
    values = TRUTH[KNOWN] + np.random.default_rng(1).normal(0, 0.05, (120, 2))
    return train_background(INPUTS, KNOWN, None, values, SETTINGS)


def test_every_rating_helps_and_the_ellipse_is_honest(model):
    distance, likelihood, coverage = curve(model, BAYES, (0, 1, 2, 4, 8, 60))
    assert (np.diff(distance) < 0).all() and (np.diff(likelihood) > 0).all()
    assert (np.abs(coverage[3:] - 0.9) < 0.04).all()


@pytest.mark.parametrize("scale", [np.sign, lambda values: 0.6 + 0.1 * values])
def test_adapting_helps_on_yes_or_no_ratings_and_on_a_corner_of_the_scale(scale):
    distance, likelihood, _ = curve(train(scale), BAYES, (0, 1, 8), scale)
    assert (np.diff(distance) < 0).all() and likelihood[-1] > likelihood[0]


def test_adapting_does_no_harm_where_listeners_are_alike():
    distance = curve(train(diversity=0), BAYES, (0, 1, 8), diversity=0)[0]
    assert distance.max() < 1.005 * distance[0]


def test_a_model_of_mean_ratings_predicts_means_and_still_adapts(of_means):
    encoded = of_means.encode(INPUTS[NEW])
    found = of_means.adapt(encoded[:0], np.empty((0, 2)), BAYES).predict(encoded)
    assert (found.mean - TRUTH[NEW]).std() < 0.08 and found.covariance.max() < 0.02
    assert (np.diff(curve(of_means, BAYES, (0, 1, 8, 60))[0]) < 0).all()


def test_a_borrowed_prior_keeps_the_means_and_fits_listeners_better(model, of_means):
    joined = with_listener_prior(of_means, model)
    (distance, likelihood, _), (own_distance, own_likelihood, _) = (
        curve(each, BAYES, (0, 4)) for each in (joined, of_means)
    )
    assert distance[0] == pytest.approx(own_distance[0])
    assert (likelihood > own_likelihood).all()


@pytest.mark.parametrize("settings", METHODS)
def test_each_method_starts_at_the_background_learns_and_ignores_the_order(model, settings):
    encoded = model.encode(INPUTS[NEW])
    values = TRUTH[NEW] + np.array([0.3, -0.2])
    nobody, listener, backwards = (
        model.adapt(encoded[rows], values[rows], settings)
        for rows in (slice(0), slice(None), slice(None, None, -1))
    )
    background = model.adapt(encoded[:0], values[:0], BAYES).predict(encoded)
    np.testing.assert_allclose(nobody.predict(encoded).mean, background.mean, atol=1e-12)
    np.testing.assert_allclose(nobody.offset(), 0, atol=1e-12)
    np.testing.assert_allclose(listener.supervector(), backwards.supervector(), atol=1e-5)
    assert nobody.supervector().shape == listener.supervector().shape
    np.testing.assert_allclose(listener.offset(), [0.3, -0.2], atol=0.12)
    assert np.abs(listener.predict(encoded).mean - values).mean() < 0.08


@pytest.mark.parametrize("count", [1, 5, 2000])
def test_a_listener_who_always_says_the_same_keeps_a_proper_distribution(model, count):
    encoded = model.encode(INPUTS[np.arange(count) % len(INPUTS)])
    found = model.adapt(encoded, np.ones((count, 2)), BAYES).predict(model.encode(INPUTS))
    assert np.abs(found.mean).max() <= 1 and np.linalg.eigvalsh(found.covariance).min() > 1e-5


def test_a_song_is_encoded_alike_alone_and_among_others(model):
    np.testing.assert_allclose(model.encode(INPUTS[:1]), model.encode(INPUTS)[:1], atol=1e-9)
    assert model.encode(INPUTS[:0]).shape == (0, model.encode(INPUTS).shape[1])


def test_unrated_songs_play_no_part_in_training(of_means):
    values = TRUTH[KNOWN] + np.random.default_rng(1).normal(0, 0.05, (120, 2))
    alone = train_background(INPUTS[KNOWN], KNOWN, None, values, SETTINGS)
    np.testing.assert_allclose(alone.encode(INPUTS), of_means.encode(INPUTS), atol=1e-6)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("listeners", [None, 1, 3, 12])
@pytest.mark.parametrize("kind", ["two songs", "constant features", "constant ratings", "one axis"])
def test_degenerate_training_sets_give_proper_distributions(kind, listeners):
    songs = np.arange(12) % (2 if kind == "two songs" else 12)
    inputs = np.ones((12, 1)) if kind == "constant features" else INPUTS
    values = {"constant ratings": np.ones((12, 2)), "one axis": TRUTH[:12, [0, 0]]}
    listener = listeners and np.arange(12) % listeners
    model = train_background(inputs, songs, listener, values.get(kind, TRUTH[:12]), SETTINGS)
    encoded = model.encode(inputs)
    for settings in METHODS:
        for count in (0, 3):
            found = model.adapt(encoded[:count], TRUTH[:count], settings).predict(encoded)
            assert np.isfinite(found.log_density(np.zeros(2))).all()
    assert len(set(suggest(model, encoded[:1], TRUTH[:1], encoded, 3, BAYES))) == 3


def test_each_suggestion_cuts_the_variance_most(model):
    encoded = model.encode(INPUTS[:40])
    picks = suggest(model, encoded[:2], TRUTH[:2], encoded[2:], 5, BAYES)
    rated, design = model.design(encoded[:2]), model.design(encoded[2:])

    def variance_after(rows):
        known = np.vstack([rated, design[rows]])
        return np.trace(
            design @ np.linalg.solve(known.T @ known + np.eye(known.shape[1]), design.T)
        )

    for step, pick in enumerate(picks):
        left = [row for row in range(38) if row not in picks[:step]]
        assert pick == min(left, key=lambda row: variance_after([*picks[:step], row]))


def test_copies_of_a_song_are_suggested_last_and_requests_are_capped(model):
    encoded = model.encode(INPUTS[:5])
    candidates = np.repeat(encoded, 2, axis=0)
    picks = suggest(model, encoded[:1], TRUTH[:1], candidates, 99, BAYES)
    assert sorted(picks[:4] // 2) == [1, 2, 3, 4] and sorted(picks) == list(range(10))
    assert len(suggest(model, encoded, TRUTH[:5], candidates[:0], 3, BAYES)) == 0


def test_refusals_name_their_cause(model):
    with pytest.raises(PmerError, match="takes 6 features, and the songs have 5"):
        model.encode(INPUTS[:, :5])
    with pytest.raises(PmerError, match="not a finite number"):
        model.encode(np.full((1, 6), np.nan))
    with pytest.raises(PmerError, match="from -1 to 1"):
        model.adapt(model.encode(INPUTS[:1]), np.array([[5.0, 7.0]]), BAYES)
    with pytest.raises(PmerError, match="at least two songs"):
        train_background(INPUTS, KNOWN[:1], None, TRUTH[:1], SETTINGS)
    with pytest.raises(PmerError, match="no ratings"):
        train_background(INPUTS, KNOWN[:0], None, TRUTH[:0], SETTINGS)


def test_prediction_imports_nothing_slow():
    code = "import sys, pmer.music.features, pmer.music.background; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    )
    slow = {"librosa", "numba", "sklearn", "torch", "scipy.optimize", "scipy.signal", "scipy.stats"}
    assert not slow & set(loaded.stdout.split())
