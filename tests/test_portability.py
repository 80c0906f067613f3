"""The everyday commands as on Windows, as far as Linux can show it, and with few threads."""

import os
import sys

from tests.support import process, read_csv, write

_WITHOUT_POSIX = """
import multiprocessing, os, sys
import subprocess  # it picks its own system's calls on import
multiprocessing.set_start_method("spawn")
sys.modules["fcntl"] = None
for name in ("fork", "pread", "preadv", "pwrite", "sched_getaffinity", "killpg", "fchmod"):
    delattr(os, name)
from pmer.cli import main
main()
"""


def test_everyday_commands_run_with_spawned_workers_and_no_posix_calls(speech_corpus, songs):
    def run(*arguments):
        process(sys.executable, write("run.py", _WITHOUT_POSIX), *arguments, "--nj", 2)

    run("speech", "train", speech_corpus / "manifest.csv", "-o", "m.h5", "--config", "paper")
    run("speech", "cluster", speech_corpus / "manifest.csv", "--model", "m.h5", "-o", "c.csv")
    write("r.csv", "song,valence,arousal\ns01,1,9\n")
    run("music", "predict", songs, "--ratings", "r.csv", "--scale", 1, 9, "-o", "p.csv")
    assert (len(read_csv("c.csv")), len(read_csv("p.csv"))) == (90, 12)


def test_nj_also_limits_the_main_process(here):
    code = (
        "from pmer.cli import main; from threadpoolctl import threadpool_info\n"
        "main(['validate', 'v.csv', '--nj', '1'], standalone_mode=False)\n"
        "print({pool['num_threads'] for pool in threadpool_info()})"
    )
    write("v.csv", "id,x\na,1\n")
    unset = {name: value for name, value in os.environ.items() if "NUM_THREADS" not in name}
    assert process(sys.executable, "-c", code, env=unset).stdout == "{1}\n"
