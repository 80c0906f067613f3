"""What earlier releases stored still opens, and means the same."""

import json
from pathlib import Path

import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

from pmer import starter
from pmer.experiments.stages.cluster import Outcomes
from pmer.info import KINDS
from pmer.io.archive import FORMAT_VERSION, load, read_header
from pmer.speech.model import SECTIONS, SpeechModel
from tests.formats.samples import answers
from tests.support import pmer

VERSIONS = [Path(__file__).with_name(f"v{number + 1}") for number in range(FORMAT_VERSION)]


def test_every_kind_has_a_sample():
    assert {read_header(path).kind for path in VERSIONS[-1].glob("*.h5")} == {
        kind.KIND for kind in KINDS
    }


@pytest.mark.parametrize("folder", VERSIONS, ids=lambda folder: folder.name)
def test_stored_archives_open_and_can_be_used(folder, tmp_path):
    for path in folder.glob("*.h5"):
        assert "contents:" in pmer("info", path).stdout
    for task, names in (
        ("speech", "data feats vectors clusters"),
        ("music", "data feats adapted vectors plda clusters"),
    ):
        archives = (folder / f"{task}-{name}.h5" for name in names.split())
        assert "0 skipped" in pmer("score", *archives, tmp_path / task / "results.json").stdout
    found = answers(folder)
    for name, expected in json.loads((folder / "answers.json").read_text()).items():
        rows = slice(name == "listener", None)  # its first song is rated, and lies at that rating
        np.testing.assert_allclose(found[name][rows], expected[rows], atol=0.02)


def test_starter_models_are_small():
    assert all(path.stat().st_size <= 2_000_000 for path in starter.FOLDER.glob("*.*"))


def test_later_stages_go_on_from_stored_archives(tmp_path):
    *inputs, stored = (VERSIONS[0] / f"speech-{n}.h5" for n in ("vectors", "plda", "clusters"))
    pmer("cluster", *inputs, tmp_path / "clusters.h5")
    old, new = (load(path, Outcomes)[0].outcomes for path in (stored, tmp_path / "clusters.h5"))
    old = [outcome for outcome in old if "linkage" not in outcome.trial]
    scores = [adjusted_rand_score(a.labels, b.labels) for a, b in zip(old, new, strict=True)]
    assert np.median(scores) == 1


def test_a_model_holds_its_own_settings_and_names_its_extractor(speech_model):
    for path in (speech_model, VERSIONS[0] / "speech-model.h5"):
        training = load(path, SpeechModel)[0].training
        assert {key.partition(".")[0] for key in training.own_settings} == set(SECTIONS)
        assert training.signature.extractor == "speech"
        assert training.signature.version == training.settings.speech_features.version
    assert training.signature.version == 1


def test_info_lists_a_models_labels():
    assert "labels: angry, neutral, sad" in pmer("info", VERSIONS[0] / "speech-model.h5").stdout
