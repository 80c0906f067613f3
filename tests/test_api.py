import numpy as np
import pytest

import pmer
from pmer.experiments.corpora.synthetic import song
from tests.support import pmer as command
from tests.support import read_csv, voice, write_audio


def test_sounds_in_memory_give_what_their_files_give(here, speech_model):
    sounds = {f"{n}": np.float32(voice(n, ("sad", "angry")[n % 2])) for n in range(8)}
    for name, samples in sounds.items():
        write_audio(f"clips/{name}.wav", samples, subtype="FLOAT")
    command("speech", "cluster", "clips", "--model", speech_model, "-k", 2, "-o", "c.csv")
    found = pmer.speech.cluster(
        {n: pmer.Sound(s, 16000) for n, s in sounds.items()}, pmer.load(speech_model), k=2
    )
    assert found.labels.tolist() == [int(row["cluster"]) for row in read_csv("c.csv")]
    assert found.confidence == pytest.approx(
        [float(row["confidence"]) for row in read_csv("c.csv")], abs=1e-5
    )


def test_labels_follow_the_order_in_which_things_were_given():
    rng = np.random.default_rng(0)
    emotions = np.array(["high", "low"] * 15)
    vectors = rng.normal(size=(30, 4)) + np.where(emotions == "high", 5, -5)[:, None]
    for given in (vectors, {f"u{n}": row for n, row in enumerate(vectors)}):
        found = pmer.speech.cluster(vectors, pmer.speech.train(given, emotions=emotions), k=2)
        assert np.array(found.hints)[found.labels].tolist() == emotions.tolist()
    with pytest.raises(pmer.PmerError, match="30 recordings, but 2 labels"):
        pmer.speech.train(vectors, emotions=["a", "b"])


def test_a_saved_model_predicts_as_the_one_in_memory(here, music_model):
    rng = np.random.default_rng(0)
    songs = {
        name: pmer.Sound(song(0, level, rng), 16000)
        for name, level in (("slow", -0.8), ("fast", 0.8))
    }
    mine = pmer.music.adapt([("slow", 1, 1), ("fast", 5, 5)], songs, music_model, scale=(1, 5))
    mine.save("mine.h5")
    moods = pmer.music.predict(songs, pmer.load("mine.h5"))
    np.testing.assert_array_equal(moods.mean, pmer.music.predict(songs, mine).mean)
    assert moods.songs.tolist() == ["fast", "slow"] and moods.mean[0, 1] > moods.mean[1, 1]
