"""Kaldi's text tables, and its ark and scp files of matrices and vectors."""

import re
import struct
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack
from io import BufferedReader
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pmer.arrays import Array
from pmer.errors import PmerError, Problems
from pmer.io.outputs import OutputKind
from pmer.io.paths import as_on_disk, split_offset
from pmer.io.tables import check_row_count, clean, text_lines
from pmer.limits import MAX_LINE_BYTES

OUTPUT = OutputKind("a Kaldi file")
_BINARY_TYPES = (b"FM ", b"FV ", b"DM ", b"DV ", b"CM ", b"CM2", b"CM3")
_LONGEST_KEY = 4096


class Entry(NamedTuple):
    value: str
    where: str


def read_text_table(path: Path, problems: Problems) -> dict[str, Entry]:
    """Lines of `id value`, in any order."""
    entries: dict[str, Entry] = {}
    with problems.collect():
        check_row_count(path)
        for number, line in enumerate(text_lines(path), 1):
            parts, where = [clean(part) for part in line.split(None, 1)], f"{path} line {number}"
            if len(parts) == 1 and parts[0]:
                problems.add(f"{where}: {parts[0][:80]} has no value")
            elif len(parts) == 2 and parts[0] in entries:
                problems.add(f"{where}: the id {parts[0]} is also on {entries[parts[0]].where}")
            elif len(parts) == 2:
                entries[parts[0]] = Entry(parts[1], where)
    return entries


def write_text_table(path: Path, entries: Mapping[str, str], force: bool) -> None:
    """In byte order, as Kaldi's programs need."""
    OUTPUT.write_text(path, "".join(f"{key} {entries[key]}\n" for key in sorted(entries)), force)


def read_arrays(path: Path) -> Iterator[tuple[str, Array]]:
    """The entries of an ark or scp file. Commands, pickles and audio in them are refused."""
    try:
        yield from _read_scp(path) if path.suffix.lower() == ".scp" else _read_ark(path)
    except OSError as error:
        raise PmerError(f"cannot read {error.filename or path}: {error.strerror}") from None


def write_arrays(ark: Path, scp: Path, entries: Iterable[tuple[str, Array]], force: bool) -> None:
    from kaldiio.matio import write_array

    places = {}
    with OUTPUT.replacing(ark, force) as file:
        for key, array in entries:
            file.write(f"{key} ".encode(errors="surrogateescape"))
            places[key] = f"{ark.absolute()}:{file.tell()}"
            write_array(file, array)
    write_text_table(scp, places, force)


def _read_ark(path: Path) -> Iterator[tuple[str, Array]]:
    with path.open("rb") as file:
        while True:
            start, head = file.tell(), file.read(_LONGEST_KEY)
            if not head.strip():
                return
            if not (key := re.match(rb"\s*([^\s\0]+)[ \t]", head)):
                raise PmerError(f"{path} is not a Kaldi archive: no id stands at byte {start}")
            file.seek(start + key.end())
            name = clean(key[1].decode(errors="replace"))
            yield name, _read_array(file, f"{path}, id {name}")


def _read_scp(path: Path) -> Iterator[tuple[str, Array]]:
    problems = Problems()
    entries = read_text_table(path, problems)
    problems.raise_any()
    with ExitStack() as stack:
        opened, file = None, None
        for key, (value, where) in entries.items():
            if value.endswith(("|", "]")):
                raise PmerError(f"{where}: commands and ranges are not read; use copy-feats first")
            name, offset = split_offset(value)
            if name != opened or file is None:
                stack.close()
                if not (ark := Path(as_on_disk(name, [Path(), path.parent]))).is_file():
                    raise PmerError(f"{where}: there is no file {name}")
                opened, file = name, stack.enter_context(ark.open("rb"))
            file.seek(offset or 0)
            yield key, _read_array(file, where)


def _read_array(file: BufferedReader, where: str) -> Array:
    # kaldiio's general reader would also unpickle, so only its matrix reader is called.
    from kaldiio.matio import read_matrix_or_vector

    start, head = file.tell(), file.read(5)
    file.seek(start)
    try:
        if head[:2] == b"\0B" and head[2:] in _BINARY_TYPES:
            return read_matrix_or_vector(file)
        return _read_text_array(file)
    except AssertionError, ValueError, struct.error, MemoryError, OverflowError:
        raise PmerError(f"{where}: not a whole Kaldi matrix or vector of numbers") from None


def _read_text_array(file: BufferedReader) -> Array:
    line = file.readline(MAX_LINE_BYTES).strip()
    if not line.startswith(b"["):
        raise ValueError
    lines = [line[1:]]
    while not lines[-1].endswith(b"]"):
        if not (line := file.readline(MAX_LINE_BYTES)):
            raise ValueError
        lines.append(line.strip())
    rows = np.array([cells for each in lines if (cells := each.removesuffix(b"]").split())], float)
    return rows if len(lines) > 1 else rows.ravel()
