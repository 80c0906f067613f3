"""Small files of finished work, keyed by what they came from. Any of them may vanish."""

import hashlib
import os
import re
import struct
import zlib
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from platformdirs import user_cache_path

from pmer import __version__
from pmer.errors import PmerError
from pmer.io.paths import split_offset

DEFAULT_CAP_MB = 2048
_TRAILER = struct.Struct("<I")


def cache_home() -> Path:
    return user_cache_path("pmer")


def file_state(path: str) -> str:
    """Changes whenever the file does, even if its size and modification time are put back."""
    try:
        state = os.stat(path)  # noqa: PTH116 (called for every file of a corpus)
    except OSError, ValueError:
        archive, offset = split_offset(path)
        if archive != path:
            return f"{file_state(archive)} {offset}"
        return f"{path} missing"
    return f"{path} {state.st_size} {state.st_mtime_ns} {state.st_ctime_ns}"


@dataclass(frozen=True)
class Cache:
    """A cache that cannot be read or written is an empty one, never an error."""

    folder: Path
    cap_bytes: float = float("inf")

    @classmethod
    def of_user(cls) -> Cache:
        cap = os.environ.get("PMER_CACHE_MB", str(DEFAULT_CAP_MB))
        if not cap.isdecimal():
            raise PmerError(f"PMER_CACHE_MB must be a whole number, not {cap!r}")
        return cls(cache_home() / "features", int(cap) * 2**20)

    def has(self, key: str) -> bool:
        return os.access(self._path(key), os.R_OK)

    def get(self, key: str) -> bytes | None:
        path = self._path(key)
        try:
            stored = path.read_bytes()
        except OSError:
            return None
        with suppress(OSError):
            os.utime(path)  # mark it as used
        value = stored[: -_TRAILER.size]
        # The checksum also exposes an entry that is half written, so none needs a rename.
        return value if stored[len(value) :] == _TRAILER.pack(zlib.crc32(value)) else None

    def put(self, key: str, value: bytes) -> None:
        if len(value) < self.cap_bytes:
            with suppress(OSError):
                self.folder.mkdir(0o700, parents=True, exist_ok=True)
                self._path(key).write_bytes(value + _TRAILER.pack(zlib.crc32(value)))

    def trim(self) -> None:
        """Delete the entries used longest ago until the rest fit under the cap."""
        if self.cap_bytes == float("inf"):
            return
        with suppress(OSError):
            states = [(entry.stat(), entry.path) for entry in self._entries()]
            excess = sum(state.st_size for state, _ in states) - self.cap_bytes
            for state, path in sorted(states, key=lambda each: each[0].st_mtime_ns):
                if excess <= 0:
                    break
                Path(path).unlink(missing_ok=True)
                excess -= state.st_size

    def clear(self) -> None:
        """The folder goes too, unless it holds something else."""
        with suppress(OSError):
            for entry in self._entries():
                Path(entry.path).unlink(missing_ok=True)
            self.folder.rmdir()

    def _entries(self) -> list[os.DirEntry[str]]:
        with os.scandir(self.folder) as entries:
            return [entry for entry in entries if re.fullmatch("[0-9a-f]{40}", entry.name)]

    def _path(self, key: str) -> Path:
        name = hashlib.sha256(f"{__version__} {key}".encode(errors="surrogateescape"))
        return self.folder / name.hexdigest()[:40]
