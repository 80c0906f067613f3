"""One entry for every form in which recordings and songs come."""

from collections.abc import Mapping, Sequence
from os import PathLike
from os.path import commonpath
from pathlib import Path
from typing import Any

import numpy as np

from pmer.arrays import Array
from pmer.data.feature_table import collect, imported_clip
from pmer.data.folders import read_audio_paths
from pmer.data.kaldi_directory import is_data_directory, read_arrays, read_data_directory
from pmer.data.labels import labelled
from pmer.data.manifests import read_manifest
from pmer.data.recordings import Recordings, join
from pmer.errors import PmerError, Problems
from pmer.io import tables
from pmer.io.audio import Sound
from pmer.io.sheets import as_text, is_frame
from pmer.limits import MAX_VALUE

Pathlike = str | PathLike[str]
# Paths as on the command line, a matrix with one vector a row, or sounds or vectors by id.
Sources = Pathlike | Sequence[Pathlike] | Array | Mapping[str, Sound | Array] | Recordings
_NUMPY_LABELS = {
    name: role
    for role, names in (("ids", "id name"), ("speakers", "speaker"), ("emotions", "emotion label"))
    for word in names.split()
    for name in (word, f"{word}s")
}


def read_recordings(
    sources: Sources,
    *,
    command_output: Path | None = None,
    as_corpora: bool = False,
    problems: Problems | None = None,
) -> Recordings:
    """With `as_corpora`, each table or Kaldi directory has speakers and ids of its own."""
    if isinstance(sources, Recordings):
        return sources
    given: Any = sources
    if is_frame(given) and given.index.inferred_type == given.columns.inferred_type == "integer":
        given = given.to_numpy()
    if is_frame(given):
        return read_manifest(given, problems)
    if isinstance(given, np.ndarray):
        return _from_memory(_numbered_rows(given))
    if isinstance(given, Mapping):
        return _from_memory(given)
    try:
        paths = [Path(each) for each in ([given] if isinstance(given, str | PathLike) else given)]
    except TypeError:
        raise PmerError(
            "recordings must be paths, a DataFrame, a matrix, or sounds or vectors by id"
        ) from None
    if not paths:
        raise PmerError("no recordings were given")
    if len(paths) > 1 and all(path.suffix.lower() == ".npy" for path in paths):  # one a clip
        names = [name.removesuffix(".npy") for name in _short_names([*map(str, paths)])]
        return _from_memory(dict(zip(names, map(_load_numpy, paths), strict=True)))
    problems, parts, audio = problems or Problems(), {}, []
    for path in paths:
        if not path.exists():
            raise PmerError(f"there is no file or folder {path}")
        if listed := _read_listing(path, command_output, problems):
            parts[str(path)] = listed
        else:
            audio.append(path)
    if audio:
        parts["audio"] = read_audio_paths(audio)
    if as_corpora and len(parts) > 1:
        return join(
            [
                part.as_corpus(name)
                for name, part in zip(_short_names(list(parts)), parts.values(), strict=True)
            ]
        )
    return join(list(parts.values()))


def _read_listing(path: Path, command_output: Path | None, problems: Problems) -> Recordings | None:
    if path.name == "wav.scp":
        path = path.parent
    if path.is_dir():
        return (
            read_data_directory(path, command_output, problems) if is_data_directory(path) else None
        )
    if path.suffix.lower() in (".ark", ".scp"):
        return read_arrays(path)
    if path.suffix.lower() in (".npy", ".npz"):
        return _read_numpy(path)
    return read_manifest(path, problems) if path.suffix.lower() in tables.EXTENSIONS else None


def _short_names(paths: list[str]) -> list[str]:
    """What tells the paths apart, so that the working folder changes no id."""
    whole = [Path(path).resolve() for path in paths]
    root = commonpath([each.parent for each in whole])
    return [path.relative_to(root).as_posix() for path in whole]


def _read_numpy(path: Path) -> Recordings:
    """A matrix, perhaps with `ids`, `speakers` and `emotions`; or else an array for each id."""
    arrays = _load_numpy(path)
    if not isinstance(arrays, dict):
        return _from_memory({path.stem: arrays} if arrays.ndim == 1 else _numbered_rows(arrays))
    matrices = [array for array in arrays.values() if array.ndim == 2]
    names = {role: name for name in arrays if (role := _NUMPY_LABELS.get(name.lower()))}
    if len(matrices) != 1 and not names:
        return _from_memory(arrays)
    if len(matrices) != 1 or any(arrays[n].shape != matrices[0].shape[:1] for n in names.values()):
        raise PmerError(f"{path} must hold one matrix, with an id and any label for each row")
    labels = {role: [*map(as_text, arrays[name].astype(str))] for role, name in names.items()}
    rows = _numbered_rows(matrices[0])
    if len(set(ids := labels.pop("ids", rows))) < len(rows):
        raise PmerError(f"{path} has an id twice")
    clips = _from_memory(dict(zip(ids, rows.values(), strict=True)))
    by_id = {role: dict(zip(ids, values, strict=True)) for role, values in labels.items()}
    return labelled(clips, path, **by_id)


def _load_numpy(path: Path) -> Any:
    try:
        with path.open("rb") as file:
            found = np.load(file, allow_pickle=False)
            return (
                found if isinstance(found, np.ndarray) else {n: np.asarray(found[n]) for n in found}
            )
    except Exception as error:  # damage shows as any of a dozen kinds, from zipfile to tokenize
        cause = "it holds Python objects" if "allow_pickle" in str(error) else error
        raise PmerError(f"cannot read {path} as arrays of numbers and text: {cause}") from None


def _numbered_rows(matrix: Array) -> dict[str, Array]:
    if matrix.ndim != 2:
        raise PmerError("an array must hold one vector a row; wrap samples in pmer.Sound")
    digits = len(str(len(matrix) - 1))
    return {f"{row:0{digits}}": vector for row, vector in enumerate(matrix)}


def _from_memory(items: Mapping[str, Sound | Array]) -> Recordings:
    if not items:
        raise PmerError("no recordings were given")
    if all(isinstance(item, Sound) for item in items.values()):
        return Recordings.of(items, paths=list(items.values()))
    try:
        arrays = {str(name): np.asarray(item) for name, item in items.items()}
    except ValueError:
        raise PmerError("the rows of a matrix must be of one length") from None
    for name, array in arrays.items():
        numeric = array.dtype.kind in "biuf" and array.size and array.ndim in (1, 2)
        if not numeric or not np.abs(array).max() <= MAX_VALUE:
            raise PmerError(f"{name} is not a vector or matrix of finite numbers")
    clips = ((name, imported_clip(array)) for name, array in arrays.items())
    imported = collect(clips, "frames" if array.ndim == 2 else "vectors")
    return Recordings.of(imported.ids, imported)
