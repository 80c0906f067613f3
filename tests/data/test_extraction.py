from dataclasses import replace

import numpy as np
import pytest

from pmer.data import extraction
from pmer.data.extraction import Extractor, extract_features
from pmer.data.feature_table import Features
from pmer.data.sources import read_recordings
from pmer.errors import PmerError
from pmer.io.cache import Cache
from pmer.parallel import Workers
from tests.support import voice, write, write_audio


def constant(value, **changes):
    def extract(samples, settings):
        return Features(np.zeros((0, 0), "f4"), np.full(2, value, "f4"))

    return replace(Extractor("constant", 1, (), 16000, extract, 30, 4), **changes)


@pytest.fixture
def extract(tmp_path):
    clips = read_recordings(write_audio(tmp_path / "a.wav", voice()))
    return lambda extractor: extract_features(clips, extractor, Workers(1), Cache(tmp_path / "c"))


@pytest.mark.parametrize("change", [{"version": 2}, {"name": "other"}, {"encoder": "other"}])
def test_another_extractor_shares_neither_cache_nor_model(extract, monkeypatch, change):
    monkeypatch.setattr(extraction, "identity", lambda name: f"hash of {name}")
    first = extract(constant(1, encoder="one"))
    assert extract(constant(2, encoder="one")).summaries[:].tolist() == [[1, 1]]
    other = extract(constant(2, **{"encoder": "one"} | change))
    assert other.summaries[:].tolist() == [[2, 2]]
    with pytest.raises(PmerError, match="the model was trained"):
        other.conform(first.signature)


def test_a_cache_deletes_only_its_own_files(extract, tmp_path):
    extract(constant(1))
    mine = write(tmp_path / "c" / "notes.txt", "mine")
    Cache(mine.parent, 0).trim()
    extract(constant(1))
    Cache(mine.parent).clear()
    assert [*mine.parent.iterdir()] == [mine]
