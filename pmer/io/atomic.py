"""Replacing a file whole or not at all."""

import fcntl
import glob
import os
import secrets
import socket
import stat
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from pmer.errors import PmerError, WriteError

STANDARD_OUTPUT = Path("-")


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A file that takes `path`'s place once the block ends well. It needs no locks."""
    if path == STANDARD_OUTPUT:
        yield sys.stdout.buffer
        return
    if path.exists() and not path.is_file():  # /dev/stdout or a pipe
        with path.open("wb") as device:
            yield device
        return
    target = path.resolve()
    prefix = f".{target.name[:100]}.{socket.gethostname()}."
    draft = target.with_name(f"{prefix}{os.getpid()}.{secrets.token_hex(4)}.tmp")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        _remove_orphans(target.parent, prefix)
        with draft.open("w+b") as file:
            if target.exists():
                draft.chmod(stat.S_IMODE(target.stat().st_mode))
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    except OSError as error:
        raise WriteError(f"cannot write {path}: {error.strerror or error}") from None
    finally:
        with suppress(OSError):
            draft.unlink()


@contextmanager
def editing(path: Path) -> Iterator[None]:
    """Keep other runs out while `path` is read, changed and replaced, where locks exist."""
    folder = None
    with suppress(OSError):
        folder = os.open(path.resolve().parent, os.O_RDONLY)
        fcntl.flock(folder, fcntl.LOCK_EX)
    try:
        yield
    finally:
        if folder is not None:
            os.close(folder)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as file:
        file.write(text.encode("utf-8", "surrogateescape"))


def check_output(path: Path, inputs: Iterable[Path | str] = ()) -> None:
    """Refuse, before any work is done, an output that is a folder or one of the inputs."""
    if path.is_dir():
        raise PmerError(f"the output {path} is a folder: name a file")
    if path.is_file() and any(Path(each).exists() and path.samefile(each) for each in inputs):
        raise PmerError(f"the output {path} is also an input: name another file")


def check_writable(path: Path, force: bool) -> None:
    """Renaming over a read-only file would succeed, but its owner meant it to stay."""
    if not force and path.is_file() and not path.stat().st_mode & stat.S_IWUSR:
        raise PmerError(f"{path} is read-only: name another file, or pass --force")


def _remove_orphans(folder: Path, prefix: str) -> None:
    """Delete the drafts that killed processes of this machine left."""
    for draft in folder.glob(f"{glob.escape(prefix)}*.tmp"):
        with suppress(ValueError, OSError):
            try:
                os.kill(int(draft.name.split(".")[-3]), 0)
            except ProcessLookupError:
                draft.unlink()
