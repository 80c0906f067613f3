import shutil

import pytest

from tests.support import MUSIC_STAGES, SPEECH_STAGES, pmer, run_stages, write

SMALL = """base = "paper"
ubm.components = 8
acoustic.components = 8
trials.resamples = 10
splits = {repeats = 1, set_size = 5}
"""


def _finished(name, stages, corpus, folder):
    config = write(folder / "small.toml", SMALL)
    pmer("prepare", name, corpus, folder / "data.h5", "--config", config)
    run_stages(stages, folder, "--nj", 1)
    return folder


@pytest.fixture(scope="session")
def finished_speech(speech_corpus, tmp_path_factory):
    return _finished("custom_speech", SPEECH_STAGES, speech_corpus, tmp_path_factory.mktemp("exp"))


@pytest.fixture(scope="session")
def finished_music(music_corpus, tmp_path_factory):
    return _finished("custom_music", MUSIC_STAGES, music_corpus, tmp_path_factory.mktemp("exp"))


@pytest.fixture
def speech_run(finished_speech, here):
    """A copy of a finished experiment, in the working folder."""
    return shutil.copytree(finished_speech, here, dirs_exist_ok=True)


@pytest.fixture
def music_run(finished_music, here):
    return shutil.copytree(finished_music, here, dirs_exist_ok=True)
