"""Whole processes, free to use every core."""

import json
import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

import numpy as np

from pmer import music, speech
from pmer.data.recordings import Recordings
from pmer.experiments.corpora import synthetic
from pmer.io.audio import Sound
from pmer.io.tables import write_table
from pmer.pages.learning import LearningSession
from pmer.pages.store import RatingFile
from pmer.parallel import Workers
from scripts.benchmark import corpora
from scripts.benchmark.timing import PMER, compared, line, run, timed

_PEER = sys.executable, "-m", "scripts.benchmark.peer_scripts"


def manifest(path: Path, clips: Recordings, copies: int = 1) -> Path:
    """With several copies, each file has that many names, so that no cache knows it again."""
    rows = []
    for copy in range(copies):
        for row, name in enumerate(clips.ids):
            link = path.with_suffix("") / f"{copy}-{name}{Path(clips.paths[row]).suffix}"
            link.parent.mkdir(exist_ok=True)
            link.symlink_to(clips.paths[row])
            speaker = clips.speakers[row] and f"{copy}-{clips.speakers[row]}"
            rows.append((link.stem, str(link), speaker, clips.emotions[row]))
    write_table(path, ["id", "path", "speaker", "emotion"], rows)
    return path


def against_scripts() -> Iterator[str]:
    """pmer starts with an empty cache every time; librosa has its compiled code at hand."""
    with TemporaryDirectory() as scratch:

        def row(
            job: str, ours: tuple[object, ...], peer: str, theirs: tuple[object, ...], repeats: int
        ) -> str:
            own = min(
                run(PMER, *ours, cache=Path(mkdtemp(dir=scratch))).seconds for _ in range(repeats)
            )
            other = min(run(*theirs).seconds for _ in range(repeats))
            return compared(job, own, peer, other)

        yield row(
            "`pmer --help`",
            ("--help",),
            "importing click and numpy",
            (sys.executable, "-c", "import click, numpy"),
            10,
        )
        clips, folder = corpora.english(), Path(scratch)
        train = "speech", "train", manifest(folder / "ravdess.csv", clips), "-o", folder / "m.h5"
        yield row(
            "`speech train` on RAVDESS",
            train,
            "librosa and scikit-learn: MFCCs and a UBM",
            (*_PEER, "ubm", *clips.paths),
            3,
        )
        songs = corpora.film_music().paths
        predict = "music", "predict", "-o", folder / "p.csv"
        yield row(
            "`music predict`, 360 MP3s",
            (*predict, *songs),
            "librosa: the features",
            (*_PEER, "music", *songs),
            2,
        )
        yield row(
            "`music predict`, one MP3",
            (*predict, songs[0]),
            "librosa's first MFCC",
            (*_PEER, "mfcc", songs[0]),
            5,
        )


def breadth() -> Iterator[str]:
    """Every everyday command, with an empty cache and again."""
    with TemporaryDirectory() as scratch:
        folder, clips, songs = Path(scratch), corpora.english(), corpora.film_music()
        english, film = (
            manifest(folder / "english.csv", clips),
            manifest(folder / "film.csv", songs, 3),
        )
        ratings, few = folder / "ratings.csv", folder / "few.csv"
        moods = music.predict(songs)
        rows = [
            (f"0-{song}", *mean, -1, 1) for song, mean in zip(moods.songs, moods.mean, strict=True)
        ]
        for path, count in ((ratings, len(rows)), (few, 16)):
            write_table(
                path, ["song", "valence", "arousal", "scale_low", "scale_high"], rows[:count]
            )

        def row(job: str, *command: object, output: str = "out") -> str:
            cache = Path(mkdtemp(dir=scratch))
            first, later = (
                run(PMER, *command, "-o", folder / output, "--force", cache=cache) for _ in range(2)
            )
            return line(
                job, f"{first.seconds:.2f} s", f"{later.seconds:.2f} s", f"{first.megabytes:.0f} MB"
            )

        for config in ("default", "paper", "baseline", "encoder"):
            model = "--model", folder / "m.h5"
            yield row(
                f"`speech train`, {config}, 1,440 clips",
                "speech",
                "train",
                english,
                "--config",
                config,
                output="m.h5",
            )
            yield row(
                f"`speech cluster`, {config}, 1,440 clips", "speech", "cluster", english, *model
            )
            yield row(
                f"`speech cluster`, {config}, one clip", "speech", "cluster", clips.paths[0], *model
            )
            if config != "baseline":
                yield row(
                    f"`music train`, {config}, 360 MP3s",
                    "music",
                    "train",
                    ratings,
                    film,
                    "--config",
                    config,
                    output="m.h5",
                )
                yield row(
                    f"`music predict`, {config}, one MP3",
                    "music",
                    "predict",
                    songs.paths[0],
                    *model,
                )
            if config == "default":
                yield row("`music adapt`, 16 ratings", "music", "adapt", few, film)
                for command in (["predict"], ["suggest"], ["playlist", "--mood", "calm"]):
                    yield row(f"`music {command[0]}`, 1,080 MP3s", "music", *command, film)
                yield from _in_python(folder, clips, songs)


def _in_python(folder: Path, clips: Recordings, songs: Recordings) -> Iterator[str]:
    voices, moods = speech.load(), music.load()
    for job, work in (
        ("`speech.cluster` in Python, 1,440 clips", lambda: speech.cluster(clips, voices)),
        ("`music.predict` in Python, one MP3", lambda: music.predict(songs.paths[0], moods)),
    ):
        yield f"| {job} | | {timed(work).seconds:.3f} s | |"
    rng = np.random.default_rng(0)
    sounds = [
        Sound(synthetic.song(v, a, rng, 1), synthetic.RATE)
        for v, a in rng.uniform(-1, 1, (10_000, 2))
    ]
    many = Recordings.of(map(str, range(len(sounds))), paths=sounds)
    session = LearningSession(
        many, RatingFile(folder / "mine.csv", None, False), None, None, Workers()
    )

    def next_song() -> None:
        session.rate(int(rng.integers(len(sounds))), *rng.uniform(-1, 1, 2))
        json.dumps(session.state())

    for _ in range(60):
        next_song()
    yield line("rating page: the next of 10,000 songs", "", f"{timed(next_song).seconds:.3f} s", "")
