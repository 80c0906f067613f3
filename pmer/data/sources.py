"""One entry for every form in which recordings and songs come."""

from collections.abc import Mapping, Sequence
from os import PathLike
from os.path import commonpath
from pathlib import Path

import numpy as np

from pmer.arrays import Array
from pmer.data.feature_table import collect, imported_clip
from pmer.data.folders import read_audio_paths
from pmer.data.kaldi_directory import is_data_directory, read_arrays, read_data_directory
from pmer.data.manifests import read_manifest
from pmer.data.recordings import Recordings, join
from pmer.errors import PmerError, Problems
from pmer.io.audio import Sound
from pmer.limits import MAX_VALUE

Pathlike = str | PathLike[str]
# Paths as on the command line, a matrix with one vector a row, or sounds or vectors by id.
Sources = Pathlike | Sequence[Pathlike] | Array | Mapping[str, Sound | Array] | Recordings

_TABLE_EXTENSIONS = (".csv", ".tsv", ".txt", ".xls", ".xlsx", ".ods")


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
    if isinstance(sources, np.ndarray):
        if sources.ndim != 2:
            raise PmerError("an array must hold one vector a row; wrap samples in pmer.Sound")
        digits = len(str(len(sources) - 1))
        return _from_memory({f"{row:0{digits}}": vector for row, vector in enumerate(sources)})
    if isinstance(sources, Mapping):
        return _from_memory(sources)
    paths = [Path(each) for each in ([sources] if isinstance(sources, str | PathLike) else sources)]
    if not paths:
        raise PmerError("no recordings were given")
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
    return read_manifest(path, problems) if path.suffix.lower() in _TABLE_EXTENSIONS else None


def _short_names(paths: list[str]) -> list[str]:
    """What tells the paths apart, so that the working folder changes no id."""
    whole = [Path(path).resolve() for path in paths]
    return [str(path.relative_to(commonpath([each.parent for each in whole]))) for path in whole]


def _from_memory(items: Mapping[str, Sound | Array]) -> Recordings:
    if not items:
        raise PmerError("no recordings were given")
    if all(isinstance(item, Sound) for item in items.values()):
        return Recordings.of(items, paths=list(items.values()))
    arrays = {str(name): np.asarray(item) for name, item in items.items()}
    for name, array in arrays.items():
        numeric = array.dtype.kind in "biuf" and array.size and array.ndim in (1, 2)
        if not numeric or not np.abs(array).max() <= MAX_VALUE:
            raise PmerError(f"{name} is not a vector or matrix of finite numbers")
    clips = ((name, imported_clip(array)) for name, array in arrays.items())
    imported = collect(clips, "frames" if array.ndim == 2 else "vectors")
    return Recordings.of(imported.ids, imported)
