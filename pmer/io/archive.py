"""HDF5 archives of dataclasses. docs/archives.md gives the format."""

import hashlib
import json
import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, fields, is_dataclass
from functools import cache
from pathlib import Path
from typing import Any, ClassVar, Protocol, get_args, get_type_hints

import h5py
import numpy as np

from pmer import __version__
from pmer.arrays import Array, texts
from pmer.errors import PmerError, uninterrupted
from pmer.io.atomic import check_output, check_writable, replacing
from pmer.io.migration import Record, from_format_1
from pmer.io.rows import OpenFile, Rows

FORMAT_VERSION = 2
_HDF5_SIGNATURE = b"\x89HDF\r\n\x1a\n"


class Storable(Protocol):
    KIND: ClassVar[str]


class DamagedArchive(PmerError):
    """An HDF5 file that is cut short or fails a checksum."""


@dataclass(frozen=True)
class Origin:
    """How an archive was made."""

    config: str = ""
    settings: dict[str, Any] = field(default_factory=dict)  # all of them, seed included
    used: list[str] = field(default_factory=list)  # those that shaped it or its inputs
    inputs: dict[str, str] = field(default_factory=dict)  # fingerprints of all that it came from
    pmer_version: str = __version__


@dataclass(frozen=True)
class Header:
    kind: str
    format_version: int
    origin: Origin
    layout: Any  # the content's tree, with a checksum in place of each array

    @property
    def fingerprint(self) -> str:
        return _checksum(self.layout)


def save(path: Path, content: Storable, origin: Origin) -> None:
    arrays: dict[str, Array | Rows] = {}
    record = {"origin": vars(origin), "layout": _describe(content, "", arrays)}
    with replacing(path) as file:
        # HDF5 only lays the file out. It can crash on a full disk, so Python writes the bulk.
        places = []
        with (
            uninterrupted(),
            h5py.File(file, "w", libver=("v110", "v110"), meta_block_size=512) as archive,
        ):
            archive.attrs["kind"] = content.KIND
            archive.attrs["format_version"] = FORMAT_VERSION
            archive.attrs["pmer_version"] = origin.pmer_version
            archive.attrs["checksum"] = _checksum(record)
            arrays["header"] = np.array([json.dumps(record).encode()])
            for name, array in arrays.items():
                places.append(_allocate(archive, name, array))
        for place, array in zip(places, arrays.values(), strict=True):
            if math.prod(array.shape):
                file.seek(place)
                file.writelines(map(_bytes_of, _blocks(array)))


def read_header(path: Path) -> Header:
    with _opened(path) as (_, _, header):
        return header


def load[Content: Storable](path: Path, *kinds: type[Content]) -> tuple[Content, Header]:
    """The content, which must be of one of the given classes, with every checksum verified."""
    with _opened(path) as (source, archive, header):
        for kind in kinds:
            if header.kind == kind.KIND:
                tree = _read(header.layout, "", source, archive)
                if header.format_version == 1:
                    tree = from_format_1(tree, header.origin.used)
                return _build(tree, _classes(kind), path), header
    wanted = " or ".join(kind.KIND for kind in kinds)
    raise PmerError(f"{path} is an archive of kind {header.kind}, but {wanted} is needed here")


def fingerprint(value: Any) -> str:
    """A checksum of anything that an archive can hold."""
    return _checksum(_describe(value, "", {}))


def check_replaceable(path: Path, kind: str, force: bool, *, if_damaged: bool = False) -> None:
    """Refuse to replace anything but an archive of the same kind."""
    check_output(path)
    if (path.exists() and not path.is_file()) or str(path) == "-":
        raise PmerError(f"an archive must be written to a file, not to {path}")
    check_writable(path, force)
    if force or not path.exists() or not path.stat().st_size:
        return
    try:
        found = read_header(path).kind
        reason = "" if found == kind else f"{path} holds a {found} archive, not a {kind} archive"
    except DamagedArchive as error:
        reason = "" if if_damaged else str(error)
    except PmerError as error:
        reason = str(error)
    if reason:
        raise PmerError(f"{reason}; to replace it, pass --force")


@contextmanager
def _opened(path: Path) -> Iterator[tuple[OpenFile, h5py.File, Header]]:
    try:
        source = OpenFile(path.open("rb"), path.resolve())
    except OSError as error:
        raise PmerError(f"cannot read {path}: {error.strerror}") from None
    if source.file.read(8) != _HDF5_SIGNATURE:
        raise PmerError(f"{path} is not a pmer archive (it is not HDF5)")
    try:
        with h5py.File(source.file, "r") as archive:
            yield source, archive, _header(path, archive)
    except (OSError, LookupError, ValueError, TypeError, RuntimeError, OverflowError) as error:
        raise DamagedArchive(f"{path} is damaged or cut short ({error})") from None


def _header(path: Path, archive: h5py.File) -> Header:
    if "kind" not in archive.attrs or "format_version" not in archive.attrs:
        raise PmerError(f"{path} is HDF5, but not a pmer archive")
    version = int(archive.attrs["format_version"])
    if version > FORMAT_VERSION:
        raise PmerError(
            f"{path} has format version {version}, which is newer than the {FORMAT_VERSION} "
            f"that pmer {__version__} reads: upgrade pmer"
        )
    for name in archive:
        if not isinstance(archive.get(name, getlink=True), h5py.HardLink):
            raise PmerError(f"{path} holds a link, {name}, and pmer follows none")
    record = json.loads(_dataset(archive, "header")[0])
    if _checksum(record) != archive.attrs["checksum"]:
        raise ValueError("its header fails its checksum")
    origin = Origin(**record["origin"])
    return Header(str(archive.attrs["kind"]), version, origin, record["layout"])


def _dataset(archive: h5py.File, name: str) -> h5py.Dataset:
    """Only plain, contiguous data is read: no filter plug-in runs, and no other file opens."""
    dataset = archive[name] if "/" not in name else None
    if (
        not isinstance(dataset, h5py.Dataset)
        or dataset.id.get_create_plist().get_layout() != h5py.h5d.CONTIGUOUS
        or dataset.external
        or dataset.dtype.kind not in "biufS"
        or dataset.nbytes > dataset.id.get_storage_size()
    ):
        raise ValueError(f"{name} is not plain data stored inside the file")
    return dataset


def _allocate(archive: h5py.File, name: str, array: Array | Rows) -> int:
    dtype = np.dtype("<f4") if isinstance(array, Rows) else array.dtype
    if dtype.kind == "S":
        dtype = h5py.string_dtype("utf-8", dtype.itemsize)
    plan = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
    plan.set_alloc_time(h5py.h5d.ALLOC_TIME_EARLY)
    plan.set_fill_time(h5py.h5d.FILL_TIME_NEVER)
    dataset = archive.create_dataset(name, array.shape, dtype, dcpl=plan)
    return dataset.id.get_offset()


def _describe(value: Any, name: str, arrays: dict[str, Array | Rows]) -> Any:
    if isinstance(value, Rows):
        arrays[name] = value
        return {"rows": _array_checksum(value)}
    if isinstance(value, np.ndarray) and value.ndim:
        if value.dtype.kind in "OU":
            encoded = [text.encode("utf-8", "surrogateescape") for text in value.tolist()]
            value = np.array(encoded, "S")
        arrays[name] = value
        return {"array": _array_checksum(value)}
    if is_dataclass(value):
        parts = {each.name: getattr(value, each.name) for each in fields(value)}
        described = {key: _describe(part, _join(name, key), arrays) for key, part in parts.items()}
        return {"type": _tag(type(value)), "fields": described}
    if isinstance(value, dict):
        return {"data": value}
    if isinstance(value, tuple | list):
        return [_describe(part, _join(name, n), arrays) for n, part in enumerate(value)]
    return value.item() if isinstance(value, np.generic | np.ndarray) else value


def _read(node: Any, name: str, source: OpenFile, archive: h5py.File) -> Any:
    """The stored tree with its arrays, as yet without classes."""

    def read(part: Any, key: str | int) -> Any:
        return _read(part, _join(name, key), source, archive)

    if isinstance(node, list):
        return tuple(read(part, number) for number, part in enumerate(node))
    if not isinstance(node, dict):
        return node
    if "data" in node:
        return node["data"]
    if "fields" in node:
        tag = node.get("type") or node["class"]
        return Record(tag, {key: read(part, key) for key, part in node["fields"].items()})
    dataset = _dataset(archive, name)
    if "rows" in node:
        value, checksum = Rows(source, dataset.id.get_offset() or 0, *dataset.shape), node["rows"]
    else:
        value, checksum = dataset[...], node["array"]
    if _array_checksum(value) != checksum:
        raise ValueError(f"{name} fails its checksum")
    if isinstance(value, np.ndarray) and value.dtype.kind == "S":
        return texts(text.decode("utf-8", "surrogateescape") for text in value.tolist())
    return value


def _build(node: Any, classes: dict[str, Any], path: Path) -> Any:
    if isinstance(node, tuple):
        return tuple(_build(part, classes, path) for part in node)
    if not isinstance(node, Record):
        return node
    known = fields(classes[node.tag]) if node.tag in classes else ()
    if node.tag not in classes or set(node.fields) - {each.name for each in known}:
        raise PmerError(f"{path} holds a {node.tag} that pmer {__version__} cannot read: upgrade")
    absent = {each.name: each.metadata["absent"] for each in known if "absent" in each.metadata}
    parts = {key: _build(part, classes, path) for key, part in node.fields.items()}
    return classes[node.tag](**absent | parts)


def _tag(stored: Any) -> str:
    """What files call a class. It never changes, so the class's own name may."""
    return getattr(stored, "KIND", None) or stored.TAG


@cache
def _classes(hint: Any) -> dict[str, type]:
    """The dataclasses that a type can hold, by tag. A file can name no others."""
    found, parts = {}, list(get_args(hint))
    if isinstance(hint, type) and is_dataclass(hint) and hint is not Rows:
        found[_tag(hint)] = hint
        parts = list(get_type_hints(hint).values())
    for part in parts:
        found |= _classes(part)
    return found


def _join(name: str, key: str | int) -> str:
    return f"{name}.{key}" if name else str(key)


def _blocks(array: Array | Rows) -> Iterator[Array]:
    return array.blocks() if isinstance(array, Rows) else iter([array])


def _bytes_of(block: Array) -> memoryview:
    return np.ascontiguousarray(block).reshape(-1).view(np.uint8).data


def _array_checksum(array: Array | Rows) -> str:
    digest = hashlib.sha256(str(array.shape).encode())
    for block in _blocks(array):
        digest.update(_bytes_of(block))
    return digest.hexdigest()[:32]


def _checksum(record: Any) -> str:
    return hashlib.sha256(json.dumps(record).encode()).hexdigest()[:32]
