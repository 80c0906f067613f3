import os
import sys

import numpy as np
import pytest
from safetensors.numpy import save_file

from pmer.core.encoder import RATE, EncoderUnavailable, embed, identity
from pmer.errors import PmerError
from pmer.speech.features import extract
from pmer.speech.settings import SpeechFeatureSettings
from tests.support import process, voice, write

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
def test_any_length(count):
    vector = embed(noise(count), TINY, (1,))
    assert vector.shape == (2 * WIDTH,) and vector.dtype == np.float32
    assert np.isfinite(vector).all()


def test_it_joins_the_speech_summary():
    plain = extract(noise(RATE), SpeechFeatureSettings(encoder="")).summary
    joined = extract(noise(RATE), SpeechFeatureSettings(encoder=TINY)).summary
    assert len(joined) == len(plain) + 3 * 2 * WIDTH


def test_refusals(tmp_path):
    with pytest.raises(PmerError, match="layers 1 to 4"):
        embed(noise(RATE), TINY, (5,))
    with pytest.raises(PmerError, match="cannot load the encoder"):
        embed(noise(RATE), str(tmp_path))


def test_without_the_extra_the_message_gives_the_command(monkeypatch, tmp_path):
    write(tmp_path / "config.json", '{"model_type": "wav2vec2", "num_hidden_layers": 2}')
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(PmerError, match=r'pip install "\.\[encoder\]"'):
        embed(noise(RATE), str(tmp_path))


def test_int8_products_keep_the_differences_between_clips():
    clips = [voice(seed, emotion) for seed in range(4) for emotion in ("angry", "sad")]
    exact, rounded = (
        np.array([embed(clip, TINY, (1, 2, 3), int8=int8) for clip in clips])
        for int8 in (False, True)
    )
    assert 0 < np.sqrt(np.mean(((rounded - exact) / exact.std(0)) ** 2)) < 0.3


def test_whisper_needs_no_torch():
    code = (
        "import sys, numpy; from pmer.core.encoder import embed;"
        f"embed(numpy.ones(8000), '{TINY}'); print(*sys.modules)"
    )
    assert "torch" not in process(sys.executable, "-c", code).stdout.split()


def test_the_libraries_send_no_telemetry(tmp_path):
    code = (
        "import numpy; from pmer.core.encoder import embed;"
        f"embed(numpy.ones(8000), '{TINY}');"
        "from huggingface_hub import constants; print(constants.HF_HUB_DISABLE_TELEMETRY)"
    )
    kept = {name: os.environ[name] for name in ("HF_HOME", "PATH")}
    kept |= {"HOME": str(tmp_path), "XDG_CACHE_HOME": str(tmp_path)}
    identity(TINY)  # downloads it
    assert process(sys.executable, "-c", code, env=kept).stdout == "True\n"
    assert [path.name for path in tmp_path.iterdir()] == ["pmer"]


def test_weights_are_known_by_their_content(tmp_path):
    write(tmp_path / "config.json", "{}")
    marks = []
    for value in (1, 2, 1):
        save_file({"w": np.full(3, value, "f4")}, tmp_path / "model.safetensors")
        marks.append(identity(str(tmp_path)))
    assert marks[0] == marks[2] != marks[1]


def test_offline_is_told_apart_from_a_bad_network(monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    with pytest.raises(EncoderUnavailable):
        identity("nobody/nothing")


def test_a_networks_code_never_runs_nor_is_it_unpickled(transformers, tmp_path):
    import torch

    write(tmp_path / "own/net.py", f"open({str(tmp_path / 'ran')!r}, 'w')")
    classes = '"auto_map": {"AutoConfig": "net.Config", "AutoModel": "net.Net"}'
    write(tmp_path / "own/config.json", f'{{"model_type": "x", "num_hidden_layers": 1, {classes}}}')
    config = transformers.Wav2Vec2Config(hidden_size=16, num_hidden_layers=1, num_attention_heads=2)
    config.save_pretrained(tmp_path / "pickled")
    transformers.Wav2Vec2FeatureExtractor().save_pretrained(tmp_path / "pickled")
    torch.save(
        transformers.Wav2Vec2Model(config).state_dict(), tmp_path / "pickled/pytorch_model.bin"
    )
    for name in ("own", "pickled"):
        with pytest.raises(PmerError, match="cannot load the encoder"):
            embed(noise(RATE), str(tmp_path / name))
    assert not (tmp_path / "ran").exists()


def test_a_network_that_would_hear_part_of_a_clip_is_refused(transformers, tmp_path):
    config = transformers.ASTConfig(hidden_size=16, num_hidden_layers=1, num_attention_heads=2)
    transformers.ASTModel(config).save_pretrained(tmp_path)
    transformers.ASTFeatureExtractor().save_pretrained(tmp_path)
    with pytest.raises(PmerError, match="neither Whisper nor"):
        embed(noise(RATE), str(tmp_path))
