"""Finding a corpus's files, however it was unpacked."""

import re
from pathlib import Path

from pmer.data.folders import audio_files
from pmer.data.recordings import Recordings
from pmer.errors import PmerError


def files_named(folder: Path, pattern: str, corpus: str) -> dict[str, tuple[re.Match[str], str]]:
    """The audio files whose stems match, each once: {stem: (its match, its path)}."""
    found: dict[str, tuple[re.Match[str], str]] = {}
    for path in sorted(audio_files(folder.resolve()), key=lambda path: (len(path.parts), path)):
        if match := re.fullmatch(pattern, path.stem):
            found.setdefault(path.stem, (match, str(path)))
    if not found:
        raise PmerError(f"{folder} holds no files named as {corpus}'s are")
    return found


def labelled_by_name(
    folder: Path, pattern: str, corpus: str, emotions: dict[str, str]
) -> Recordings:
    """The pattern's first group is the speaker, and its second a key of `emotions`."""
    files = files_named(folder, pattern, corpus)
    return Recordings.of(
        files,
        paths=[path for _, path in files.values()],
        speakers=[name[1] for name, _ in files.values()],
        emotions=[emotions[name[2]] for name, _ in files.values()],
    )


def find_file(folder: Path, name: str) -> Path:
    if found := sorted(folder.rglob(name), key=lambda path: (len(path.parts), path)):
        return found[0]
    raise PmerError(f"there is no {name} under {folder}")
