"""The everyday commands and pages, on small and large inputs."""

import json
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import soundfile

from pmer.data.recordings import Recordings
from pmer.data.sources import read_recordings
from pmer.experiments.corpora import synthetic
from pmer.io.audio import Sound
from pmer.io.tables import write_table
from pmer.pages.labelling import LabelFile, LabellingSession
from pmer.pages.learning import LearningSession
from pmer.pages.session import Session
from pmer.pages.store import RatingFile
from pmer.parallel import Workers
from pmer.speech.collection import Collection
from pmer.speech.features import RATE
from scripts.benchmark import corpora
from scripts.benchmark.processes import PMER, Run, run, run_cold, scratch
from scripts.benchmark.timing import line, timed

_ANSWERS = 40  # that a page has had before it is timed
_PAGE_SONGS = 2000


def speech_commands() -> Iterator[str]:
    with scratch() as folder:
        clips, row = corpora.english(), partial(_row, folder)
        table, labels = (
            corpora.manifest(folder / "all.csv", clips, labelled=False),
            folder / "l.csv",
        )
        named = [(f"0-{name}", word) for name, word in zip(clips.ids, clips.emotions, strict=True)]
        write_table(labels, ["id", "emotion"], named[::59])
        size, page = f"{len(clips):,} clips", folder / "page.html"
        for model in ("light", "general"):
            given = "--model", model
            yield row(f"{model}, {size}", "speech predict", table, *given, first=run_cold)
            yield row(f"{model}, {size}", "speech cluster", table, *given)
            yield row(f"{model}, one clip", "speech predict", clips.paths[0], *given, first=run)
        yield row(size, "speech predict --report", page, table)
        yield row(size, "speech cluster --report", page, table)
        yield row(size, "speech suggest", table)
        yield row(f"{len(named[::59])} labels, {size}", "speech adapt", labels, table)
        yield _labelling(folder, table, clips)
        hour = np.concatenate(corpora.decoded(clips.paths, RATE))[: 3600 * RATE]
        soundfile.write(folder / "hour.wav", hour, RATE)
        yield row("a recording of an hour", "speech predict", folder / "hour.wav", first=run)
        labelled = corpora.manifest(folder / "labelled.csv", clips)
        for config in ("default", "paper"):
            yield row(f"{config}, {size}", "speech train", labelled, "--config", config, first=run)


def music_commands() -> Iterator[str]:
    with scratch() as folder:
        songs, row = corpora.film_music(), partial(_row, folder)
        table, size = corpora.manifest(folder / "songs.csv", songs), f"{len(songs)} MP3s"
        few = corpora.ratings(folder / "few.csv", songs.take(np.arange(16)))
        study = corpora.ratings(folder / "study.csv", songs, 20)
        yield row(size, "music predict", table, first=run_cold)
        yield row("one MP3", "music predict", songs.paths[0], first=run)
        yield row(size, "music predict --report", folder / "page.html", table)
        yield row(size, "music suggest", table)
        yield row(size, "music playlist", table, "--mood", "calm")
        yield row("16 ratings", "music adapt", few, table)
        yield row(size, "music train", corpora.ratings(folder / "all.csv", songs), table)
        yield row(f"20 listeners, {size}", "music analyse", study, table)
        yield _rating(folder)


def _row(
    folder: Path, note: str, job: str, *arguments: object, first: Callable[..., Run] | None = None
) -> str:
    """`first` runs it on audio that is not in the cache; after that it is."""
    command = PMER, *job.split(), *arguments, "-o", folder / "out", "--force"
    return line(f"`{job}`, {note}", str(first(*command)) if first else "", str(run(*command)))


def _labelling(folder: Path, table: Path, clips: Recordings) -> str:
    heard = Collection.of(read_recordings(table), "general", Workers())
    session = LabellingSession(heard, LabelFile(folder / "mine.csv", heard), {})
    rows = iter(np.random.default_rng(0).permutation(heard.rows).tolist())

    def answer() -> None:
        session.label(row := next(rows), clips.emotions[row])

    return _page(f"`speech label`: the next of {len(clips):,} clips", session, answer)


def _rating(folder: Path) -> str:
    rng = np.random.default_rng(0)
    moods = rng.uniform(-1, 1, (_PAGE_SONGS, 2))
    sounds = [Sound(synthetic.song(v, a, rng, 1), synthetic.RATE) for v, a in moods]
    songs = Recordings.of(map(str, range(len(sounds))), paths=sounds)
    store = RatingFile(folder / "mine.csv", None, False)
    session = LearningSession(songs, store, None, None, Workers())

    def answer() -> None:
        session.rate(int(rng.integers(len(songs))), *rng.uniform(-1, 1, 2))

    return _page(f"`music rate`: the next of {len(songs):,} songs", session, answer)


def _page(job: str, session: Session[Any], answer: Callable[[], None]) -> str:
    for _ in range(_ANSWERS):
        answer()

    def step() -> None:
        answer()
        json.dumps(session.state())

    return line(job, "", f"{timed(step).seconds:.2g} s")
