"""Large and oversized input, under a memory cap."""

import os
import resource
import sys

import kaldiio
import numpy as np
import pytest
import soundfile

from pmer.experiments.corpora.synthetic import song
from tests.support import PROGRAM, pmer, process, read_csv, voice, write, write_audio

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the cap works on Linux alone")


def capped(*arguments, status=0, megabytes=400):
    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (megabytes * 2**20,) * 2)

    environment = os.environ | {"PMER_CACHE_MB": "0", "MALLOC_ARENA_MAX": "1"}
    return process(
        *PROGRAM, *arguments, "--nj", 1, status=status, preexec_fn=cap, env=environment
    ).stderr


@pytest.mark.parametrize("task", ["speech", "music"])
def test_two_hours_go_through_in_less_memory_than_their_samples_take(here, task):
    ten_seconds = (
        song(0, 0, np.random.default_rng(0), 10)
        if task == "music"
        else np.pad(voice(seconds=9), 8000)
    )
    with soundfile.SoundFile("long.wav", "w", 16000, 1, "PCM_U8") as file:
        for _ in range(720):
            file.write(ten_seconds)
    capped(task, "cluster" if task == "speech" else "predict", "long.wav", "-o", "out.csv")
    rows = read_csv("out.csv")
    assert float(rows[-1]["end"]) > 7190 if task == "speech" else rows[0]["valence"]
    (here / "long.wav").unlink()


def test_many_vectors_need_no_matrix_of_pairs(here):
    rng, means = np.random.default_rng(0), 6 * np.eye(20)[:4]
    for name, count in (("train", 200), ("many", 20_000)):
        vectors = means[np.arange(count) % 4] + rng.normal(size=(count, 20))
        kaldiio.save_ark(f"{name}.ark", {f"{n:05}": row for n, row in enumerate(vectors)})
    write("utt2emo", "".join(f"{n:05} class{n % 4}\n" for n in range(200)))
    pmer("speech", "train", "train.ark", "-o", "m.h5")
    capped("speech", "cluster", "many.ark", "--model", "m.h5", "-k", 4, "-o", "c.csv")
    labels = np.array([row["cluster"] for row in read_csv("c.csv")]).reshape(-1, 4)
    assert len(set(labels[0])) == 4 and (labels == labels[0]).mean() > 0.99


def test_input_beyond_the_limits_is_refused(here):
    with (here / "line.csv").open("w") as file:
        file.write("id,x\n" + "1" * 5_000_000)
        file.truncate(2**31)
    write("tall.csv", "id,x\n" + "a,1\n" * 5_000_001)
    write("wide.csv", "id," + ",".join(f"x{n}" for n in range(100_001)))
    (here / "huge.ark").write_bytes(b"a \0BFM \4\xff\xff\xff\x7f\4\xff\xff\0\0")
    content = bytearray(write_audio("days.wav", voice(), 1000).read_bytes())
    content[4:8] = content[40:44] = b"\xff" * 4
    with (here / "days.wav").open("wb") as file:
        file.write(content)
        file.truncate(2**28)
    for name, cause in (
        ("line.csv", "4 MiB"),
        ("tall.csv", "5,000,000 rows"),
        ("wide.csv", "100,000 columns"),
        ("huge.ark", "not a whole"),
        ("days.wav", "24 hours"),
    ):
        assert cause in capped("speech", "cluster", name, "-o", "c.csv", status=1)
