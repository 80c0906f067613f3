import numpy as np
import pytest

from pmer.data.labels import alike_emotions, folder_labels, labelled, renamed_emotions
from pmer.data.recordings import Recordings
from pmer.errors import PmerError


def test_folders_of_one_name_are_two_speakers_but_one_emotion():
    clips = Recordings.of("ab", paths=["/x/siteA/01/sad/a.wav", "/x/siteB/01/sad/b.wav"])
    assert folder_labels(clips, 1, whole_path=True) == ["siteA/01", "siteB/01"]
    assert folder_labels(clips, 0) == ["sad", "sad"]
    assert folder_labels(clips, 2, whole_path=True) == ["siteA", "siteB"]


def test_a_missing_label_in_python_is_no_emotion():
    clips = Recordings.of("abcd")
    found = labelled(clips, clips, emotions=[None, np.nan, "None", 2.0])
    assert found.emotions.tolist() == ["", "", "None", "2"]


def test_emotions_that_may_be_one_are_named_and_can_be_mapped(caplog):
    clips = Recordings.of("abcd", emotions=["anger", "angry", "Angry", "angry"])
    assert set(renamed_emotions(clips).emotions) == {"anger", "angry"}
    assert "--map-emotion anger=angry" in caplog.text
    assert set(renamed_emotions(clips, {"Anger": "angry"}).emotions) == {"angry"}
    with pytest.raises(PmerError, match="no recording has the emotion rage"):
        renamed_emotions(clips, {"rage": "angry"})
    words = ["sad", "sadness", "joy", "happy", "anxious", "angry", "disgusted", "disappointed"]
    assert alike_emotions(words) == [("happy", "joy"), ("sad", "sadness")]
