from collections import Counter

import pytest

from pmer.errors import PmerError
from pmer.experiments.corpora import emodb, nemo, ravdess
from tests.support import write


def test_emodbs_letters_are_german(tmp_path):
    for letter in "WLEAFTN":
        write(tmp_path / "wav" / f"03a01{letter}a.wav", "")
    found = emodb.read(tmp_path)
    assert dict(zip((name[5] for name in found.ids), found.emotions, strict=True)) == {
        "W": "angry", "L": "bored", "E": "disgusted", "A": "anxious", "F": "happy",
        "T": "sad", "N": "neutral",
    }  # fmt: skip


def test_the_real_emodb_has_the_published_counts(real_data):
    assert Counter(emodb.read(real_data / "emodb").emotions) == {
        "angry": 127, "bored": 81, "disgusted": 46, "anxious": 69, "happy": 71,
        "sad": 62, "neutral": 79,
    }  # fmt: skip


def test_each_ravdess_take_counts_once_and_calm_is_not_neutral(tmp_path):
    for name in (
        "Actor_01/03-01-02-01-01-01-01.wav",
        "again/Actor_01/03-01-02-01-01-01-01.wav",
        "video/01-01-02-01-01-01-01.wav",
        "video/01-01-06-01-01-01-02.wav",
        "video/02-01-06-01-01-01-02.mp4",
        "song/03-02-01-01-01-01-01.wav",
    ):
        write(tmp_path / name, "")
    found = ravdess.read(tmp_path)
    assert found.emotions.tolist() == ["calm", "anxious"]
    assert found.paths[0] == str(tmp_path / "Actor_01/03-01-02-01-01-01-01.wav")


def test_laryngograms_are_not_audio_and_two_files_of_one_name_are_never_silent(tmp_path, caplog):
    for folder in ("laryngo", "wav"):
        write(tmp_path / folder / "03a01Wa.wav", folder)
    assert emodb.read(tmp_path).paths.tolist() == [str(tmp_path / "wav/03a01Wa.wav")]
    write(tmp_path / "copy/03a01Wa.wav", "wav")
    assert len(emodb.read(tmp_path)) == 1 and "1 files repeat" in caplog.text
    write(tmp_path / "copy/03a01Wa.wav", "denoised")
    with pytest.raises(PmerError, match="differ"):
        emodb.read(tmp_path)


def test_a_folder_of_something_else_is_refused(tmp_path):
    write(tmp_path / "hello.wav", "")
    with pytest.raises(PmerError, match="no files named as nEMO's"):
        nemo.read(tmp_path)
