import os
import shutil

import pytest

from pmer.experiments.corpora import synthetic
from tests.support import REAL_DATA, pmer


@pytest.fixture(scope="session", autouse=True)
def isolated_environment(tmp_path_factory):
    """No test reads or fills the user's own cache, or finds a corpus by accident."""
    with pytest.MonkeyPatch.context() as patch:
        home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")  # noqa: PTH111
        patch.setenv("HF_HOME", os.environ.get("HF_HOME", f"{home}/huggingface"))
        patch.setenv("MPLCONFIGDIR", f"{home}/matplotlib")
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("OPENBLAS_NUM_THREADS", "1")  # the tests already run side by side
        patch.delenv("PMER_DATA", raising=False)
        patch.delenv("PMER_SOUNDTRACKS_AUDIO", raising=False)
        yield


@pytest.fixture
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture(scope="session")
def real_data():
    if not REAL_DATA or not REAL_DATA.is_dir():
        pytest.skip("needs the real corpora: set PMER_DATA")
    return REAL_DATA


@pytest.fixture(scope="session")
def speech_corpus(tmp_path_factory):
    folder = tmp_path_factory.mktemp("speech")
    synthetic.write_speech(folder, speakers=6, takes=3)
    return folder


@pytest.fixture(scope="session")
def music_corpus(tmp_path_factory):
    folder = tmp_path_factory.mktemp("music")
    synthetic.write_music(folder, songs=40, listeners=8)
    return folder


@pytest.fixture(scope="session")
def speech_model(speech_corpus, tmp_path_factory):
    path = tmp_path_factory.mktemp("models") / "speech.h5"
    pmer("speech", "train", speech_corpus / "manifest.csv", "-o", path)
    return path


@pytest.fixture(scope="session")
def music_model(music_corpus, tmp_path_factory):
    path = tmp_path_factory.mktemp("models") / "music.h5"
    pmer("music", "train", music_corpus / "ratings.csv", music_corpus / "audio", "-o", path)
    return path


@pytest.fixture
def songs(music_corpus, here):
    """A folder of twelve songs, s00 to s11, that a test may change."""
    (here / "songs").mkdir()
    for number, path in enumerate(sorted((music_corpus / "audio").iterdir())[:12]):
        shutil.copy(path, here / "songs" / f"s{number:02}.wav")
    return here / "songs"
