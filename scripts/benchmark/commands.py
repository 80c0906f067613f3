"""Whole commands against the scripts that they replace, and against 0.1.0's encoder."""

import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from pmer.arrays import Array
from pmer.data.recordings import Recordings
from scripts.benchmark import corpora
from scripts.benchmark.processes import PMER, Run, named_by, run, run_cold, scratch
from scripts.benchmark.timing import compared, line

_PEER = sys.executable, "-m", "scripts.benchmark.peer_scripts"


def against_scripts() -> Iterator[str]:
    """pmer starts with an empty cache every time; librosa has its compiled code at hand."""

    def row(
        job: str, ours: Sequence[object], peer: str, theirs: Sequence[object], repeats: int
    ) -> str:
        own = min(run_cold(PMER, *ours) for _ in range(repeats))
        other = min(run(*theirs) for _ in range(repeats))
        return compared(job, own.seconds, peer, other.seconds)

    with scratch() as folder:
        bare = sys.executable, "-c", "import click, numpy"
        yield row("`pmer --help`", ["--help"], "importing click and numpy", bare, 10)
        songs, predict = corpora.film_music().paths, ("music", "predict", "-o", folder / "p.csv")
        for job, files, peer, script in (
            ("one MP3", songs[:1], "librosa's first MFCC", "mfcc"),
            ("360 MP3s", songs, "librosa: the features", "music"),
        ):
            theirs = *_PEER, script, *files
            yield row(f"`music predict`, {job}", (*predict, *files), peer, theirs, 2)
        clips = corpora.english()
        table = corpora.manifest(folder / "ravdess.csv", clips)
        yield row(
            "`speech train` on RAVDESS",
            ("speech", "train", table, "-o", folder / "m.h5"),
            "librosa and scikit-learn: MFCCs and a UBM",
            (*_PEER, "ubm", *clips.paths),
            2,
        )


def against_release() -> Iterator[str]:
    """`--config encoder` in this checkout and in 0.1.0's, each with models of its own."""
    released = named_by("PMER_RELEASED", "a checkout of 0.1.0")
    songs = corpora.film_music()
    songs = songs.take(np.arange(0, len(songs), 4))
    inputs = corpora.german(), corpora.english(), songs
    own, theirs = (_encoder_runs(checkout, *inputs) for checkout in (str(Path.cwd()), released))
    for job, ours in own.items():
        yield line(job, str(ours), str(theirs[job]), f"{theirs[job].seconds / ours.seconds:.1f}×")


def _encoder_runs(
    checkout: str, german: Recordings, english: Recordings, songs: Recordings
) -> dict[str, Run]:
    runs = {}
    with scratch() as folder:
        few = german.take(np.arange(0, len(german), 10))
        tables = {"few": few, "german": german, "english": english, "songs": songs}
        paths = {name: corpora.manifest(folder / f"{name}.csv", tables[name]) for name in tables}
        model, output = folder / "m.h5", folder / "out.csv"
        train = "--config", "encoder", "-o", model, "--force"
        use = "--model", model, "-o", output, "--force"

        def cold(*command: object) -> Run:
            return run_cold(PMER, *command, PYTHONPATH=checkout)

        def new(task: str, job: str, files: Array) -> Run:
            return min(run(PMER, task, job, file, *use, PYTHONPATH=checkout) for file in files)

        cold("speech", "train", paths["few"], *train)  # so that no library is read from disk
        runs[f"`speech train`, {len(german)} clips"] = cold(
            "speech", "train", paths["german"], *train
        )
        runs[f"`speech cluster`, {len(english):,} clips"] = cold(
            "speech", "cluster", paths["english"], *use
        )
        runs["`speech cluster`, one clip, empty cache"] = cold(
            "speech", "cluster", english.paths[0], *use
        )
        runs["`speech cluster`, one new clip"] = new("speech", "cluster", english.paths[1:3])
        ratings = corpora.ratings(folder / "ratings.csv", songs)
        runs[f"`music train`, {len(songs)} MP3s"] = cold(
            "music", "train", ratings, paths["songs"], *train
        )
        runs["`music predict`, one new MP3"] = new("music", "predict", songs.paths[:2])
    return runs
