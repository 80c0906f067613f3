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
    assert list(rows[0])[:3] == ["id", "cluster", "confidence"] and list(rows[0])[-1] == "error"
    labels = np.array([int(row["cluster"]) for row in rows])
    assert accuracy(np.tile(EMOTIONS, 6), labels) > 0.85
    assert all(0 <= float(row["confidence"]) <= 1 for row in rows)
    assert sorted(row["cluster"] for row in rows if row["typical"] == "1") == ["0", "1", "2"]
    assert rows[1]["emotion_hint"] == "angry"


def test_the_starter_model_needs_no_options(clips):
    process(*PROGRAM, "speech", "cluster", clips, "-o", "c.csv")
    assert len({row["cluster"] for row in read_csv("c.csv")}) > 1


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
    assert "&lt;img src=x&gt;" in page and "<img src=x>" not in page
    assert page.count('<audio controls src="data:audio/mpeg') == 2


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


def test_without_the_extra_the_encoder_gives_the_install_command(speech_corpus, here):
    blocked = "import sys; sys.modules['torch'] = None; from pmer.cli import main; main()"
    train = "speech", "train", speech_corpus / "manifest.csv", "-o", "m.h5", "--config", "encoder"
    assert '".[encoder]"' in process(sys.executable, "-c", blocked, *train, status=1).stderr


def test_the_encoder_config_end_to_end(speech_corpus, clips, cluster):
    pytest.importorskip("transformers", reason="needs the encoder extra")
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
