"""Exports are read back by each format's usual library, and by pmer as turns."""

from dataclasses import replace

import numpy as np
import pytest
from praatio import textgrid
from pyannote.database.util import load_rttm
from pympi import Eaf

from pmer.arrays import texts
from pmer.data.recordings import Recordings
from pmer.errors import PmerError
from pmer.io.audio import Sound
from pmer.speech import exports
from pmer.speech.turn_files import read_turns
from tests.support import voice, write, write_audio

ODD = 'Zoë "Z" <b>'
ROWS = [  # recording id, start, end, speaker, label
    ("rec1", 4.0, 5.0, "ann", "sad"),
    ("rec1", 0.5, 2.25, "ann", "very angry"),
    ("rec1", 2.0, 3.0, ODD, "neutral"),
    ("rec1", 3.0, 3.5, ODD, ""),
    ("", 0.0, 1.0, "", "happy"),
]
SAVERS = [exports.save_audacity, exports.save_textgrid, exports.save_eaf]


@pytest.fixture
def annotations(tmp_path):
    talk = write_audio(tmp_path / "audio/0f3a.wav", voice(seconds=6))
    clip = write_audio(tmp_path / "audio/day 2/clip.flac", voice())
    names, starts, ends, speakers, labels = zip(*ROWS, strict=True)
    clips = Recordings.of("abcde", paths=[str(talk)] * 4 + [str(clip)], recording_ids=names)
    spans = np.column_stack([starts, ends])
    return exports.Annotations(clips, spans, texts(speakers), texts(labels), np.full(5, 0.75))


def test_rttm_has_the_label_as_its_speaker_and_keeps_recording_ids(annotations, tmp_path):
    exports.save_rttm(annotations, tmp_path / "out.rttm")
    read = load_rttm(tmp_path / "out.rttm")
    assert sorted(read) == ["day_2/clip", "rec1"]
    tracks = [(*span, label) for span, _, label in read["rec1"].itertracks(yield_label=True)]
    assert tracks == [(0.5, 2.25, "very_angry"), (2, 3, "neutral"), (4, 5, "sad")]
    turns = read_turns(tmp_path / "out.rttm", ["rec1", "day 2/clip"])
    assert [turn.speaker for turn in turns["rec1"]] == ["ann", 'Zoë_"Z"_<b>', "ann"]


def test_textgrids_have_a_tier_for_each_speaker_and_last_as_long_as_the_audio(
    annotations, tmp_path
):
    exports.save_textgrid(annotations, tmp_path / "out")
    grid = textgrid.openTextgrid(tmp_path / "out/rec1.TextGrid", False, "error")
    assert {tier.name: [*map(tuple, tier.entries)] for tier in grid.tiers} == {
        "ann": [(0.5, 2.25, "very angry"), (4, 5, "sad")],
        ODD: [(2, 3, "neutral")],
    }
    assert grid.maxTimestamp == 6
    assert (tmp_path / "out/day 2/clip.TextGrid").is_file()


def test_elan_files_have_a_tier_for_each_speaker_and_link_the_audio(annotations, tmp_path):
    exports.save_eaf(annotations, tmp_path / "out")
    eaf = Eaf(tmp_path / "out/rec1.eaf")
    assert {name: eaf.get_annotation_data_for_tier(name) for name in eaf.get_tier_names()} == {
        "ann": [(500, 2250, "very angry"), (4000, 5000, "sad")],
        ODD: [(2000, 3000, "neutral")],
    }
    assert eaf.media_descriptors[0]["RELATIVE_MEDIA_URL"] == "../audio/0f3a.wav"


def test_what_overlaps_in_a_tier_goes_to_another(annotations, tmp_path):
    exports.save_textgrid(replace(annotations, speakers=texts(["ann"] * 5)), tmp_path)
    grid = textgrid.openTextgrid(tmp_path / "rec1.TextGrid", False, "error")
    assert {tier.name: len(tier.entries) for tier in grid.tiers} == {"ann": 2, "ann (2)": 1}


@pytest.mark.parametrize("save", SAVERS)
def test_exports_come_back_as_the_same_turns(annotations, tmp_path, save):
    save(annotations, tmp_path / "out")
    assert read_turns(tmp_path / "out", ["rec1", "day 2/clip"]) == {
        "rec1": [(0.5, 2.25, "ann"), (2, 3, ODD), (4, 5, "ann")],
        "day 2/clip": [(0, 1, "")],
    }


@pytest.mark.parametrize("save", SAVERS)
def test_a_rerun_replaces_its_files_but_writes_none_once_one_was_edited(
    annotations, tmp_path, save
):
    for _ in range(2):
        save(annotations, tmp_path / "out")
    (first,), (last,) = tmp_path.glob("out/day 2/*"), tmp_path.glob("out/rec1.*")
    first.unlink()
    write(last, edited := last.read_text("utf-8").replace("sad", "bored"))
    with pytest.raises(PmerError, match="was changed"):
        save(annotations, tmp_path / "out")
    assert last.read_text("utf-8") == edited and not first.exists()
    save(annotations, tmp_path / "out", force=True)
    assert "bored" not in last.read_text("utf-8")


@pytest.mark.parametrize("names", [["../up"] * 4 + ["/root"], ["same"] * 5])
def test_recording_ids_neither_leave_the_folder_nor_join_two_files(annotations, names):
    clips = replace(annotations.clips, recording_ids=texts(names))
    assert list(replace(annotations, clips=clips).by_recording()) == ["0f3a", "day 2/clip"]


def test_audio_in_memory_is_refused(annotations, tmp_path):
    clips = Recordings.of("abcde", paths=[Sound(voice(), 16000)] * 5)
    with pytest.raises(PmerError, match="recordings that are files"):
        exports.save_rttm(replace(annotations, clips=clips), tmp_path / "out.rttm")
