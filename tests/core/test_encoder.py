import sys

import numpy as np
import pytest

from pmer.core.encoder import RATE, embed
from pmer.errors import PmerError
from pmer.speech.features import extract
from pmer.speech.settings import SpeechFeatureSettings

TINY, WIDTH = "openai/whisper-tiny", 384


def noise(count):
    return np.random.default_rng(0).normal(0, 0.1, count).astype(np.float32)


@pytest.fixture(scope="module")
def transformers():
    pytest.importorskip("torch")
    return pytest.importorskip("transformers")


def statistics(states):
    states = np.concatenate([state.detach().numpy() for state in states])
    return np.hstack([states.mean(1), states.std(1)]).ravel()


def test_thirty_seconds_match_whispers_own_forward_pass(transformers):
    samples = noise(30 * RATE)
    extractor = transformers.AutoFeatureExtractor.from_pretrained(TINY)
    inputs = extractor(samples, sampling_rate=RATE, return_tensors="pt").input_features
    encoder = transformers.AutoModel.from_pretrained(TINY).encoder.requires_grad_(False)
    states = encoder(inputs, output_hidden_states=True).hidden_states
    np.testing.assert_allclose(embed(samples, TINY, (2, 3, 4)), statistics(states[2:]), atol=2e-3)
    np.testing.assert_allclose(embed(samples, TINY), statistics(states[4:]), atol=2e-3)


def test_a_network_on_raw_samples_from_a_folder(transformers, tmp_path):
    config = transformers.Wav2Vec2Config(
        hidden_size=16, num_hidden_layers=2, num_attention_heads=2, conv_dim=[8] * 7
    )
    model, extractor = transformers.Wav2Vec2Model(config), transformers.Wav2Vec2FeatureExtractor()
    model.save_pretrained(tmp_path)
    extractor.save_pretrained(tmp_path)
    inputs = extractor(noise(RATE), sampling_rate=RATE, return_tensors="pt").input_values
    states = model.eval()(inputs, output_hidden_states=True).hidden_states
    found = embed(noise(RATE), str(tmp_path), (1, 2))
    np.testing.assert_allclose(found, statistics(states[1:]), atol=1e-4)


@pytest.mark.parametrize("count", [1, RATE, 31 * RATE])
def test_any_length(transformers, count):
    vector = embed(noise(count), TINY, (1,))
    assert vector.shape == (2 * WIDTH,) and vector.dtype == np.float32
    assert np.isfinite(vector).all()


def test_it_joins_the_speech_summary(transformers):
    plain = extract(noise(RATE), SpeechFeatureSettings()).summary
    joined = extract(noise(RATE), SpeechFeatureSettings(encoder=TINY)).summary
    assert len(joined) == len(plain) + 3 * 2 * WIDTH


def test_refusals(transformers, tmp_path):
    with pytest.raises(PmerError, match="layers 1 to 4"):
        embed(noise(RATE), TINY, (5,))
    with pytest.raises(PmerError, match="cannot load the encoder"):
        embed(noise(RATE), str(tmp_path))


def test_without_the_extra_the_message_gives_the_command(monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(PmerError, match=r'pip install "\.\[encoder\]"'):
        embed(noise(RATE), str(tmp_path))
