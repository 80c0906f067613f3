import tracemalloc

import numpy as np
import pytest

from pmer.data.recordings import Recordings
from pmer.data.sources import read_recordings
from pmer.errors import UsageError
from pmer.experiments.corpora import emodb, synthetic
from pmer.io.audio import Sound
from pmer.parallel import Workers
from pmer.speech import turns
from pmer.speech.diarisation import Track, find_turns_in
from pmer.speech.pauses import turns_of
from pmer.speech.turns import find_turns
from scripts.listening.joining import conversation
from tests.support import REAL_DATA, voice, write, write_audio

RATE = 16000
MAN, WOMAN = 0, 1


def said(speaker, seed, seconds=2):
    return synthetic.utterance(speaker, "neutral", np.random.default_rng(seed), seconds)


def hiss(seconds):
    return np.random.default_rng(0).normal(0, 3e-4, int(seconds * RATE))


def talk(speakers, pause=1):
    return np.concatenate([np.r_[hiss(pause), said(who, n)] for n, who in enumerate(speakers)])


def found_in(samples, **options):
    return find_turns(read_recordings({"talk": Sound(samples, RATE)}), Workers(1), **options)


def test_only_recordings_over_30_seconds_are_cut_and_at_their_pauses():
    sounds = {"long": Sound(talk([MAN] * 12), RATE), "short": Sound(talk([MAN] * 9), RATE)}
    found = find_turns(read_recordings(sounds), Workers(1))
    assert found.clips.ids.tolist() == [*(f"long#{n}" for n in range(1, 13)), "short"]
    np.testing.assert_allclose(found.clips.starts[:-1], 1 + 3 * np.arange(12), atol=0.2)
    np.testing.assert_allclose(found.clips.ends[:-1], 3 + 3 * np.arange(12), atol=0.2)
    assert found.voices.tolist() == ["long/voice1"] * 12 + [""]
    assert not any(found.clips.speakers) and not any(found.causes)


def test_a_change_of_voice_cuts_where_there_is_no_pause():
    found = found_in(talk([MAN, WOMAN] * 8, pause=0))
    assert found.voices.tolist() == ["talk/voice1", "talk/voice2"] * 8
    np.testing.assert_allclose(found.clips.starts, 2 * np.arange(16), atol=0.3)


def test_a_recording_whose_speaker_is_given_has_that_one_voice():
    clips = Recordings.of(["talk"], paths=[Sound(talk([MAN, WOMAN] * 6), RATE)], speakers=["ann"])
    found = find_turns(clips, Workers(1))
    assert set(found.voices) == {"talk/ann"} and set(found.clips.speakers) == {"ann"}


@pytest.mark.parametrize("repeats", [5, 200])
@pytest.mark.parametrize(("arousal", "voices"), [(0, 2), (0.8, 1)])
def test_a_difference_that_arousal_explains_makes_no_voice(repeats, arousal, voices):
    other = np.tile([0, 1, 1], repeats).repeat(60)  # turns of 2 s, and pauses
    speech = np.arange(len(other)) % 60 < 50
    prints = np.random.default_rng(0).normal(0, 0.4, (len(other), 64))
    prints[:, :2] += np.array([[1, 0], [0.6, 0.8]])[other]
    track = Track(
        np.column_stack([speech, 0 * speech, ~speech]), 1.0 * speech, prints, arousal * other
    )
    assert len({voice for *_, voice in find_turns_in(track)}) == voices


def test_music_and_noise_get_no_turn_and_alone_get_a_cause():
    rng = np.random.default_rng(0)
    music, noise = synthetic.song(0, 0, rng, 35), rng.normal(0, 0.05, 5 * RATE)
    found = found_in(np.r_[talk([MAN] * 2), music, noise, talk([MAN])])
    np.testing.assert_allclose(found.clips.starts, [1, 4, 47], atol=0.3)
    np.testing.assert_allclose(found.clips.ends, [3, 6, 49], atol=0.3)
    sung = np.r_[music, said(MAN, 0), music]
    for sound, kind in ((sung, "music"), (noise, "noise")):
        found = found_in(sound)
        assert [*found.clips.ids, *found.causes] == ["talk", f"no speech: it is {kind}"]


def test_speech_without_pauses_is_split_and_none_of_it_is_lost():
    spans = np.array(turns_of(np.zeros(2500, int), np.random.default_rng(0).random(2500)))[:, :2]
    assert spans[0, 0] == 0 and spans[-1, 1] == 2500 and (spans[1:, 0] == spans[:-1, 1]).all()
    assert np.diff(spans).min() >= 75 and np.diff(spans).max() <= 375


@pytest.mark.parametrize("seed", range(20))
def test_turns_never_overlap_or_hold_another_voice(seed):
    rng = np.random.default_rng(seed)
    voices = rng.integers(-1, 2, 60).repeat(4 + rng.geometric(0.06, 60))
    found = np.array(turns_of(voices, rng.random(len(voices))))
    assert (np.diff(found[:, :2].ravel()) >= 0).all() and found[-1, 1] <= len(voices)
    for start, end, own in found:
        assert set(voices[start + 2 : end - 2]) <= {-1, own}


def test_given_turns_are_kept_exactly_with_their_speakers(tmp_path):
    for name in ("a", "b", "unlisted"):
        write_audio(tmp_path / f"audio/{name}.wav", talk([MAN, WOMAN, MAN]))
    times = [("a", 1.01, 2, "S0"), ("a", 3.1, 0.8, "S0"), ("a", 4, 2, "S1"), ("b", 7, 2, "S0")]
    lines = ("SPEAKER {} 1 {} {} <NA> <NA> {} <NA> <NA>\n".format(*each) for each in times)
    rttm = write(tmp_path / "all.rttm", "".join(lines))
    found = find_turns(read_recordings(tmp_path / "audio"), Workers(1), turns=rttm)
    assert found.clips.ids.tolist() == ["a#1", "a#2", "a#3", "b#1", "unlisted"]
    assert found.clips.starts[:4].tolist() == [1.01, 3.1, 4, 7]
    assert found.clips.speakers.tolist() == ["S0", "S0", "S1", "S0", ""]
    assert found.voices.tolist() == ["a/S0", "a/S0", "a/S1", "b/S0", ""]
    assert [bool(cause) for cause in found.causes] == [False, True, False, False, False]


def test_given_turns_without_speakers_get_voices(tmp_path):
    labels = write(tmp_path / "t.txt", "".join(f"{3 * n + 1}\t{3 * n + 3}\t\n" for n in range(8)))
    found = found_in(talk([MAN, WOMAN] * 4), turns=labels)
    assert found.voices.tolist() == ["talk/voice1", "talk/voice2"] * 4
    assert not any(found.clips.speakers)


@pytest.mark.parametrize(("crosstalk", "gain"), [(0, 1), (0.25, 1), (0.2, 0.1)])
def test_each_channel_keeps_its_own_speaker_even_when_both_talk(crosstalk, gain):
    near = np.zeros((15 * RATE, 2))
    for seed, (channel, start) in enumerate([(0, 1), (1, 4), (0, 7), (1, 8), (1, 12)]):
        near[start * RATE :][: 2 * RATE, channel] = said(channel, seed)
    heard = (near + crosstalk * np.roll(near[:, ::-1], 80, 0)) * [1, gain] + hiss(15)[:, None] / 3
    clips = found_in(heard, split_channels=True).clips
    assert clips.channels.tolist() == [0, 1, 0, 1, 1]
    assert clips.speakers.tolist() == [f"channel{channel}" for channel in clips.channels]
    np.testing.assert_allclose(clips.starts, [1, 4, 7, 8, 12], atol=0.3)
    np.testing.assert_allclose(clips.ends, [3, 6, 9, 10, 14], atol=0.5)


def test_a_channel_of_crosstalk_alone_has_no_turns_and_a_stereo_mix_is_not_split():
    samples = talk([MAN, WOMAN] * 6)
    assert set(found_in(np.outer(samples, [0.1, 1]), split_channels=True).clips.channels) == {1}
    mix = found_in(np.outer(samples, [1, 0.9]), split_channels=True)
    assert mix.voices.tolist() == ["talk/voice1", "talk/voice2"] * 6


def test_turn_files_and_channels_exclude_each_other():
    with pytest.raises(UsageError):
        found_in(voice(), turns="t.rttm", split_channels=True)


def test_a_file_is_heard_once_until_it_changes_and_a_damaged_one_stays_whole(tmp_path, monkeypatch):
    path = write_audio(tmp_path / "talk.wav", talk([MAN, WOMAN] * 6))
    write(tmp_path / "damaged.wav", "not audio")
    first = find_turns(read_recordings(tmp_path), Workers(2))
    assert first.clips.ids[0] == "damaged" and len(first.clips) == 13
    with monkeypatch.context() as patch:
        patch.setattr(turns, "Track", None)
        again = find_turns(read_recordings(tmp_path), Workers(1))
    assert again.voices.tolist() == first.voices.tolist()
    np.testing.assert_array_equal(again.clips.starts, first.clips.starts)
    write_audio(path, talk([MAN] * 11))
    assert len(find_turns(read_recordings(path), Workers(1)).clips) == 11


def test_memory_grows_far_slower_than_the_audio(tmp_path):
    def peak(repeats):
        path = write_audio(tmp_path / "talk.wav", np.tile(minute, repeats))
        tracemalloc.start()
        find_turns(read_recordings(path), Workers(1))
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    minute = talk([MAN, WOMAN] * 10).astype("f4")
    assert peak(12) - peak(2) < 10 * minute.nbytes / 4


@pytest.mark.skipif(not REAL_DATA, reason="needs PMER_DATA")
def test_real_voices_that_no_network_has_heard_stay_whole_across_emotions():
    from sklearn.metrics import adjusted_rand_score

    clips, music = emodb.read(REAL_DATA / "emodb"), sorted(REAL_DATA.glob("deam/*/*.mp3"))
    agreement = []
    for seed in range(4):
        truth = conversation(clips, music, seed)
        found = found_in(truth.samples)
        rows = truth.overlaps(np.column_stack([found.clips.starts, found.clips.ends])).argmax(1)
        agreement.append(adjusted_rand_score(truth.turns.speakers, found.voices[rows]))
    assert np.mean(agreement) > 0.6


@pytest.mark.parametrize("length", [0, 1, 700, 3000, 20_000])
def test_the_shortest_audio_gives_one_row_every_way(tmp_path, length):
    path = write_audio(tmp_path / "a.wav", np.outer(said(MAN, 0)[:length], [1, 0.1]))
    labels = write(tmp_path / "a.txt", "0\t0.01\t\n")
    for options in ({}, {"split_channels": True}, {"turns": labels}):
        assert len(find_turns(read_recordings(path), Workers(1), **options).clips) == 1
