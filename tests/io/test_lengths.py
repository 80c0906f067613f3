"""Files whose headers, tracks or channels do not tell the whole story."""

import struct
from contextlib import suppress

import av
import numpy as np
import psutil
import pytest

from pmer.data.sources import read_recordings
from pmer.errors import PmerError
from pmer.io.audio import Audio, Sound
from tests.support import voice, write_audio

RATE = 16000
SOUND = np.concatenate([voice(n, seconds=3) for n in range(4)])
SOUND = np.round((SOUND + np.random.default_rng(0).normal(0, 0.003, len(SOUND))) * 2**14) / 2**15
LIBSNDFILE = {
    name: {} for name in ("wav", "aiff", "au", "w64", "rf64", "caf", "flac", "mp3", "ogg")
}
LIBSNDFILE |= {"sph": {"format": "NIST"}, "opus": {"format": "OGG", "subtype": "OPUS"}}
FFMPEG = dict.fromkeys(["aac", "m4a", "m4v", "flv", "mts"], "aac")
FFMPEG |= {"webm": "libopus", "wma": "wmav2", "wmv": "wmav2", "avi": "pcm_s16le", "mpg": "mp2"}
FORMATS = [*LIBSNDFILE, *FFMPEG]


def mux(path, codec, *tracks, default=0, rate=RATE):
    with av.open(str(path), "w") as container:
        layouts = ["stereo" if track.ndim == 2 else "mono" for track in tracks]
        streams = [container.add_stream(codec, rate, layout=layout) for layout in layouts]
        for number, stream in enumerate(streams):
            stream.codec_context.bit_rate, stream.disposition = 64000, int(number == default)
        for stream, track, layout in zip(streams, tracks, layouts, strict=True):
            for start in range(0, len(track), 1600):
                samples = np.float32(track[start : start + 1600]).reshape(1, -1)
                frame = av.AudioFrame.from_ndarray(samples, "flt", layout)
                frame.rate, frame.pts = rate, start
                container.mux(stream.encode(frame))
            container.mux(stream.encode(None))
    return path


def make(folder, form, sound=SOUND):
    if form in FFMPEG:
        return mux(folder / f"a.{form}", FFMPEG[form], sound)
    return write_audio(folder / f"a.{form}", sound, **LIBSNDFILE[form])


def read(source, *span, channel=-1):
    with Audio(source, channel) as audio:
        return audio.read(RATE, *span)


def lag(part, whole):
    """Where `part` stands in `whole`, in seconds."""
    from scipy.signal import correlate

    return correlate(whole, part, "valid").argmax() / RATE


@pytest.mark.parametrize("form", FORMATS)
def test_every_format_is_found_and_read_whole_and_in_spans(tmp_path, form):
    path = make(tmp_path, form)
    assert read_recordings(tmp_path).ids.tolist() == ["a"]
    with Audio(path) as audio:
        assert audio.duration == pytest.approx(12, abs=0.15)
        late = audio.read(RATE, 9, 11)
    assert len(whole := read(path)) / RATE == pytest.approx(12, abs=0.15)
    assert lag(late, whole) == pytest.approx(9, abs=0.07)


@pytest.mark.parametrize("form", sorted(set(FORMATS) - {"aac", "mpg", "mts"}))  # bare streams
def test_half_a_file_is_named_as_cut_off(tmp_path, form):
    path = make(tmp_path, form)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(PmerError, match="cut off"):
        read(path)


@pytest.mark.parametrize("form", FORMATS)
def test_two_files_end_to_end_are_read_whole_or_refused(tmp_path, form):
    first = make(tmp_path, form, SOUND[: 2 * RATE]).read_bytes()
    path = make(tmp_path, form)
    path.write_bytes(first + path.read_bytes())
    if form in ("mp3", "ogg", "opus", "flac", "aac", "webm", "mpg", "mts", "avi", "sph"):
        with Audio(path) as audio:
            assert audio.duration == pytest.approx(14, abs=0.4)
            assert lag(audio.read(RATE, 10, 13), SOUND) == pytest.approx(8, abs=0.3)
    else:
        with pytest.raises(PmerError, match="goes on after"):
            read(path)


@pytest.mark.parametrize("declared", [0, 2 * RATE, 22 * RATE, 0x7FFFF000, 0xFFFFFFFF])
def test_a_wav_is_read_whole_whatever_length_it_declares(tmp_path, declared):
    content = bytearray((path := make(tmp_path, "wav")).read_bytes())
    content[40:44] = struct.pack("<I", declared)
    path.write_bytes(content)
    np.testing.assert_array_equal(read(path), SOUND)


@pytest.mark.parametrize("tag", [b"iXML" + struct.pack("<I", 90000), b"ID3\3\0\0\0\5\x3f\x10"])
def test_metadata_after_a_wavs_samples_is_not_sound(tmp_path, tag):
    path = make(tmp_path, "wav")
    path.write_bytes(path.read_bytes() + tag + np.random.default_rng(0).bytes(90000))
    np.testing.assert_array_equal(read(path), SOUND)


def test_a_tag_before_a_wavs_header_does_no_harm(tmp_path):
    path = make(tmp_path, "wav")
    path.write_bytes(b"ID3\3\0\0\0\0\1\0" + bytes(128) + path.read_bytes())
    np.testing.assert_array_equal(read(path), SOUND)


@pytest.mark.parametrize("form", FORMATS)
def test_damage_anywhere_is_read_or_refused_clearly(tmp_path, form):
    path, random = make(tmp_path, form, SOUND[:RATE]), np.random.default_rng(0)
    content = np.frombuffer(path.read_bytes(), np.uint8)
    for reach in [60, 200, len(content)] * 5:
        damaged = content.copy()
        damaged[random.integers(reach, size=3)] = random.integers(256, size=3)
        path.write_bytes(damaged.tobytes())
        with suppress(PmerError):
            assert np.isfinite(read(path)).all()


def test_an_inverted_channel_is_mixed_as_if_in_phase():
    hiss = np.random.default_rng(1).normal(0, 1e-3, len(SOUND))
    pair = np.column_stack([SOUND, 0.7 * SOUND + hiss])
    np.testing.assert_allclose(read(Sound(pair * [1, -1], RATE)), pair.mean(1), atol=1e-6)
    apart = np.column_stack([SOUND, SOUND[::-1]]) + np.array([0.2, -0.2])
    np.testing.assert_allclose(read(Sound(apart, RATE)), apart.mean(1), atol=1e-6)


@pytest.mark.parametrize("form", ["wav", "flac"])
def test_one_channel_is_read_alone(tmp_path, form):
    path = make(tmp_path, form, np.column_stack([SOUND, SOUND[::-1]]))
    np.testing.assert_array_equal(read(path, 7, 8, channel=1), SOUND[::-1][7 * RATE : 8 * RATE])
    with pytest.raises(PmerError, match="no channel 2"):
        read(path, channel=2)


@pytest.mark.parametrize("default", [0, 1])
def test_the_default_track_is_heard_and_the_others_are_mentioned(tmp_path, caplog, default):
    tracks = SOUND, SOUND[::-1]
    path = mux(tmp_path / "a.mka", "flac", *tracks, default=default)
    np.testing.assert_allclose(read(path), tracks[default], atol=1e-4)
    assert f"only sound track {default + 1} of 2" in caplog.text


def test_a_stream_that_turns_stereo_and_changes_its_rate_is_read(tmp_path):
    mono = mux(tmp_path / "a.aac", "aac", SOUND).read_bytes()
    path = mux(tmp_path / "a.aac", "aac", np.column_stack([SOUND, SOUND]).repeat(2, 0), rate=32000)
    path.write_bytes(mono + path.read_bytes())
    assert lag(read(path, 18, 21), SOUND) == pytest.approx(6, abs=0.2)


@pytest.mark.parametrize("form", ["ogg", "flac"])
def test_surround_sound_is_mixed_down(tmp_path, form):
    mixed = read(make(tmp_path, form, np.outer(SOUND[:RATE], np.arange(1, 9) / 8)))[:RATE]
    assert np.corrcoef(mixed, SOUND[: len(mixed)])[0, 1] > 0.95


def test_decoding_leaves_no_threads(tmp_path):
    path, threads = make(tmp_path, "flac"), psutil.Process().num_threads()
    assert len(read(path)) and psutil.Process().num_threads() <= threads


def sphere(coding, body):
    fields = f"sample_count -i {len(SOUND)}\nsample_rate -i {RATE}\nchannel_count -i 1\n"
    fields += "sample_n_bytes -i 2\nsample_byte_format -s2 01\n"
    fields += f"sample_coding -s{len(coding)} {coding}\nend_head\n"
    return f"NIST_1A\n   1024\n{fields}".ljust(1024).encode() + body


def shorten(samples):
    """Version 2, with first differences in Rice codes."""

    def rice(value, bits):
        return "0" * (value >> bits) + format(value % 2**bits + 2**bits, "b")

    steps = np.diff(np.int64(samples * 2**15), prepend=0)
    codes = [rice(9, 2) + rice(field, 9) for field in (5, 1, 256, 0, 0, 0)]
    for block in np.where(steps < 0, -2 * steps - 1, 2 * steps).reshape(-1, 256).tolist():
        codes += [rice(1, 2), rice(9, 3), *(rice(step, 10) for step in block)]
    bits = "".join(codes) + rice(4, 2)
    bits += "0" * (-len(bits) % 32)
    return b"ajkg\2" + int(bits, 2).to_bytes(len(bits) // 8)


def test_sphere_with_shorten_is_read_or_names_sph2pipe(tmp_path):
    path, packed = tmp_path / "a.sph", shorten(SOUND)
    path.write_bytes(sphere("pcm,embedded-shorten-v2.00", packed))
    np.testing.assert_array_equal(read(path), SOUND)
    np.testing.assert_array_equal(read(path, 9, 10), SOUND[9 * RATE : 10 * RATE])
    path.write_bytes(path.read_bytes()[: len(packed) // 2])
    with pytest.raises(PmerError, match="cut off"):
        read(path)
    path.write_bytes(sphere("ulaw,embedded-shorten-v2.00", packed))
    with pytest.raises(PmerError, match="sph2pipe"):
        read(path)


@pytest.mark.parametrize("kind", [list, np.float64, np.float32, np.int32, np.int64])
@pytest.mark.parametrize("level", [2**15, 100])
def test_int16_values_in_another_type_are_refused(kind, level):
    values = np.int16(SOUND * level).tolist()
    with pytest.raises(PmerError, match="such as int16"):
        read(Sound(kind(values), RATE))


@pytest.mark.parametrize("given", [(RATE, SOUND), (SOUND, "16k"), (["a"], RATE), ([[1], []], RATE)])
def test_what_is_no_sound_is_refused(given):
    with pytest.raises(PmerError, match="array of numbers"):
        Sound(*given)
