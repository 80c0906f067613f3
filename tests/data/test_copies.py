import numpy as np
import pytest

from pmer import Sound
from pmer.data.copies import find_copies
from pmer.data.sources import read_recordings
from pmer.io.audio import Audio
from pmer.parallel import Workers
from tests.support import encode, voice, write, write_audio


def copies(sources):
    clips = read_recordings(sources)
    first = clips.ids[find_copies(clips, Workers(1))]
    return {name: own for name, own in zip(clips.ids, first, strict=True) if name != own}


def disguise(samples, folder):
    write_audio(folder / "z-one-sample.wav", samples[1:])
    write_audio(folder / "z-quiet-middle.flac", 0.1 * samples[len(samples) // 5 : -3001])
    write_audio(folder / "z-padded.wav", np.pad(samples, 9000))
    encode(folder / "z-mp3.mp3", samples[777:], codec="libmp3lame")
    encode(folder / "z-aac.m4a", -samples)
    return [path.stem for path in folder.glob("z-*")]


def test_disguised_copies_are_found_and_other_takes_are_not(tmp_path):
    for take in range(4):  # of one speaker and emotion
        write_audio(tmp_path / f"take{take}.wav", voice(7 * take, seconds=2))
    write(tmp_path / "broken.wav", "not sound")
    for name in ("silent1.wav", "silent2.wav"):
        write_audio(tmp_path / name, np.zeros(16000))
    names = disguise(voice(14, seconds=2), tmp_path)
    assert copies(tmp_path) == dict.fromkeys(names, "take2")


@pytest.mark.parametrize("name", ["emodb/wav/03a01Wa.wav", "deam/MEMD_audio/10.mp3"])
def test_real_recordings(real_data, tmp_path, name):
    with Audio(real_data / name) as audio:
        samples = 0.7 * audio.read(16000)[:160_000]
    write_audio(tmp_path / "original.wav", samples)
    names = disguise(samples, tmp_path)
    assert copies(tmp_path) == dict.fromkeys(names, "original")


def test_an_actors_second_takes_are_no_copies(real_data):
    """RAVDESS has every sentence twice. One of actor 7's pairs really is one recording."""
    found = copies([real_data / "ravdess" / f"Actor_{n:02}" for n in (2, 4, 7, 23)])
    assert found == {"Actor_07/03-01-03-01-02-02-07": "Actor_07/03-01-03-01-02-01-07"}


def test_a_part_of_a_long_recording_is_found_but_not_its_neighbours():
    long = np.random.default_rng(0).normal(0, 0.1, 4000 * 130)
    spans = {"a": (0, 126), "b": (58, 62), "c": (125, 130)}
    sounds = {name: Sound(long[4000 * a + 9 : 4000 * b], 4000) for name, (a, b) in spans.items()}
    assert copies(sounds) == {"b": "a"}


def test_vectors_are_copies_only_if_equal():
    assert copies(np.array([[1.0, 2], [1, 2.1], [1, 2]])) == {"2": "0"}
