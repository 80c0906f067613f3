"""Studies, in which a new listener rates songs that others have rated."""

import json

import numpy as np
import pytest
import soundfile

from pmer.experiments.dataset import Dataset
from pmer.io.archive import load
from pmer.io.tables import write_table
from pmer.music.background import train_background
from pmer.music.settings import AdaptSettings, BackgroundSettings
from tests.support import MUSIC_STAGES, pmer, run_stages, score, voice

RNG = np.random.default_rng(0)
INPUTS = RNG.normal(size=(60, 8))
TRUTH = 0.2 * INPUTS[:, :2] + RNG.normal(0, 0.25, (60, 2))  # the features explain under half
STUDY = np.arange(40)


def rate(rng):
    offset, gain = rng.normal(0, 0.15, 2), rng.normal(1, 0.2, 2)
    return (offset + gain * TRUTH + rng.normal(0, 0.2, TRUTH.shape)).clip(-1, 1)


def test_known_songs_beat_the_others_mean_and_leave_new_songs_alone():
    rng = np.random.default_rng(1)
    others = np.array([rate(rng)[STUDY] for _ in range(20)])
    ratings = np.tile(STUDY, 20), np.repeat(np.arange(20), 40), others.reshape(-1, 2)
    knowing, plain = (
        train_background(INPUTS, *ratings, BackgroundSettings(known_songs=each))
        for each in (True, False)
    )

    def predict(model, values):
        encoded = model.encode(INPUTS)
        return model.adapt(encoded[:8], values[:8], AdaptSettings()).predict(encoded)

    scores = []
    for values in (rate(rng) for _ in range(40)):
        found, without = predict(knowing, values), predict(plain, values)
        np.testing.assert_array_equal(found.mean[40:], without.mean[40:])
        means = found.mean[STUDY], others.mean(axis=0), without.mean[STUDY]
        distances = [np.linalg.norm(each - values[STUDY], axis=1)[8:].mean() for each in means]
        scores.append([*distances, np.mean(found.squared_distance(values)[8:40] < 4.605)])
    own, baseline, from_features, coverage = np.mean(scores, axis=0)
    assert own < 0.9 * min(baseline, from_features) and coverage == pytest.approx(0.9, abs=0.04)


def test_the_recipe_keeps_known_songs_apart_and_says_who_is_left_out(here):
    rng = np.random.default_rng(2)
    rows = [
        (song, who, *values)
        for who in range(10)
        for song, values in enumerate(rate(rng)[: 24 if who < 8 else 5])
    ]
    write_table(here / "r.csv", ["song", "listener", "valence", "arousal"], rows)
    write_table(here / "f.csv", ["song", *"abcdefgh"], ((n, *row) for n, row in enumerate(INPUTS)))
    options = "--scale", -1, 1, "--set", "splits.repeats=1", "--set", "curves.rivals=[]"
    pmer("prepare", "custom_music", "r.csv", "f.csv", "data.h5", *options)
    run_stages(MUSIC_STAGES, here)
    score(here)
    results = json.loads((here / "results.json").read_text())
    assert "8 of the 10 listeners" in results["notes"][0] and "the 20 songs" in results["notes"][0]
    known, unseen = (
        results["tables"][f"{prefix}Euclidean distance (ED)"]["8 ratings"]
        for prefix in ("Known songs: ", "")
    )
    assert known["bayes"]["value"] < min(known["others' mean"]["value"], unseen["bayes"]["value"])

    dataset = load(here / "data.h5", Dataset)[0]
    ratings, distances = dataset.ratings, []
    for split in dataset.splits[-2:]:
        others = dataset.training_ratings(split)
        for episode in split.episodes:
            assert episode.listener not in others.listeners
            means = [others.values[others.songs == s].mean(0) for s in ratings.songs[episode.test]]
            distances.append(np.linalg.norm(ratings.values[episode.test] - means, axis=1).mean())
    assert known["others' mean"]["value"] == pytest.approx(np.mean(distances), abs=1e-5)


def test_emotify_leaves_out_a_genre_with_its_artists(here):
    words = "amazement solemnity tenderness nostalgia calmness power joyful_activation tension"
    lines = [", ".join(["track id", "genre", *words.split(), "sadness"])]
    for number, genre in enumerate(["classical", "rock", "electronic", "pop"]):
        (here / "music" / genre).mkdir(parents=True)
        for track in (1, 100):
            artist = "Both" if track == 1 and genre in ("rock", "pop") else f"{genre} {track}"
            with soundfile.SoundFile(here / f"music/{genre}/{track}.mp3", "w", 16000, 1) as file:
                file.artist = artist
                file.write(voice(number + track))
            lines += [f"{100 * number + track},{genre},0,0,0,0,{n},1,1,0,{n}" for n in (0, 1)]
    (here / "data.csv").write_text("\n".join(lines))
    pmer("prepare", "emotify", here, "data.h5")
    dataset = load(here / "data.h5", Dataset)[0]
    rock, ids = dataset.splits[0], dataset.recordings.ids
    assert ids[rock.test].tolist() == ["rock/1", "rock/100"]
    assert set(ids) - set(ids[rock.train]) == {"rock/1", "rock/100", "pop/1"}
    assert dataset.ratings.values[0].tolist() == [0.5, 0.5]
