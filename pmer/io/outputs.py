"""The one rule for replacing an output: only what pmer wrote, and nobody changed since, may go.

pmer keeps the checksum of each output in its cache. Where it has none, as for a file from another
machine, the file must have the exact form of its kind.
"""

import hashlib
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

from pmer.errors import PmerError
from pmer.io import atomic
from pmer.io.cache import cache_home
from pmer.io.tables import write_csv

Pathlike = str | os.PathLike[str]
_MATCHED_BYTES = 2**24


class OutputKind(NamedTuple):
    name: str
    signature: str = r"(?!)"  # what an untouched file matches, from its start; by default none does

    def check(self, path: Pathlike, force: bool) -> Path:
        """The path, unless writing there would lose something. Call it before the work, too."""
        atomic.check_output(path := Path(path))
        atomic.check_writable(path, force)
        if not force and (objection := self._objection(path)):
            raise PmerError(f"{path} {objection}: name another file, or pass --force")
        return path

    @contextmanager
    def replacing(self, path: Pathlike, force: bool) -> Iterator[BinaryIO]:
        with atomic.replacing(path := self.check(path, force)) as file:
            yield file
            if path != atomic.STANDARD_OUTPUT and file.readable():
                self._remember(path, file)

    def write_text(self, path: Pathlike, text: str, force: bool) -> None:
        with self.replacing(path, force) as file:
            file.write(text.encode("utf-8", "surrogateescape"))

    def write_table(
        self, path: Pathlike, columns: Sequence[str], rows: Iterable[Iterable[Any]], force: bool
    ) -> None:
        with self.replacing(path, force) as file:
            write_csv(file, columns, rows)

    def remove(self, path: Path) -> None:
        """Delete what an earlier run left, unless it is the user's by now."""
        with suppress(PmerError):
            self.check(path, False).unlink(missing_ok=True)

    def _objection(self, path: Path) -> str:
        if path == atomic.STANDARD_OUTPUT or not path.is_file() or not path.stat().st_size:
            return ""
        with path.open("rb") as file:
            start = file.read(_MATCHED_BYTES).decode(errors="replace")
            try:
                written = self._record(path).read_text().split()
            except OSError:
                known = re.match(self.signature, start, re.DOTALL)
                return "" if known else f"exists and is not {self.name} as pmer writes it"
            return "" if _checksum(file) in written else "was changed after pmer wrote it"

    def _remember(self, path: Path, file: BinaryIO) -> None:
        checksum, record = _checksum(file), self._record(path)
        with suppress(OSError):
            record.parent.mkdir(0o700, parents=True, exist_ok=True)
            with record.open("a") as checksums:  # of two runs at once, either may end last
                checksums.write(f"{checksum}\n")

    def _record(self, path: Path) -> Path:
        key = os.fsencode(f"{self.name} {os.path.realpath(path)}")
        return cache_home() / "outputs" / hashlib.sha256(key).hexdigest()[:32]


def table_signature(*headers: Sequence[str]) -> str:
    """For a table with one of these sets of columns, and no more."""
    return "|".join(re.escape(",".join(columns)) + r"\n" for columns in headers)


def _checksum(file: Any) -> str:
    file.seek(0)
    return hashlib.file_digest(file, "sha256").hexdigest()[:32]


SCORED_ITEMS = OutputKind("a table of `pmer score`", r"split,(system|song|role),|listener,method,")
RESULTS = OutputKind("a results file", r'\{\s*"kind": "pmer results"')
SUMMARY = OutputKind("a summary of results", r"<!-- Written by `pmer report`")
PAGE = OutputKind("a report", r'<!doctype html>.{0,200}<meta name="generator" content="pmer')
PLAYLIST = OutputKind("a playlist of pmer's", r"#EXTM3U\s+#PLAYLIST:pmer")
