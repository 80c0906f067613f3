"""A float32 matrix that stays on disk, so that memory does not grow with the corpus."""

import os
import tempfile
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import IO, Any

import numpy as np

from pmer.arrays import Array
from pmer.errors import PmerError, WriteError

_BLOCK_BYTES = 8 * 2**20
_spool_folder: ContextVar[Path | None] = ContextVar("spool_folder", default=None)


class OpenFile:
    """A file that is held open, so that it can be read even after another run replaces it."""

    def __init__(self, file: IO[bytes], path: Path | None = None) -> None:
        self.file, self.path, self.seeking = file, path, threading.Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        if self.path is None:
            raise TypeError("a nameless file cannot be sent to another process")
        return _FileElsewhere, (self.path, _version(self.file))

    def read_into(self, view: memoryview, position: int) -> int:
        if hasattr(os, "preadv"):  # forked workers share the file's position, so it is not used
            return os.preadv(self.file.fileno(), [view], position)
        with self.seeking:
            self.file.seek(position)
            return self.file.readinto(view)  # type: ignore[attr-defined]

    def __del__(self) -> None:
        if "file" in vars(self):
            self.file.close()


class _FileElsewhere(OpenFile):
    """What a worker on another machine gets: it opens the file again when it first reads."""

    def __init__(self, path: Path, version: tuple[int, int]) -> None:
        self.path, self._version, self.seeking = path, version, threading.Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        return _FileElsewhere, (self.path, self._version)

    @cached_property
    def file(self) -> IO[bytes]:  # type: ignore[override]
        assert self.path
        if _version(file := self.path.open("rb")) != self._version:
            file.close()
            raise PmerError(f"{self.path} was replaced while this stage was reading it")
        return file


def _version(file: IO[bytes]) -> tuple[int, int]:
    state = os.fstat(file.fileno())
    return state.st_size, state.st_mtime_ns


@dataclass(frozen=True, eq=False)
class Rows:
    """Slicing reads rows; `take` selects them without reading."""

    source: OpenFile
    start: int  # in bytes
    count: int
    width: int
    index: Array | None = None

    @property
    def shape(self) -> tuple[int, int]:
        return self.count, self.width

    def __len__(self) -> int:
        return self.count

    def take(self, rows: Array) -> Rows:
        index = np.asarray(rows if self.index is None else self.index[rows], np.int64)
        return replace(self, count=len(index), index=index)

    def __getitem__(self, rows: slice) -> Array:
        first, last, _ = rows.indices(self.count)
        out = np.empty((max(last - first, 0), self.width), "<f4")
        if not out.size:
            return out
        if self.index is None:
            self._read(out, first)
            return out
        wanted = self.index[first:last]
        edges = [0, *(np.flatnonzero(np.diff(wanted) != 1) + 1).tolist(), len(wanted)]
        for begin, end in pairwise(edges):
            self._read(out[begin:end], int(wanted[begin]))
        return out

    def __array__(self, dtype: Any = None, copy: Any = None) -> Array:
        return np.asarray(self[:], dtype)

    def blocks(self) -> Iterator[Array]:
        step = max(1, _BLOCK_BYTES // (4 * max(self.width, 1)))
        return (self[start : start + step] for start in range(0, self.count, step))

    def _read(self, out: Array, row: int) -> None:
        view, position = out.data.cast("B"), self.start + 4 * self.width * row
        while view:
            done = self.source.read_into(view, position)
            if not done:
                raise PmerError(f"{self.source.path} was cut short while it was being read")
            view, position = view[done:], position + done


class Spool:
    """Collects rows in a nameless file, of which a killed run leaves nothing."""

    def __init__(self) -> None:
        self.source = OpenFile(tempfile.TemporaryFile(dir=_spool_folder.get(), buffering=0))  # noqa: SIM115
        self.count = self.width = 0

    def append(self, rows: Array) -> None:
        if not rows.size:
            return
        self.width = rows.shape[-1]
        self.count += rows.size // self.width
        view = np.ascontiguousarray(rows, "<f4").data.cast("B")
        try:
            with self.source.seeking:
                self.source.file.seek(0, os.SEEK_END)
                while view:
                    view = view[self.source.file.write(view) :]
        except OSError as error:
            place = _spool_folder.get() or f"{tempfile.gettempdir()} (TMPDIR names the folder)"
            raise WriteError(f"cannot write scratch data to {place}: {error.strerror}") from None

    def rows(self, first: int = 0) -> Rows:
        return Rows(self.source, 4 * self.width * first, self.count - first, self.width)


def spooled(blocks: Iterable[Array]) -> Rows:
    spool = Spool()
    for block in blocks:
        spool.append(block)
    return spool.rows()


@contextmanager
def spooling_in(folder: Path) -> Iterator[None]:
    """Keep scratch rows beside an output, where there is room for them."""
    folder.mkdir(parents=True, exist_ok=True)
    token = _spool_folder.set(folder)
    try:
        yield
    finally:
        _spool_folder.reset(token)
