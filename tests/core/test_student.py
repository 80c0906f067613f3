import sys

import numpy as np
import pytest
from sklearn.linear_model import Ridge
from sklearn.model_selection import cross_val_score

from pmer.core.encoder import RATE, STUDENT, embed, identity, student
from pmer.core.encoder.spectrogram import spectrogram
from pmer.io.audio import Audio
from pmer.speech.features import extract
from pmer.speech.settings import SpeechFeatureSettings
from tests.support import process, voice


@pytest.fixture(scope="module")
def weights():
    with np.load(student.WEIGHTS) as arrays:
        return student.unpacked(arrays)


def frame_by_frame(weights, mel):
    def unit(row):
        return row / np.sqrt(np.mean(row**2) + 1e-5)

    def around(rows, at, reach):
        return np.concatenate([rows[(at + step) % len(rows)] for step in (-reach, 0, reach)])

    pairs = [np.r_[mel[at], mel[at + 1]].astype(float) for at in range(0, len(mel) - 1, 2)]
    times = range(len(pairs))
    states = [around(pairs, at, 1) @ weights["stem"] + weights["stem bias"] for at in times]
    for block, reach in enumerate(student.REACHES):
        rows = [unit(state) for state in states]
        shared = np.mean(rows, 0) @ weights[f"clip {block}"] + weights[f"bias {block}"]
        for at in times:
            wide = around(rows, at, reach) @ weights[f"wide {block}"] + shared
            states[at] = states[at] + 2 * np.maximum(wide, 0) @ weights[f"narrow {block}"]
    return [2 * np.maximum(unit(row) @ weights["top"] + weights["top bias"], 0) for row in states]


@pytest.mark.parametrize("count", [1600, 1760, 9000])
def test_the_forward_pass_matches_a_slow_one(weights, count):
    samples = voice(count, "angry")[:count].astype(np.float32)
    states = np.array(frame_by_frame(weights, spectrogram(samples, student.BANDS)))
    expected = np.r_[states.mean(0), states.std(0)]
    np.testing.assert_allclose(embed(samples, STUDENT), expected, atol=5e-3)


def test_packing_rounds_each_column_on_its_own_scale():
    rng = np.random.default_rng(0)
    sizes = np.array([0, 1e-4, 1, 50])
    weights = {"wide": rng.normal(size=(300, 4)) * sizes, "bias": rng.normal(size=4) * sizes}
    found = student.unpacked(student.packed(weights))
    assert found.keys() == weights.keys()
    assert np.all(np.abs(found["wide"] - weights["wide"]) <= 0.02 * sizes)
    np.testing.assert_allclose(found["bias"], weights["bias"])


def test_it_knows_more_of_whispers_states_than_the_statistics_do(real_data):
    plain, whisper = SpeechFeatureSettings(encoder=""), "openai/whisper-base"
    teacher = SpeechFeatureSettings(encoder=whisper, encoder_layers=(3,), statistics=False)
    summaries = []
    for path in sorted((real_data / "emodb").rglob("*.wav"))[::3]:
        with Audio(str(path)) as audio:
            samples = audio.read(RATE)
        configs = teacher, SpeechFeatureSettings(statistics=False), plain
        summaries.append([extract(samples, each).summary for each in configs])
    states, *features = (np.array(each) for each in zip(*summaries, strict=True))
    learned, measured = (
        cross_val_score(Ridge(100), x / (x.std(0) + 1e-3), states[:, :512], cv=3).mean()
        for x in features
    )
    assert learned > measured + 0.1


def test_the_weights_stay_those_that_stored_models_were_trained_on():
    assert identity(STUDENT) == "ae71bdd73c57f3d5"


def test_it_needs_no_hub_and_no_runtime():
    code = (
        "import sys, numpy; from pmer.core.encoder import embed, identity;"
        "identity('student'); embed(numpy.ones(8000), 'student'); print(*sys.modules)"
    )
    imported = set(process(sys.executable, "-c", code).stdout.split())
    assert "pmer" in imported and not imported & {"huggingface_hub", "onnxruntime", "torch"}


def test_fitting_gives_weights_like_the_shipped_ones_that_follow_the_teacher(weights, monkeypatch):
    torch = pytest.importorskip("torch")
    from scripts.student import fit, lessons, variations

    monkeypatch.setattr(lessons, "_FRAMES_IN_LESSON", 600)
    monkeypatch.setattr(lessons, "_LESSONS_FOR_AXES", 8)
    torch.manual_seed(0)
    source = torch.from_numpy(np.concatenate([voice(seed, "sad") for seed in range(40)])).half()
    taught = lessons.lessons(variations.Variations([source], [1]), 3)
    assert {name: each.shape for name, each in fit.fit_student(taught, 0).items()} == {
        name: each.shape for name, each in weights.items()
    }
    # A narrow one, as few processors are quick in bfloat16.
    for size in ("_WIDTH", "_WIDE", "_TOP"):
        monkeypatch.setattr(fit, size, 24)
    errors, measure = [], fit._errors
    monkeypatch.setattr(fit, "_errors", lambda *args: errors.append(measure(*args)) or errors[-1])
    fit.fit_student(taught, 150)
    first, *_, last = np.reshape([each[0].item() for each in errors], (-1, 6)).mean(1)
    assert last < 0.9 * first
