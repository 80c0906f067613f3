import os
import shutil
import sys

import numpy as np
import pytest

from pmer.experiments.scoring.metrics import accuracy
from tests.support import PROGRAM, pmer, process, read_csv, voice, write, write_audio

EMOTIONS = ("neutral", "angry", "sad")


@pytest.fixture
def clips(here):
    for number in range(18):
        write_audio(f"clips/{number:02}.wav", voice(7 * number, EMOTIONS[number % 3]))
    return here / "clips"


@pytest.fixture
def cluster(speech_model):
    def run(*arguments, status=0):
        result = pmer(
            "speech", "cluster", "--model", speech_model, "-o", "c.csv", *arguments, status=status
        )
        return read_csv("c.csv") if status in (0, 3) else result.stderr

    return run


def test_clusters_follow_the_emotions_of_a_new_speaker(clips, cluster):
    rows = cluster(clips, "-k", 3)
    assert list(rows[0])[:3] == ["id", "cluster", "confidence"] and list(rows[0])[-2:] == [
        "error",
        "voice",
    ]
    labels = np.array([int(row["cluster"]) for row in rows])
    assert accuracy(np.tile(EMOTIONS, 6), labels) > 0.85
    assert all(0 <= float(row["confidence"]) <= 1 for row in rows)
    assert sorted(row["cluster"] for row in rows if row["typical"] == "1") == ["0", "1", "2"]
    assert rows[1]["emotion_hint"] == "angry"


@pytest.mark.parametrize(("options", "least"), [((), 0.9), (("--model", "light"), 0.75)])
def test_the_starters_name_real_speech(here, real_data, options, least):
    """They have met these clips, so this checks the files and their features, not accuracy."""
    truth = {"W": "angry", "A": "anxious", "F": "happy", "N": "neutral", "T": "sad"}
    files = [path for path in sorted(real_data.glob("emodb/wav/*")) if path.stem[5] in truth][::3]
    process(*PROGRAM, "speech", "cluster", *files, "-o", "c.csv", *options)
    assert np.mean([r["emotion_hint"] == truth[r["id"][5]] for r in read_csv("c.csv")]) > least


def test_audiobooks_are_neutral(here, real_data):
    files = sorted(real_data.glob("librispeech/*/*.flac"))[::3]
    pmer("speech", "predict", *files, "-o", "e.csv")
    assert np.mean([row["emotion"] == "neutral" for row in read_csv("e.csv")]) > 0.9


def test_bad_files_keep_their_rows_and_change_no_other(clips, cluster):
    clean = cluster(clips, "-k", 3)
    write_audio(
        clips / "nan.wav", np.where(np.arange(19200) == 9, np.nan, voice()), subtype="FLOAT"
    )
    write_audio(clips / "silent.wav", np.zeros(8000))
    write_audio(clips / "none.wav", np.zeros(0))
    write_audio(clips / "tiny.wav", voice()[2000:2080])
    write(clips / "text.wav", "not sound")
    half = write_audio(clips / "half.mp3", voice(seconds=4))
    half.write_bytes(half.read_bytes()[: half.stat().st_size // 2])
    rows = cluster(clips, "-k", 3, status=3)
    assert rows[:18] == clean
    causes = {
        "half": "cut off",
        "nan": "NaN",
        "none": "no samples",
        "silent": "silence",
        "text": "not audio",
        "tiny": "too short",
    }
    for row, (name, cause) in zip(rows[18:], causes.items(), strict=True):
        assert (row["id"], row["cluster"]) == (name, "") and cause in row["error"]


def test_neither_input_order_nor_workers_change_the_result(
    speech_corpus, here, cluster, monkeypatch
):
    monkeypatch.setenv("PMER_CACHE_MB", "0")
    files = sorted(speech_corpus.rglob("*.wav"))
    assert cluster(*files, "--nj", 1) == cluster(*files[::-1], "--nj", 2)


def test_one_clip_of_five_frames_is_one_cluster_and_k_must_fit(here, cluster):
    write_audio("one.wav", voice()[2000:3040])
    assert [row["cluster"] for row in cluster("one.wav")] == ["0"]
    assert "2 clusters" in cluster("one.wav", "-k", 2, status=1)
    assert "not both" in cluster("one.wav", "-k", 1, "--max-k", 3, status=2)
    assert [row["cluster"] for row in read_csv("c.csv")] == ["0"]


def test_bounds_and_a_threshold(clips, cluster):
    def count(*options):
        return len({row["cluster"] for row in cluster(clips, *options)})

    assert count("--min-k", 6) >= 6 and count("--max-k", 2) <= 2 and count("--threshold", 1e9) == 1


def test_a_long_recording_is_cut_and_exported(here, cluster):
    pause = np.random.default_rng(0).normal(0, 3e-4, 12000)
    parts = [np.concatenate([voice(7 * n, EMOTIONS[n % 3], 2), pause]) for n in range(12)]
    write_audio("talks/ann/a talk.flac", np.concatenate(parts))
    rows = cluster(
        "talks", "-k", 3, "--speaker-folders", "--rttm", "c.rttm", "--audacity", "tracks"
    )
    assert [row["id"] for row in rows] == [f"ann/a talk#{n}" for n in range(1, 13)]
    assert {row["speaker"] for row in rows} == {"ann"}
    turns = [line.split() for line in (here / "c.rttm").read_text().splitlines()]
    track = [
        line.split("\t") for line in (here / "tracks/a talk.labels.txt").read_text().splitlines()
    ]
    for row, turn, label in zip(rows, turns, track, strict=True):
        assert len(turn) == 10 and turn[7] == f"cluster{row['cluster']}"
        assert float(turn[3]) == float(label[0]) == float(row["start"])
        assert float(turn[3]) + float(turn[4]) == pytest.approx(float(row["end"]), abs=0.002)


def test_names_stay_text_in_the_table_and_the_page(here, cluster):
    write_audio("clips/=1+1.wav", voice())
    write_audio("clips/<img src=x>.wav", voice(1, "angry"))
    rows = cluster("clips", "--report", "r.html")
    page = (here / "r.html").read_text()
    assert [row["id"] for row in rows] == ["<img src=x>", "'=1+1"]
    assert r"\u003cimg src=x\u003e" in page and "<img src=x>" not in page
    assert page.count("data:audio/mpeg") == 2


def test_inputs_and_files_of_another_kind_are_not_replaced(clips, here, speech_model, cluster):
    write("c.csv", "song,valence,arousal\na,1,1\n")
    assert "--force" in cluster(clips, status=1)
    assert "also an input" in cluster(clips, "-o", clips / "00.wav", "--force", status=1)
    assert read_csv("c.csv") == [{"song": "a", "valence": "1", "arousal": "1"}]
    assert len(cluster(clips, "--force")) == 18
    assert (
        pmer("speech", "cluster", clips, "--model", speech_model, "-o", "-").stdout
        == (here / "c.csv").read_text()
    )


def vector_table(path, width=6, order=slice(None), seed=0):
    rng = np.random.default_rng(seed)
    rows = [[f"x{n}" for n in range(width)][order]]
    rows += [(rng.normal(size=width) + 8 * np.eye(width)[n % 3])[order] for n in range(45)]
    heads = ["id,emotion", *(f"u{n:02},class{n % 3}" for n in range(45))]
    return write(
        path, "".join(f"{h},{','.join(map(str, r))}\n" for h, r in zip(heads, rows, strict=True))
    )


@pytest.mark.parametrize("config", ["default", "paper", "baseline"])
def test_ready_vectors_are_matched_by_column_name(here, config):
    pmer("speech", "train", vector_table("train.csv"), "-o", "m.h5", "--config", config)
    for name, order in (("a", slice(None)), ("b", slice(None, None, -1))):
        table = vector_table(f"{name}.csv", order=order, seed=1)
        pmer("speech", "cluster", table, "--model", "m.h5", "-k", 3, "-o", f"{name}.out")
    assert read_csv("a.out") == read_csv("b.out")
    assert (
        accuracy(
            (np.arange(45) % 3).astype(str),
            np.array([int(r["cluster"]) for r in read_csv("a.out")]),
        )
        == 1
    )


def test_a_model_refuses_other_features(here, clips, cluster, music_model):
    assert "trained on audio" in cluster(vector_table("v.csv"), status=1)
    pmer("speech", "train", "v.csv", "-o", "m.h5")
    assert "lacks the columns x5" in cluster(vector_table("w.csv", 5), "--model", "m.h5", status=1)
    assert "cannot take audio" in cluster(clips, "--model", "m.h5", status=1)
    assert "kind music-model" in cluster(clips, "--model", music_model, status=1)


def test_training_says_what_labels_it_lacks(clips, here):
    assert "have no emotion" in pmer("speech", "train", clips, "-o", "m.h5", status=1).stderr
    for number in range(1, 18, 3):
        for emotion, name in (("angry", number), ("sad", number + 1)):
            (here / "sorted" / emotion).mkdir(parents=True, exist_ok=True)
            shutil.copy(clips / f"{name:02}.wav", here / "sorted" / emotion)
    train = "speech", "train", "sorted", "--emotion-folders", "-o", "m.h5"
    assert "labelled neutral" in pmer(*train, "--config", "paper", status=1).stderr
    pmer(*train)
    assert "angry, sad" in pmer("info", "m.h5").stdout


def test_several_corpora_may_share_ids(here):
    pmer("speech", "train", vector_table("a/t.csv"), vector_table("b/t.csv", seed=1), "-o", "m.h5")
    assert "trained on 90 recordings" in pmer("info", "m.h5").stdout


def test_the_default_runs_without_torch(clips):
    blocked = "import sys; sys.modules['torch'] = None; from pmer.cli import main; main()"
    done = process(sys.executable, "-c", blocked, "speech", "predict", clips, "-o", "e.csv")
    assert "light" not in done.stderr and len(read_csv("e.csv")) == 18


def test_offline_the_light_model_stands_in_but_never_for_a_named_one(clips, here):
    offline = os.environ | {"HF_HOME": str(here / "hub"), "HF_HUB_OFFLINE": "1"}
    offline.pop("HF_HUB_CACHE", None)
    command = *PROGRAM, "speech", "cluster", clips, "-o"
    assert "light" in process(*command, "c.csv", "--report", "r.html", env=offline).stderr
    assert "model light was used" in (here / "r.html").read_text()
    assert "light" not in process(*command, "l.csv", "--model", "light", env=offline).stderr
    assert read_csv("c.csv") == read_csv("l.csv")
    refused = process(*command, "g.csv", "--model", "general", env=offline, status=1)
    assert "cannot load the encoder" in refused.stderr and not (here / "g.csv").exists()


def test_what_is_not_speech_gets_no_emotion(clips, real_data):
    rng = np.random.default_rng(0)
    write_audio(clips / "dead.wav", rng.integers(-1, 2, 48000).astype("i2"))
    write_audio(clips / "hiss.wav", rng.normal(0, 0.1, 48000))
    shutil.copy(min((real_data / "deam/MEMD_audio").glob("*.mp3")), clips / "song.mp3")
    pmer("speech", "predict", clips, "--model", "light", "-o", "e.csv", status=3)
    rows = read_csv("e.csv")
    assert all(row["emotion"] for row in rows[:18])
    assert [(row["emotion"], row["error"][:9]) for row in rows[18:]] == [("", "no speech")] * 3


def test_groups_that_follow_the_speakers_are_pointed_out(here, speech_model):
    for number in range(18):
        write_audio(f"by/{number % 3}/{number}.wav", voice(7 * number, EMOTIONS[number % 3]))
        write_audio(f"mixed/{number // 6}/{number}.wav", voice(7 * number, EMOTIONS[number % 3]))
    options = "--speaker-folders", "--model", speech_model, "-k", 3, "-o", "-"
    assert "follow voices" in pmer("speech", "cluster", "by", *options).stderr
    assert "follow voices" not in pmer("speech", "cluster", "mixed", *options).stderr


def test_vectors_and_points_are_written_with_their_ids(clips, speech_model):
    pmer("speech", "embed", clips, "--model", "light", "-o", "v.npz")
    pmer("speech", "embed", clips, "--model", speech_model, "--space", "-o", "p.csv")
    with np.load("v.npz") as stored:
        assert stored["vectors"].shape == (18, 768 + 825) and stored["ids"][1] == "01"
    points = np.array([[*row.values()][1:] for row in read_csv("p.csv")], float)
    assert points.shape == (18, 5) and np.all(points[1::3].argmax(1) == 0)  # angry


def test_emotions_can_be_renamed_for_training(here):
    train = "speech", "train", vector_table("t.csv"), "-o", "m.h5", "--map-emotion"
    pmer(*train, "class0=class1")
    assert "labels: class1, class2" in pmer("info", "m.h5").stdout
    assert "OLD=NEW" in pmer(*train, "class0", status=2).stderr


def test_the_encoder_config_end_to_end(speech_corpus, clips, cluster):
    tiny = "--set", "speech_features.encoder=openai/whisper-tiny"
    pmer(
        "speech",
        "train",
        speech_corpus / "manifest.csv",
        "-o",
        "m.h5",
        "--config",
        "encoder",
        *tiny,
    )
    labels = np.array([int(row["cluster"]) for row in cluster(clips, "--model", "m.h5", "-k", 3)])
    assert accuracy(np.tile(EMOTIONS, 6), labels) > 0.85


def test_help_loads_no_heavy_library():
    loaded = process(
        sys.executable, "-c", "import sys, pmer.cli; print(*sys.modules)"
    ).stdout.split()
    assert not {"numpy", "scipy", "h5py"} & set(loaded)
