from concurrent.futures import ThreadPoolExecutor
from itertools import product

import numpy as np
import pytest

from pmer.speech.features import RATE, extract
from pmer.speech.features.prosody import VOICE_QUALITIES, _best_path, voice_contours
from pmer.speech.settings import SpeechFeatureSettings

DEFAULT = SpeechFeatureSettings()


def voice(hertz, *, noise=0.001, tilt=1.0, first=1):
    """A second of harmonics that fall by `tilt` × 6 dB an octave."""
    hertz = np.broadcast_to(hertz, RATE)
    phase, orders = 2 * np.pi * np.cumsum(hertz) / RATE, np.arange(first, 4000 // hertz.max())
    tone = 0.1 * np.sin(np.outer(phase, orders)) @ orders**-tilt
    return (tone + np.random.default_rng(0).normal(0, noise, RATE)).astype(np.float32)


def contours(samples):
    pitch, qualities = voice_contours(samples, np.ones(98, bool))
    return pitch[3:-3], dict(zip(VOICE_QUALITIES, np.median(qualities, 0), strict=True))


@pytest.mark.parametrize("hertz", [70, 110, 197, 333, 600])
@pytest.mark.parametrize("first", [1, 2], ids=["whole", "without its fundamental"])
def test_a_steady_pitch(hertz, first):
    np.testing.assert_allclose(contours(voice(hertz, first=first))[0], hertz, rtol=0.01)


def test_a_glide_in_noise():
    hertz = np.geomspace(100, 300, RATE)
    pitch, _ = contours(voice(hertz, noise=0.02))
    np.testing.assert_allclose(pitch, hertz[200::160][3:95], rtol=0.02)


def test_noise_and_inaudible_frames_are_unvoiced():
    assert not contours(voice(100, noise=10))[0].any()
    assert not voice_contours(voice(100), np.zeros(98, bool))[0].any()


def test_harmonic_differences_follow_the_tilt():
    for tilt in (1.0, 2.0):
        qualities = contours(voice(125, tilt=tilt))[1]
        for name in ("H1 - H2", "H2 - H4"):
            assert qualities[name] == pytest.approx(tilt * np.log(4), abs=0.05)


def test_breathiness_lowers_every_measure_of_periodicity():
    clear, breathy = contours(voice(150))[1], contours(voice(150, noise=0.05))[1]
    for name in VOICE_QUALITIES[:3] + VOICE_QUALITIES[-3:]:
        assert breathy[name] < clear[name], name


@pytest.mark.parametrize("count", range(1, 8))
def test_the_best_path_is_the_best_of_all(count):
    steps = np.random.default_rng(count).normal(size=(3, 3, count))
    paths = product(range(3), repeat=count + 1)
    best = max(paths, key=lambda path: steps[path[:-1], path[1:], range(count)].sum())
    assert tuple(_best_path(steps)) == best


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("length", [400, 560, 1040, RATE])
def test_any_clip_gives_finite_features_of_one_width(length):
    usual, click = extract(voice(150), DEFAULT), np.eye(1, RATE, 200)[0]
    for samples in (voice(150), voice(150, noise=1), np.zeros(RATE), np.ones(RATE), click):
        frames, summary = extract(samples[:length], DEFAULT)
        assert frames.dtype == summary.dtype == np.float32
        assert len(frames) and frames.shape[1] == 52 and summary.shape == usual.summary.shape
        assert np.isfinite(frames).all() and np.isfinite(summary).all()


def test_the_gain_changes_nothing():
    samples = voice(np.geomspace(120, 200, RATE), noise=0.01)
    for loud, quiet in zip(extract(samples, DEFAULT), extract(samples / 16, DEFAULT), strict=True):
        np.testing.assert_allclose(quiet, loud, atol=0.01)


def test_threads_give_the_same_result():
    clips = [voice(hertz) for hertz in range(100, 260, 20)]
    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(lambda clip: extract(clip, DEFAULT).summary, clips))
    np.testing.assert_array_equal(together, [extract(clip, DEFAULT).summary for clip in clips])
