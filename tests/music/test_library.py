"""A folder of someone's own songs, with the starter."""

import shutil

import numpy as np
import pytest
import soxr

from pmer import music, starter
from pmer.data.matching import SongIndex
from pmer.data.sources import read_recordings
from pmer.errors import PmerError
from pmer.experiments.corpora.synthetic import song
from pmer.io.audio import Audio, Sound
from pmer.music.features import extractor
from pmer.music.kernel import KernelBackground
from pmer.music.settings import MusicFeatureSettings
from tests.support import encode, pmer, read_csv, write, write_audio

RATE = 22050
SCALE = "--scale", -1, 1
CHANGES = {
    "gain": lambda x: (np.rint(x * 10**-0.5 * 2**15).astype(np.int16), RATE),
    "silence": lambda x: (np.pad(x, (RATE, 10 * RATE)), RATE),
    "offset": lambda x: (x + 0.1, RATE),
    "rate": lambda x: (soxr.resample(x, RATE, 32000), 32000),
}


@pytest.fixture(scope="module")
def clips(real_data):
    paths = sorted((real_data / "deam" / "MEMD_audio").glob("*.mp3"))[:6]
    return [Audio(path).read(RATE, 1, 21) for path in paths]


@pytest.fixture
def library(clips, here):
    """rock/0 to rock/2, and pop/3 to pop/5."""
    for number, clip in enumerate(clips):
        write_audio(f"music/{'rock' if number < 3 else 'pop'}/{number}.flac", clip, RATE)
    return here / "music"


def listed(*options):
    lines = pmer("music", "playlist", "music", "-o", "-", *options).stdout.splitlines()
    return [line.partition(",")[2] for line in lines if line.startswith("#EXTINF")]


def means(sounds):
    return music.predict({str(number): Sound(*each) for number, each in enumerate(sounds)}).mean


@pytest.mark.parametrize("change", CHANGES)
def test_the_same_song_gets_the_same_mood(clips, change):
    songs = [*clips[:3], np.concatenate(clips)]
    moved = means(map(CHANGES[change], songs)) - means((each, RATE) for each in songs)
    assert np.linalg.norm(moved, axis=1).max() < 0.03


def test_a_long_song_is_heard_from_start_to_end_but_only_in_part():
    rng, own = np.random.default_rng(0), extractor(MusicFeatureSettings(frames=True))
    quiet, lively = (song(0, arousal, rng, 60) for arousal in (-0.8, 0.8))
    sounds = quiet, np.concatenate([quiet, lively]), lively
    clips = [own.analyse(Audio(Sound(each, 16000)), np.nan, np.nan) for each in sounds]
    first, both, last = (clip.features.summary[1] for clip in clips)  # the spectral centroid
    assert 0.3 < (both - first) / (last - first) < 0.7
    assert clips[1].seconds == pytest.approx(120) and len(clips[1].features.frames) < 71 * 40


def test_speech_and_noise_get_no_confident_mood_and_come_last(library, real_data):
    shutil.copy(next((real_data / "librispeech").rglob("*.flac")), library / "talk.flac")
    write_audio(library / "whoosh.wav", np.random.default_rng(7).normal(0, 0.1, 10 * RATE), RATE)
    moods = music.predict(library)
    assert (moods.notes != "").tolist() == [False] * 6 + [True] * 2
    areas = np.linalg.det(moods.covariance)
    assert areas[6:].min() > 4 * areas[:6].max() and np.abs(moods.mean[6:]).max() < 0.1
    assert set(listed("--mood", "angry")[6:]) == {"talk", "whoosh"}
    assert set(music.suggest(library).by_listener[""][6:]) == {"talk", "whoosh"}


def test_any_kernel_model_doubts_a_song_unlike_its_own(music_model, songs):
    write_audio(songs / "whistle.wav", np.sin(np.arange(6 * RATE) ** 1.1), RATE)
    moods = music.predict(songs, music_model)
    assert moods.covariance[-1].trace() > 1.5 * moods.covariance[:-1].trace(axis1=1, axis2=2).max()


def test_the_starter_is_small_has_names_and_holds_no_ratings():
    assert starter.MUSIC.stat().st_size < 2e6
    for name in ("general", "light"):
        model = music.load(name)
        assert type(model.songs.background) is KernelBackground
        assert not model.training.settings.music_features.encoder


def test_tags_name_songs_and_like_takes_a_title(library, clips):
    (library / "rock/0.flac").unlink()
    encode(library / "a.m4a", clips[0], RATE, title="Don’t  Stop, Zoë")
    pmer("music", "predict", library, "-o", "p.csv")
    assert read_csv("p.csv")[0]["title"] == "Don’t Stop, Zoë"
    assert "Don’t Stop, Zoë" in listed("--mood", "calm")
    assert listed("--like", "don't stop zoe") == listed("--like", "a")
    with pytest.raises(PmerError, match="did you mean Don’t Stop"):
        music.playlist(library, like="Dont Stop, Zoey")


def test_a_playlist_holds_no_song_twice(library, clips):
    for number, clip in enumerate(clips):
        write_audio(library / f"phone/copy{number}.mp3", clip / 2, RATE)
    write_audio(library / "edits/0.wav", clips[0][5 * RATE :], RATE)

    def numbers(*options):
        return sorted(name[-1] for name in listed(*options))

    assert numbers("--mood", "calm") == numbers("--mood", "sad", "--to", "happy") == [*"012345"]
    assert numbers("--like", "rock/0") == [*"12345"]


def test_a_rated_song_and_its_copy_lie_where_they_were_put(library, clips):
    first = listed("--mood", "calm")[0]
    write_audio(library / "z.wav", clips[int(first[-1])] / 3, RATE)
    write("r.csv", f"song,valence,arousal\n{first},-0.75,0.5\n")
    assert not {first, "z"} & set(listed("--mood", "calm", "-n", 5, "--ratings", "r.csv", *SCALE))
    moods = music.predict(library, music.adapt("r.csv", library, scale=(-1, 1)))
    assert moods.songs[moods.rated].tolist() == [first, "z"]
    assert moods.mean[moods.rated].tolist() == [[-0.75, 0.5]] * 2


def test_ratings_of_the_library_work_on_one_folder(library):
    rows = [("rock/0", 0.9, 0.9), ("pop/3", 0.8, 0.7), ("pop/4.flac", 0.9, 0.5)]
    whole, part = (
        music.predict(library / "rock", music.adapt(rows, songs, scale=(-1, 1)))
        for songs in (library, library / "rock")
    )
    np.testing.assert_allclose(part.mean, whole.mean, atol=1e-6)
    assert part.rated.tolist() == [True, False, False]
    with pytest.raises(PmerError, match="pop/9"):
        music.adapt([*rows, ("pop/9", 0, 0)], library / "rock", scale=(-1, 1))


def test_a_rating_from_the_page_may_outlive_its_song(library):
    index = SongIndex(read_recordings(library))
    lines = (f"{index.songs.ids[row]},0.5,0.5,{index.fingerprint(row)}\n" for row in (0, 5))
    write("r.csv", "song,valence,arousal,fingerprint\n" + "".join(lines))
    shutil.copytree(library / "rock", "elsewhere/on/a/stick")
    said = pmer("music", "predict", "elsewhere", "--ratings", "r.csv", *SCALE, "-o", "p.csv").stderr
    assert "Left out the rating of pop/3" in said
    assert [row["rated"] for row in read_csv("p.csv")] == ["0", "0", "1"]


def test_the_last_rating_of_a_song_stands(library, clips):
    def adapt(valence, *options, listener="ann", status=0):
        write("r.csv", f"song,valence,arousal,listener\nrock/0,{valence},0,{listener}\n")
        command = "music", "adapt", "r.csv", library, *SCALE, "-o", "m.h5"
        return pmer(*command, *options, status=status).stderr

    adapt(0.1)
    adapt(0.2)
    for options in ((), ("--model", "m.h5")):
        assert "newer ratings of 1" in adapt(0.1, *options, status=1)
    assert "almost alike" in adapt(0.3, "--model", "m.h5", listener="Ann", status=1)
    (library / "rock/0.flac").unlink()
    write_audio(library / "rock/0.mp3", clips[0], RATE)
    assert "ann's, replacing 1" in adapt(0.4, "--model", "m.h5", listener="")
    assert music.load("m.h5").ratings.values.tolist() == [[0.4, 0]]
    write_audio(library / "rock/0.mp3", clips[3], RATE)  # another song by that name
    adapt(0.5, "--model", "m.h5")
    assert len(music.load("m.h5").ratings.values) == 2


def test_embed_writes_features_or_points(songs, music_model):
    write(songs / "s01.wav", "not sound")
    pmer("music", "embed", songs, "--model", music_model, "-o", "v.npz", status=3)
    with np.load("v.npz") as found:
        assert "s01" not in found["ids"]
        background = music.load(music_model).songs.background
        expected = background.encode(found["vectors"])
    points = music.embed(songs, music_model, space=True).vectors
    np.testing.assert_allclose(points, expected[:, : points.shape[1]], atol=1e-5)


def test_a_long_silence_within_a_song_is_passed_over(clips):
    hidden = np.concatenate([clips[0], np.zeros(300 * RATE, np.float32), clips[0]])
    plain, found = means([(clips[0], RATE), (hidden, RATE)])
    assert np.linalg.norm(found - plain) < 0.1
