import os
import shutil

import numpy as np
import pytest

from pmer.data.extraction import Extractor
from pmer.experiments.corpora.synthetic import song
from tests.support import PROGRAM, pmer, process, read_csv, write, write_audio

NUMBERS = ("valence", "arousal", "valence_var", "arousal_var", "covariance")
HEADER = "song,listener,valence,arousal\n"
FIRST = "s00,ann,9,8\ns01,ann,8,9\ns02,ann,9,9\ns00,=bob,1,2\n"
SECOND = "s03,ann,8,8\ns01,ann,7,9\ns04,=bob,2,1\n"


def numbers(rows):
    return np.array([[float(row[name]) for name in NUMBERS] for row in rows])


def predict(*arguments, status=0):
    pmer("music", "predict", *arguments, "-o", "p.csv", status=status)
    return read_csv("p.csv")


def adapt(text, model, output, *options, status=0):
    ratings = write("r.csv", HEADER + text)
    return pmer(
        "music",
        "adapt",
        ratings,
        "songs",
        "--scale",
        1,
        9,
        "--model",
        model,
        "-o",
        output,
        *options,
        status=status,
    )


@pytest.mark.parametrize("config", ["default", "paper"])
def test_predictions_follow_the_mood_of_new_songs(music_corpus, here, config):
    rng = np.random.default_rng(5)
    moods = rng.uniform(-0.9, 0.9, (10, 2))
    for number, mood in enumerate(moods):
        write_audio(f"new/{number}.flac", song(*mood, rng))
    training = (
        music_corpus / "ratings.csv",
        music_corpus / "audio",
        "--set",
        "acoustic.components=16",
    )
    pmer(
        "music",
        "train",
        *training[: 4 if config == "paper" else 2],
        "-o",
        "m.h5",
        "--config",
        config,
    )
    rows = predict("new", "--model", "m.h5")
    assert list(rows[0])[:7] == ["song", "listener", *NUMBERS] and rows[0]["listener"] == ""
    values = numbers(rows)
    assert np.corrcoef(values[:, 1], moods[:, 1])[0, 1] > 0.8
    assert (values[:, 2] * values[:, 3] > values[:, 4] ** 2).all()


def test_the_starter_model_needs_no_options(songs):
    process(*PROGRAM, "music", "predict", songs, "-o", "p.csv")
    assert np.abs(numbers(read_csv("p.csv"))[:, :2]).max() <= 1


@pytest.mark.parametrize("method", ["bayes", "map", "mllr", "maplr"])
def test_adapting_in_steps_equals_adapting_at_once(songs, music_model, method):
    adapt(FIRST + SECOND, music_model, "once.h5", "--method", method)
    adapt(FIRST, music_model, "steps.h5", "--method", method)
    adapt(SECOND, "steps.h5", "steps.h5")
    adapt(SECOND, "steps.h5", "steps.h5")
    rows = predict(songs, "--model", "once.h5")
    np.testing.assert_allclose(
        numbers(predict(songs, "--model", "steps.h5")), numbers(rows), atol=1e-5
    )
    assert [row["listener"] for row in rows] == ["'=bob", "ann"] * 12
    background = numbers(predict(songs, "--model", music_model))[:, 0].mean()
    assert numbers(rows[::2])[:, 0].mean() < background < numbers(rows[1::2])[:, 0].mean()


def test_a_model_of_three_songs_keeps_its_doubt_on_the_plane(songs):
    write("r.csv", HEADER + "s00,a,1,9\ns01,b,9,1\ns02,a,2,2\n")
    pmer("music", "train", "r.csv", songs, "--scale", 1, 9, "-o", "m.h5")
    values = numbers(predict(songs, "--model", "m.h5"))
    assert (np.sqrt(values[:, 2:4]) <= 1.0001 + np.abs(values[:, :2])).all()


def test_no_ratings_give_back_the_background(songs, music_model):
    adapt("", music_model, "mine.h5")
    assert predict(songs, "--model", "mine.h5") == predict(songs, "--model", music_model)


def test_ratings_are_never_lost_without_force(songs, music_model, music_corpus, here):
    adapt(FIRST, music_model, "mine.h5")
    adapt(FIRST, music_model, "mine.h5")
    before = (here / "mine.h5").read_bytes()
    assert "3 ratings that would be lost" in adapt(SECOND, music_model, "mine.h5", status=1).stderr
    pmer(
        "music",
        "train",
        music_corpus / "ratings.csv",
        music_corpus / "audio",
        "-o",
        "mine.h5",
        status=1,
    )
    for command in (["predict"], ["suggest"], ["playlist", "--mood", "calm"]):
        for precious in ("r.csv", "mine.h5"):
            pmer("music", *command, songs, "--model", music_model, "-o", precious, status=1)
    assert (here / "mine.h5").read_bytes() == before and (
        here / "r.csv"
    ).read_text() == HEADER + SECOND
    adapt(SECOND, music_model, "mine.h5", "--force")


def test_bad_ratings_are_all_named_and_a_scale_is_needed(songs, music_model):
    said = adapt("s00,a,10,1\ns01,a,high,1\n", music_model, "mine.h5", status=1).stderr
    assert "r.csv line 2: valence is 10" in said and "r.csv line 3: valence" in said
    assert (
        "line 2: there is no audio"
        in adapt("gone,a,1,1\n", music_model, "mine.h5", status=1).stderr
    )
    assert "--scale" in pmer("music", "adapt", "r.csv", songs, "-o", "mine.h5", status=2).stderr


def test_an_unreadable_song_is_skipped_and_keeps_its_row(songs, music_model):
    write(songs / "s01.wav", "not sound")
    assert "Skipped s01" in adapt(FIRST, music_model, "mine.h5", status=3).stderr
    row = predict(songs, "--model", "mine.h5", "--listener", "ann", status=3)[1]
    assert (row["song"], row["valence"]) == ("s01", "") and "not audio" in row["error"]


def test_mean_ratings_and_a_feature_table_suffice(here):
    rng = np.random.default_rng(0)
    table = rng.normal(size=(80, 5))
    truth = np.tanh(table[:, :2] / 2)
    write(
        "f.csv",
        "song,a,b,c,d,e\n"
        + "".join(f"{n:02},{','.join(map(str, r))}\n" for n, r in enumerate(table)),
    )
    write(
        "r.csv",
        "song,valence,arousal\n"
        + "".join(f"{n:02},{v},{a}\n" for n, (v, a) in enumerate(truth[:60])),
    )
    pmer("music", "train", "r.csv", "f.csv", "--scale", -1, 1, "-o", "m.h5")
    assert np.abs(numbers(predict("f.csv", "--model", "m.h5"))[60:, :2] - truth[60:]).mean() < 0.08
    rows = predict("f.csv", "--model", "m.h5", "--ratings", "r.csv", "--scale", -1, 1)
    assert {row["listener"] for row in rows} == {"me"}


def test_suggestions_leave_out_what_is_rated_even_under_a_new_name(songs, music_model):
    adapt(FIRST, music_model, "mine.h5")
    (songs / "s00.wav").rename(songs / "moved.wav")
    pmer(
        "music",
        "suggest",
        songs,
        "--model",
        "mine.h5",
        "--listener",
        "ann",
        "-n",
        50,
        "-o",
        "s.csv",
    )
    assert sorted(row["song"] for row in read_csv("s.csv")) == [f"s{n:02}" for n in range(3, 12)]


def test_playlists(songs, music_model):
    def arousals(*options):
        lines = pmer(
            "music", "playlist", songs, "--model", music_model, "-o", "-", *options
        ).stdout.splitlines()
        assert lines[0] == "#EXTM3U"
        return [arousal[line] for line in lines if not line.startswith("#")]

    arousal = {
        str(songs / f"{row['song']}.wav"): float(row["arousal"])
        for row in predict(songs, "--model", music_model)
    }
    assert max(arousals("--mood", "calm", "-n", 3)) < min(arousals("--point", 0, 0.9, "-n", 3))
    path = arousals("--mood", "sleepy", "--to", "energetic", "-n", 6)
    assert len(set(path)) == 6 and np.corrcoef(path, range(6))[0, 1] > 0.9
    own, like = arousal[str(songs / "s03.wav")], arousals("--like", "songs/s03.wav")
    assert len(like) == 11 and abs(like[0] - own) < abs(like[-1] - own)
    assert (
        "calm" in pmer("music", "playlist", songs, "--mood", "blue", "-o", "l.m3u", status=2).stderr
    )


def test_a_song_is_followed_through_time(here, music_model):
    rng = np.random.default_rng(0)
    write_audio("<b>x.wav", np.concatenate([song(0, -0.8, rng, 35), song(0, 0.8, rng, 35)]))
    rows = predict("<b>x.wav", "--model", music_model, "--every", 10, "--report", "r.html")
    assert {row["song"] for row in rows} == {"<b>x"}
    assert (rows[0]["start"], rows[-1]["end"]) == ("0.0", "70.0")
    early, late = numbers([rows[0], rows[-1]])[:, 1]
    assert early < numbers(predict("<b>x.wav", "--model", music_model))[0, 1] < late
    assert r"\u003cb\u003ex" in (here / "r.html").read_text()


def test_features_are_reused_until_a_file_changes(songs, music_model, here, monkeypatch):
    analysed, combine = [], Extractor.combine
    monkeypatch.setattr(Extractor, "combine", lambda *all: analysed.append(all) or combine(*all))
    monkeypatch.setenv("XDG_CACHE_HOME", str(here / "cache"))
    common = songs, "--model", music_model, "--nj", 1
    first = predict(*common)
    pmer("music", "suggest", *common)
    assert len(analysed) == 12
    times = (songs / "s00.wav").stat()
    shutil.copy(songs / "s01.wav", songs / "s00.wav")
    os.utime(songs / "s00.wav", ns=(times.st_atime_ns, times.st_mtime_ns))
    changed = predict(*common)
    assert len(analysed) == 13 and changed[0]["valence"] == first[1]["valence"]
    shutil.rmtree(here / "cache")
    write(here / "cache", "a file in the way, as on a read-only home")
    assert predict(*common) == changed
