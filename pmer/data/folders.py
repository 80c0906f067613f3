"""Audio files found in folders, and the ids that their paths give them."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from pmer.data.recordings import Recordings
from pmer.errors import PmerError
from pmer.io.decoders import EXTENSIONS


def audio_files(folder: Path) -> Iterator[Path]:
    """Every audio file below a folder, except hidden ones. A linked folder is entered once."""

    def refuse(error: OSError) -> None:
        raise PmerError(f"cannot read the folder {error.filename}: {error.strerror}")

    seen = set()
    for parent, folders, names in os.walk(folder, onerror=refuse, followlinks=True):
        here = Path(parent)
        if (real := here.resolve()) in seen:
            folders.clear()
            continue
        seen.add(real)
        visible = (name for name in folders if not name.startswith("."))
        folders[:] = sorted(visible, key=lambda name: ((here / name).is_symlink(), name))
        for name in sorted(names):
            if not name.startswith(".") and _split_extension(name)[1]:
                yield here / name


def read_audio_paths(sources: Sequence[Path]) -> Recordings:
    """Ids are relative to the deepest folder that holds all the sources."""
    sources = [Path(os.path.normpath(source.absolute())) for source in sources]
    folders = {source for source in sources if source.is_dir()}
    files: list[str] = []
    for source in sources:
        found = [*map(str, audio_files(source))] if source in folders else [str(source)]
        if not found:
            raise PmerError(f"{source} holds no audio files")
        files += found
    files = list(dict.fromkeys(files))
    root = os.path.commonpath([each if each in folders else each.parent for each in sources])
    return Recordings.of(ids_of([name[len(root) :].lstrip(os.sep) for name in files]), paths=files)


def ids_of(relative_paths: Sequence[str]) -> list[str]:
    """Each path without its extension, which it keeps only where two would collide."""
    relative_paths = [path.replace(os.sep, "/") for path in relative_paths]
    stems = {path: without_extension(path) for path in relative_paths}
    uses = Counter(stems.values())
    clash = {path for path, stem in stems.items() if uses[stem] > 1}
    return [
        path if path in clash or stems[path] in clash else stems[path] for path in relative_paths
    ]


def without_extension(name: str) -> str:
    return _split_extension(name)[0]


def _split_extension(name: str) -> tuple[str, str]:
    stem, dot, extension = name.rpartition(".")
    return (stem, extension) if dot and f".{extension.lower()}" in EXTENSIONS else (name, "")
