"""Timing, and the rows of the table."""

import os
import shutil
import subprocess
import time
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from pmer.arrays import Array

_SPEND = 3  # seconds on repeats of one measurement


class Timed(NamedTuple):
    seconds: float
    result: Any


def timed(work: Callable[[], Any]) -> Timed:
    """The best of up to 20 runs. Anything that takes under 20 s runs at least twice."""
    times: list[float] = []
    while not times or (len(times) < 20 and sum(times) < (20 if len(times) == 1 else _SPEND)):
        result = None  # let the last one's memory go
        start = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - start)
    return Timed(min(times), result)


def versus(
    job: str, ours: Timed, peer: str, work: Callable[[], Any], agreement: Callable[[Any, Any], str]
) -> str:
    try:
        theirs = timed(work)
    except ImportError:
        return line(job, f"{ours.seconds:.3g} s", peer, "missing", "", "")
    agreed = agreement(ours.result, theirs.result)
    return compared(job, ours.seconds, peer, theirs.seconds, agreed)


def compared(job: str, ours: float, peer: str, theirs: float, agreed: str = "") -> str:
    return line(job, f"{ours:.3g} s", peer, f"{theirs:.3g} s", f"{theirs / ours:.1f}×", agreed)


def line(*cells: str) -> str:
    return f"| {' | '.join(cells)} |"


def correlation(ours: Array, theirs: Array) -> str:
    count = min(len(ours), len(theirs))
    each = [np.corrcoef(a, b)[0, 1] for a, b in zip(ours[:count].T, theirs[:count].T, strict=True)]
    return f"median r {np.median(each):.3f}"


def difference(ours: Any, theirs: Any) -> str:
    return f"differ by {np.abs(np.subtract(ours, theirs)).max():.1g}"


def kaldi(program: str, *arguments: object) -> str:
    """Run one of Kaldi's programs, from $KALDI_BIN or PATH, on one thread. Returns its log."""
    if not (path := shutil.which(program, path=os.environ.get("KALDI_BIN"))):
        raise ImportError(program)
    one_thread = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1")
    command = [path, *map(str, arguments)]
    return subprocess.run(
        command, env=os.environ | one_thread, check=True, capture_output=True, text=True
    ).stderr
