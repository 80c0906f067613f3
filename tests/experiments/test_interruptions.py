"""Kills, full disks and rivals: the old output survives, and a rerun gives the same result."""

import os
import resource
import signal
import subprocess
import sys
import time

import pytest

from pmer.data.extraction import Extractor
from pmer.io.archive import read_header
from tests.support import MUSIC_STAGES, PROGRAM, pmer, process, stage_arguments

# Runs pmer, and kills it at the nth call of a function.
KILLER = """
import os, pathlib, signal, sys
from pmer.cli import main
from pmer.io import archive, cache
owner, name = {
    "layout": (archive, "_allocate"), "sync": (os, "fsync"),
    "rename": (pathlib.Path, "replace"), "clip": (cache.Cache, "put"),
}[sys.argv.pop(1)]
left, original = [int(sys.argv.pop(1))], getattr(owner, name)
def counted(*arguments):
    left[0] -= 1
    return original(*arguments) if left[0] else os.kill(os.getpid(), signal.SIGKILL)
setattr(owner, name, counted)
main()
"""


def kill_at(point, call, *arguments):
    process(sys.executable, "-c", KILLER, point, call, *arguments, "--force", "--nj", 1, status=-9)


def names(folder):
    return sorted(path.name for path in folder.iterdir())


def every_stage(name, folder, corpus):
    if name == "prepare":
        return ["prepare", "custom_music", corpus, "--config", "small.toml", folder / "data.h5"]
    return stage_arguments(MUSIC_STAGES, name, folder)


@pytest.mark.parametrize("name", ["prepare", *MUSIC_STAGES])
def test_a_kill_while_writing(music_run, music_corpus, name):
    arguments, before = every_stage(name, music_run, music_corpus), names(music_run)
    old, expected = arguments[-1].read_bytes(), read_header(arguments[-1]).fingerprint
    for point in ("layout", "sync", "rename"):
        kill_at(point, 1, *arguments)
        assert arguments[-1].read_bytes() == old
    pmer(*arguments, "--force")
    assert read_header(arguments[-1]).fingerprint == expected and names(music_run) == before


def test_feature_extraction_resumes_where_it_was_killed(speech_run, monkeypatch):
    kill_at("clip", 61, "extract-features", "data.h5", "new.h5")
    analysed, analyse = [], Extractor.analyse
    monkeypatch.setattr(Extractor, "analyse", lambda *all: analysed.append(all) or analyse(*all))
    pmer("extract-features", "data.h5", "new.h5", "--nj", 1)
    assert len(analysed) == 90 - 60
    assert (
        read_header(speech_run / "new.h5").fingerprint
        == read_header(speech_run / "feats.h5").fingerprint
    )


@pytest.mark.parametrize("name", ["prepare", *MUSIC_STAGES])
@pytest.mark.parametrize("share", [0.05, 0.95])
def test_a_full_disk(music_run, music_corpus, name, share):
    arguments = every_stage(name, music_run, music_corpus)
    old = arguments[-1].read_bytes()
    room = int(share * len(old))
    done = process(
        *PROGRAM,
        *arguments,
        "--force",
        status=1,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)),
    )
    assert "cannot write" in done.stderr and arguments[-1].read_bytes() == old
    assert not list(music_run.glob(".*"))


def test_two_runs_on_one_output(speech_run):
    command = [*PROGRAM, "extract-features", "data.h5", "new.h5", "--nj", "1"]
    rivals = [subprocess.Popen(command), subprocess.Popen(command)]
    assert [each.wait() for each in rivals] == [0, 0]
    pmer("info", "new.h5")
    assert (
        read_header(speech_run / "new.h5").fingerprint
        == read_header(speech_run / "feats.h5").fingerprint
    )


def test_ctrl_c_stops_the_workers_and_leaves_no_litter(here, music_corpus, music_model):
    (here / "songs").mkdir()
    (here / "scratch").mkdir()
    for number in range(3000):
        (here / f"songs/{number}.wav").symlink_to(music_corpus / "audio/synthetic0000.wav")
    environment = os.environ | {
        "XDG_CACHE_HOME": str(here / "cache"),
        "TMPDIR": str(here / "scratch"),
    }
    running = subprocess.Popen(
        [*PROGRAM, "music", "predict", "songs", "--model", music_model, "-o", "p.csv", "--nj", "2"],
        env=environment, stderr=subprocess.PIPE, text=True, start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )  # fmt: skip
    while running.poll() is None and len(list(here.glob("cache/pmer/features/*"))) < 20:
        time.sleep(0.01)
    os.killpg(running.pid, signal.SIGINT)
    assert running.communicate(timeout=60)[1] == "Interrupted.\n" and running.returncode == 130
    with pytest.raises(ProcessLookupError):
        os.killpg(running.pid, 0)
    assert names(here) == ["cache", "scratch", "songs"] and names(here / "scratch") == []
