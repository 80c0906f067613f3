"""Replacing a file whole or not at all."""

import errno
import glob
import os
import secrets
import socket
import stat
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from pmer.errors import PmerError, WriteError

STANDARD_OUTPUT = Path("-")
_STALE_SECONDS = 10  # an edit takes milliseconds, so a lock this old is a killed run's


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
    check_output(path)
    target = path.resolve()
    prefix = f".{target.name[:100]}.{socket.gethostname()}."
    draft = target.with_name(f"{prefix}{os.getpid()}.{secrets.token_hex(4)}.tmp")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        _remove_orphans(target.parent, prefix)
        with draft.open("w+b") as file:
            if target.exists():
                draft.chmod(stat.S_IMODE(target.stat().st_mode) | stat.S_IWUSR)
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
    """Keep other runs out while `path` is read, changed and replaced.

    Making a folder is atomic on every system, even where there are no locks.
    """
    lock = path.resolve().with_name(f".{path.resolve().name[:100]}.lock")
    holder, since = None, 0.0
    while True:
        try:
            lock.mkdir()
            break
        except FileExistsError:
            time.sleep(0.01)
        except OSError:  # writing the file will name the cause
            break
        with suppress(FileNotFoundError):
            if holder != (holder := lock.lstat().st_mtime_ns):
                since = time.monotonic()
            elif time.monotonic() - since > _STALE_SECONDS:
                os.utime(lock)  # so that others who wait give this run its time
                break
    try:
        yield
    finally:
        with suppress(OSError):
            lock.rmdir()


def write_text(path: Path, text: str) -> None:
    with replacing(path) as file:
        file.write(text.encode("utf-8", "surrogateescape"))


def check_output(path: Path, inputs: Iterable[Path | str] = ()) -> None:
    """Refuse, before any work is done, an output that is a folder or one of the inputs."""
    try:
        path.stat()
    except OSError as error:
        if error.errno in (errno.ELOOP, errno.ENAMETOOLONG):
            raise WriteError(f"cannot write {path}: {error.strerror}") from None
        return
    if path.is_dir():
        raise PmerError(f"the output {path} is a folder: name a file")
    if path.is_file() and any(os.path.exists(each) and path.samefile(each) for each in inputs):  # noqa: PTH110
        raise PmerError(f"the output {path} is also an input: name another file")


def check_writable(path: Path, force: bool) -> None:
    """Renaming over a read-only file would succeed, but its owner meant it to stay."""
    if not force and path.is_file() and not path.stat().st_mode & stat.S_IWUSR:
        raise PmerError(f"{path} is read-only: name another file, or pass --force")


def _remove_orphans(folder: Path, prefix: str) -> None:
    """Delete the drafts that killed processes of this machine left."""
    for draft in folder.glob(f"{glob.escape(prefix)}*.tmp"):
        with suppress(ValueError, OSError):
            if not _is_running(int(draft.name.split(".")[-3])):
                draft.unlink()


def _is_running(process: int) -> bool:
    if sys.platform == "win32":  # where signal 0 is Ctrl-C, and an open file cannot be deleted
        return False
    with suppress(ProcessLookupError):
        os.kill(process, 0)
        return True
    return False
