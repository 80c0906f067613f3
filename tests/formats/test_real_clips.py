"""On real clips, 0.1.0's starter models get the same features and give the same answers.

pmer 0.1.0 itself wrote v1/starters/real-clips.npz. A failure here means that stored models have
changed their meaning: give the extractor a new version, and leave that file as it is.
"""

from pathlib import Path

import numpy as np
import pytest

import pmer
from pmer.data.sources import read_recordings
from pmer.experiments.scoring.metrics import accuracy
from pmer.io.audio import Audio
from pmer.parallel import Workers

STARTERS = Path(__file__).parent / "v1" / "starters"
PINNED = np.load(STARTERS / "real-clips.npz")


@pytest.fixture
def files(real_data):
    songs = {}
    for name in PINNED["music_files"]:
        # These MP3s were cut from a stream, and decoders differ on their broken first frame.
        with Audio(real_data / name) as audio:
            songs[Path(name).name] = pmer.Sound(audio.read(22050)[22050:], 22050)
    return {"speech": [real_data / name for name in PINNED["speech_files"]], "music": songs}


def features(task, files):
    return pmer.load(STARTERS / f"{task}.h5").features_of(read_recordings(files[task]), Workers(1))


def assert_same_columns(found, pinned):
    """Each in its own unit. Another processor's rounding may tip a few discrete choices."""
    assert found.shape == pinned.shape
    errors = np.abs(found - pinned) / (pinned.std(axis=0) + 1e-3 * np.abs(pinned).max(0) + 1e-6)
    assert np.median(errors, axis=0).max() < 0.02 and np.mean(errors > 0.02) < 0.005


def test_speech_features(files):
    table = features("speech", files)
    assert_same_columns(table.summaries[:][::8], PINNED["speech_summaries"])
    assert_same_columns(table.frames_of(0), PINNED["speech_frames"])


def test_music_features(files):
    assert_same_columns(features("music", files).summaries[:], PINNED["music_summaries"])


def test_speech_answers(files):
    """The inference over a set is not the stored model's own, so a few clips change sides."""
    found = pmer.speech.cluster(files["speech"], STARTERS / "speech.h5", k=4)
    assert accuracy(PINNED["labels"].astype(str), found.labels) > 0.8
    assert np.mean(np.array(found.hints)[found.labels] == PINNED["hints"][PINNED["labels"]]) > 0.8


def test_music_answers(files):
    moods = pmer.music.predict(files["music"], STARTERS / "music.h5")
    np.testing.assert_allclose(moods.mean, PINNED["mean"], atol=2e-3)
    np.testing.assert_allclose(moods.covariance, PINNED["covariance"], atol=2e-4)
