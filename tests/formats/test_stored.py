"""What earlier releases stored still opens, and means the same."""

import json
from pathlib import Path

import numpy as np
import pytest

from pmer import starter
from pmer.info import KINDS
from pmer.io.archive import FORMAT_VERSION, read_header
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
    for task, names in (("speech", "data feats vectors clusters"), ("music", "data feats adapted")):
        archives = (folder / f"{task}-{name}.h5" for name in names.split())
        assert "0 skipped" in pmer("score", *archives, tmp_path / task / "results.json").stdout
    found = answers(folder)
    for name, expected in json.loads((folder / "answers.json").read_text()).items():
        np.testing.assert_allclose(found[name], expected, atol=0.02)


def test_starter_models_are_small():
    assert all(path.stat().st_size <= 2_000_000 for path in (starter.SPEECH, starter.MUSIC))
