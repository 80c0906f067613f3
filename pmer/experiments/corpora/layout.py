"""Finding a corpus's files, however it was unpacked."""

import filecmp
import logging
import re
from pathlib import Path

from pmer.data.folders import audio_files
from pmer.data.recordings import Recordings
from pmer.errors import PmerError

_NOT_AUDIO = "laryngo"  # the folder of EMO-DB 2.0's laryngograms, which have the clips' names


def files_named(folder: Path, pattern: str, corpus: str) -> dict[str, tuple[re.Match[str], str]]:
    """The audio files whose stems match, each once: {stem: (its match, its path)}."""
    found: dict[str, tuple[re.Match[str], str]] = {}
    root, repeats = folder.resolve(), []
    # The shallowest wins, and sound wins over video.
    for path in sorted(audio_files(root), key=lambda p: (len(p.parts), p.suffix == ".mp4", p)):
        match = re.fullmatch(pattern, path.stem)
        if not match or _NOT_AUDIO in path.relative_to(root).parts:
            continue
        if (first := Path(found.setdefault(path.stem, (match, str(path)))[1])) != path:
            rivals = (first.name, len(first.parts)) == (path.name, len(path.parts))
            if rivals and not filecmp.cmp(first, path, shallow=False):
                raise PmerError(f"{first} and {path} differ: name a folder that holds only one")
            repeats.append((first, path))
    if repeats:
        logging.getLogger("pmer").warning(
            "%d files repeat another's name and are left out: %s is used, and not %s",
            len(repeats),
            *repeats[0],
        )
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
