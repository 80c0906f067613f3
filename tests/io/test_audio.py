import numpy as np
import pytest
import soundfile
import soxr

from pmer.errors import PmerError
from pmer.io import audio as module
from pmer.io.audio import Audio, Sound, passages
from pmer.io.decoders import stream_fingerprint
from tests.support import encode, voice, write_audio

SOUND = np.round(voice(seconds=3) * 32768) / 32768


def read(source, *span, rate=16000):
    with Audio(source) as audio:
        return audio.read(rate, *span)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.wav", {"subtype": "PCM_16"}),
        ("a.WAV", {"subtype": "PCM_24"}),
        ("a.wav", {"subtype": "FLOAT"}),
        ("a.flac", {}),
        ("a.aiff", {}),
        ("a.sph", {"format": "NIST"}),
    ],
)
def test_lossless_forms_give_the_same_samples(tmp_path, name, options):
    np.testing.assert_array_equal(read(write_audio(tmp_path / name, SOUND, **options)), SOUND)


@pytest.mark.parametrize("name", ["a.ogg", "a.mp3", "a.m4a"])
def test_lossy_forms_are_read_whole_and_in_spans(tmp_path, name, capfd):
    sound = np.concatenate([voice(n, seconds=3) for n in range(10)])
    path = (encode if name == "a.m4a" else write_audio)(tmp_path / name, sound)
    whole = read(path)
    assert np.corrcoef(whole[: len(sound)], sound)[0, 1] > 0.97
    with Audio(path) as audio:
        for start in (20, 21, 21.25, 28, 0.5, 1.5, 12, 0):
            expected = whole[int(start * 16000) :][:8000]
            assert np.corrcoef(audio.read(16000, start, start + 0.5), expected)[0, 1] > 0.995
    assert not capfd.readouterr().err


def test_mp3_in_blocks_equals_mp3_in_one_read(tmp_path):
    path = write_audio(tmp_path / "a.mp3", np.tile(SOUND, 8))
    np.testing.assert_allclose(read(path), soundfile.read(path)[0], atol=1e-6)


def test_mp3_with_a_varying_bit_rate_and_no_length_header_is_read_to_its_end(tmp_path):
    noise = np.random.default_rng(0).normal(0, 0.2, 16000)
    samples = np.concatenate([noise, np.zeros(160000), SOUND])
    path = encode(tmp_path / "a.mp3", samples, codec="mp3", options={"write_xing": "0"}, quality=2)
    assert len(read(path)) == pytest.approx(len(samples), abs=2400)


@pytest.mark.parametrize("rate", [8000, 22050, 44100, 96000])
def test_other_rates_are_resampled(tmp_path, rate):
    path = write_audio(tmp_path / "a.wav", soxr.resample(SOUND, 16000, rate), rate)
    assert len(samples := read(path)) == len(SOUND)
    assert np.corrcoef(samples, SOUND)[0, 1] > 0.98


def test_channels_are_averaged(tmp_path):
    twins = write_audio(tmp_path / "twins.wav", np.column_stack([SOUND, SOUND]))
    right = write_audio(tmp_path / "right.wav", np.column_stack([0 * SOUND, SOUND]))
    np.testing.assert_array_equal(read(twins), SOUND)
    np.testing.assert_array_equal(read(right), SOUND / 2)


def test_integers_in_memory_span_their_range():
    np.testing.assert_array_equal(read(Sound((SOUND * 32768).astype("i2"), 16000)), SOUND)


@pytest.mark.parametrize("name", ["a.mp3", "a.flac", "a.wav", "a.m4a"])
def test_a_file_cut_off_halfway_is_refused(tmp_path, name):
    path = (encode if name == "a.m4a" else write_audio)(tmp_path / name, SOUND)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(PmerError, match=r"cut off|damaged"):
        read(path)


def test_a_wav_from_a_pipe_with_no_true_length_is_read(tmp_path):
    content = bytearray(write_audio(tmp_path / "a.wav", SOUND).read_bytes())
    content[4:8] = content[40:44] = b"\xff" * 4
    (tmp_path / "a.wav").write_bytes(content)
    np.testing.assert_array_equal(read(tmp_path / "a.wav"), SOUND)


def test_a_tag_in_latin_1_does_no_harm(tmp_path):
    path = encode(tmp_path / "a.m4a", SOUND, title="MXde")
    expected = read(path)
    path.write_bytes(path.read_bytes().replace(b"MXde", "Müde".encode("latin-1")))
    np.testing.assert_array_equal(read(path), expected)


def test_a_playlist_in_disguise_opens_no_other_file(tmp_path):
    write_audio(tmp_path / "other.wav", SOUND)
    (tmp_path / "a.m4a").write_text("ffconcat version 1.0\nfile other.wav\n")
    with pytest.raises(PmerError, match="not audio"):
        read(tmp_path / "a.m4a")


def test_limits_and_spans_beyond_the_end(tmp_path, monkeypatch):
    path = write_audio(tmp_path / "a.wav", SOUND)
    with pytest.raises(PmerError, match="after the recording's"):
        read(path, 1, 9)
    with pytest.raises(PmerError, match="rate, 10 Hz"):
        read(write_audio(tmp_path / "slow.wav", SOUND, 10))
    monkeypatch.setattr(module, "MAX_HOURS", 1 / 3600)
    with pytest.raises(PmerError, match="longer than the limit"):
        Audio(path)


def test_passages_cover_everything_and_none_is_short():
    pieces = list(passages(np.array_split(np.arange(1050, dtype="f4"), 37), 100))
    assert [len(piece) for piece in pieces] == [100] * 9 + [150]
    np.testing.assert_array_equal(np.concatenate(pieces), np.arange(1050))


@pytest.mark.parametrize("codec", ["mp3", "flac"])
def test_retagging_keeps_the_fingerprint_and_other_sound_changes_it(tmp_path, codec):
    def mark(name, samples, title):
        options = {"write_id3v1": "1"} if codec == "mp3" else None
        path = encode(tmp_path / f"{name}.{codec}", samples, 16000, codec, options, title)
        return stream_fingerprint(str(path))

    assert mark("a", SOUND, None) == mark("b", SOUND, "A new title") != mark("c", SOUND / 2, None)
