import pickle
from contextlib import suppress

import kaldiio
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pmer.data.sources import read_recordings
from pmer.errors import PmerError
from pmer.io.audio import Audio
from tests.support import SPEECH_STAGES, pmer, read_csv, run_stages, voice, write, write_audio


@pytest.fixture
def directory(here):
    for number, name in enumerate("abc"):
        write_audio(here / f"{name} file.wav", voice(number, seconds=2))
    write("data/wav.scp", "c c file.wav\n\na\ta file.wav\r\nb b file.wav\n")
    write("data/utt2spk", "b bob\nc ann\na ann\n")
    write("data/utt2emo", "a sad\nc angry\nb sad\n")
    return here / "data"


def test_tables_in_any_order_are_joined_by_id(directory):
    found = read_recordings(directory)
    assert found.speakers.tolist() == ["ann", "bob", "ann"]
    assert found.emotions.tolist() == ["sad", "sad", "angry"]
    assert found.paths[0].endswith("/a file.wav")


def test_segments_and_spk2utt(directory):
    (directory / "utt2spk").unlink()
    write(directory / "segments", "u2 a 1 -1\nu1 a 0 1.0\n")
    write(directory / "spk2utt", "ann u1 u2\n")
    write(directory / "utt2emo", "u1 sad\nu2 angry\n")
    pmer("export-kaldi", directory, "out")
    assert (directory.parent / "out/segments").read_text().split()[2::4] == ["0.0", "1.0"]
    again = read_recordings("out")
    assert again.ends.tolist() == [1, 2] and set(again.speakers) == {"ann"}


def test_a_segments_channel_a_wav_archive_and_a_decomposed_accent(here):
    left, right = (np.int16(voice(n) * 2**14) for n in range(2))
    kaldiio.save_ark("wav.ark", {"a": (16000, left), "b": (16000, right)}, scp="ark.scp")
    write_audio("mu\u0308de.wav", np.column_stack([left, right]))
    write("data/wav.scp", (here / "ark.scp").read_text() + "call mu\u0308de.wav\n")
    write("data/segments", "u1 a 0 -1\nu2 b 0 -1\nu3 call 0 -1 0\nu4 call 0 -1 1\n")
    found = read_recordings("data")
    assert found.recording_ids.tolist() == ["a", "b", "call", "call"]
    for path, channel, expected in zip(found.paths, found.channels, [left, right] * 2, strict=True):
        with Audio(path, channel) as audio:
            np.testing.assert_array_equal(audio.read(16000), expected / 2**15)


def test_an_export_keeps_a_table_that_the_user_changed_or_added(directory):
    for _ in range(2):
        pmer("export-kaldi", directory, "out")
    mine = write("out/segments", "u a 0 1\n")
    assert "--force" in pmer("export-kaldi", directory, "out", status=1).stderr and mine.exists()


def test_validate_lists_every_problem(directory):
    write(directory / "utt2spk", "a ann\nb\nz zed\na ann\n")
    write("c file.wav", "not sound")
    said = pmer("validate", directory, status=1).stdout
    for problem in (
        "line 2: b has no value",
        "line 3: there is no",
        "line 4: the id a",
        "c: not audio",
    ):
        assert problem in said


def test_commands_run_only_when_allowed(directory, speech_model):
    write(directory / "wav.scp", "a touch ran; cat 'a file.wav' |\nb b file.wav\nc c file.wav\n")
    command = "speech", "cluster", directory, "--model", speech_model, "-o", "c.csv"
    assert "--allow-commands" in pmer(*command, status=1).stderr
    assert not (directory.parent / "ran").exists()
    pmer(*command, "--allow-commands")
    assert [row["end"] for row in read_csv("c.csv")] == ["2.0"] * 3


@pytest.mark.parametrize("options", [{}, {"text": True}, {"compression_method": 2}])
def test_matrices_are_imported(here, options):
    frames = {
        name: np.random.default_rng(0).random((20, 4), "f4") + n for n, name in enumerate("ba")
    }
    kaldiio.save_ark("f.ark", frames, scp="f.scp", **options)
    for name in ("f.ark", "f.scp"):
        table = read_recordings(name).imported
        assert table.signature.source == "frames"
        np.testing.assert_allclose(table.frames_of(0), frames["a"], atol=0.01)


def test_text_vectors_that_begin_with_a_whole_number(here):
    table = read_recordings(write("v.ark", "a  [ 0 1.5 ]\nb  [ 2 nan ]\n")).imported
    assert table.summaries[:1].tolist() == [[0, 1.5]] and "NaN" in table.errors[1]


def test_a_pickle_or_command_in_an_archive_is_not_run(here):
    class Trap:
        def __reduce__(self):
            return open, ("ran", "w")

    (here / "v.ark").write_bytes(b"a PKL" + pickle.dumps(Trap()))
    for path in (here / "v.ark", write("v.scp", "a touch ran |\n")):
        with pytest.raises(PmerError, match=r"v\.(ark|scp)"):
            read_recordings(path)
    assert not (here / "ran").exists()


def test_exported_archives_are_sorted_and_come_back(here, speech_corpus):
    pmer("prepare", "custom_speech", speech_corpus, "data.h5", "--config", "paper")
    run_stages({name: SPEECH_STAGES[name] for name in list(SPEECH_STAGES)[:3]}, here)
    pmer("export-kaldi", "data.h5", "feats.h5", "vectors.h5", "out")
    for name in ("wav.scp", "utt2spk", "spk2utt", "utt2emo", "feats.scp", "vectors.scp"):
        lines = (here / "out" / name).read_bytes().splitlines()
        assert lines == sorted(lines)
    assert {matrix.shape[1] for _, matrix in kaldiio.load_ark("out/feats.ark")} == {39}
    for name in ("out/feats.scp", "out/vectors.ark"):
        pmer("speech", "train", name, "-o", "m.h5", "--config", "paper")
        pmer("speech", "cluster", name, "--model", "m.h5", "-k", 5, "-o", "c.csv")
        assert len(read_csv("c.csv")) == 90
    assert "not empty" in pmer("export-kaldi", "data.h5", speech_corpus, status=1).stderr


def test_export_gives_kaldi_ids_and_audio_that_it_can_take(here):
    write_audio("a b.flac", voice())
    write_audio("c.wav", voice(1))
    pmer("export-kaldi", write("m.csv", "path,speaker\na b.flac,zed\nc.wav,ann\n"), "out")
    assert (here / "out/utt2spk").read_text() == "ann#c ann\nzed#a%20b zed\n"
    assert all(path.endswith(".wav") for path in read_recordings("out").paths)


@settings(max_examples=300, deadline=None, derandomize=True)
@given(
    name=st.sampled_from(["wav.scp", "segments", "utt2spk", "spk2utt", "v.ark", "v.scp"]),
    text=st.text("ab 1.-[]|:\n\t\0BFMVC\4") | st.text(),
)
def test_any_text_is_read_or_refused_clearly(tmp_path_factory, name, text):
    folder = tmp_path_factory.mktemp("kaldi")
    write(folder / "wav.scp", "a a.wav\n")
    write(folder / name, text)
    with suppress(PmerError):
        assert len(read_recordings(folder / name if name[0] == "v" else folder)) > 0
