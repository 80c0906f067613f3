"""Running whole commands as a user would: on every core, and with compiled modules."""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp
from typing import NamedTuple
from unittest.mock import patch

from huggingface_hub.constants import HF_HOME

from pmer.errors import PmerError

PMER = str(Path(sys.executable).with_name("pmer"))
_UNSET = "OPENBLAS_", "OMP_", "MKL_", "PYTHONDONTWRITEBYTECODE"
_LAUNCHER = """
import resource, subprocess, sys, time
start = time.perf_counter()
status = subprocess.call(sys.argv[1:], stdout=sys.stderr)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
sys.exit(status not in (0, 3))  # 3: pmer skipped some files
"""


class Run(NamedTuple):
    seconds: float
    megabytes: float  # the peak of the largest process

    def __str__(self) -> str:
        return f"{self.seconds:.3g} s, {self.megabytes:.0f} MB"


def run(*command: object, **variables: str) -> Run:
    """A whole process, started by a small one so that its peak memory is its own."""
    kept = {name: value for name, value in os.environ.items() if not name.startswith(_UNSET)}
    done = subprocess.run(
        [sys.executable, "-c", _LAUNCHER, *map(str, command)],
        env=kept | variables,
        capture_output=True,
        text=True,
    )
    if done.returncode:
        raise PmerError(f"{' '.join(map(str, command[:3]))} failed: {done.stderr[-1000:]}")
    seconds, peak = map(float, done.stdout.split())
    return Run(seconds, peak / 2 ** (20 if sys.platform == "darwin" else 10))


@contextmanager
def scratch() -> Iterator[Path]:
    """A folder for files, which also holds pmer's cache. Downloaded weights stay where they are."""
    with (
        TemporaryDirectory() as folder,
        patch.dict(os.environ, XDG_CACHE_HOME=folder, HF_HOME=HF_HOME),
    ):
        yield Path(folder)


def run_cold(*command: object, **variables: str) -> Run:
    """Within `scratch`: with an empty cache, which later runs then share."""
    os.environ["XDG_CACHE_HOME"] = mkdtemp(dir=os.environ["XDG_CACHE_HOME"])
    return run(*command, **variables)


def named_by(variable: str, what: str) -> str:
    if not (value := os.environ.get(variable)):
        raise PmerError(f"set {variable} to {what}")
    return value
