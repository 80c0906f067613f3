import numpy as np
import pytest

from pmer.core import network
from pmer.core.detection import SPEECH, detect, why_not_speech
from pmer.data.folders import audio_files
from pmer.experiments.corpora import synthetic
from pmer.io.audio import Audio
from tests.support import REAL_DATA, voice

RATE = network.RATE


def cause(samples):
    return why_not_speech(*detect([np.float32(samples)]))


@pytest.mark.parametrize("gain", [1e-3, 1, 30])
@pytest.mark.parametrize("emotion", synthetic.EMOTIONS)
def test_synthetic_speech_passes_at_any_level(emotion, gain):
    assert {cause(gain * voice(seed, emotion)) for seed in range(20)} == {""}


def test_what_is_not_speech_is_named():
    rng = np.random.default_rng(0)
    assert cause(synthetic.song(0.3, 0.2, rng)) == "no speech: it is music"
    assert cause(rng.normal(0, 0.1, 3 * RATE)) == "no speech: it is noise"
    assert cause(0.2 + rng.integers(-1, 2, 3 * RATE) / 2**15) == "no speech: it is silence"
    assert cause(np.zeros(RATE)) == "no speech: it is digital silence"
    assert cause(np.sin(2 * np.pi * 440 * np.arange(RATE) / RATE)).startswith("no speech")


def test_one_word_in_a_long_hiss_is_speech_and_is_placed():
    samples = np.random.default_rng(0).normal(0, 0.003, 25 * RATE).astype("f4")
    samples[10 * RATE : 11 * RATE] += voice(seconds=1)
    probabilities, powers = detect([samples])
    times = np.flatnonzero(probabilities[:, SPEECH] > 0.5) * network.STEP
    assert why_not_speech(probabilities, powers) == ""
    np.testing.assert_allclose(times[[0, -1]], [10, 11], atol=0.2)


@pytest.mark.parametrize("length", [0, 1, 80, 1000])
def test_a_clip_too_short_to_tell_passes(length):
    assert cause(voice()[:length]) == ""


def test_passages_join_as_if_all_were_heard_at_once(monkeypatch):
    samples = np.concatenate([voice(n, seconds=2) * (n % 3) for n in range(8)]).astype("f4")
    samples += np.random.default_rng(0).normal(0, 0.002, len(samples))
    whole = detect([samples])
    monkeypatch.setattr(network, "_PASSAGE", 100 * network.STEP_SAMPLES)
    np.testing.assert_allclose(detect(np.array_split(samples, 37))[0], whole[0], atol=0.01)


@pytest.mark.skipif(not REAL_DATA, reason="needs PMER_DATA")
def test_real_speech_and_music_that_it_was_not_fitted_to():
    def passed(paths):
        for path in paths:
            with Audio(path) as audio:
                yield not why_not_speech(*detect(audio.blocks(RATE)))

    assert all(passed(audio_files(REAL_DATA / "emodb")))
    assert sum(passed(audio_files(REAL_DATA / "deam"))) <= 1
