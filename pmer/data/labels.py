"""Speakers and emotions that come from folder names or from Python, and their spellings."""

import logging
import os
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np

from pmer.arrays import Array, texts
from pmer.data.leaks import check_emotions_hidden
from pmer.data.recordings import Recordings
from pmer.errors import PmerError, UsageError
from pmer.io.sheets import as_text
from pmer.io.tables import spelling_key

# By id, or in the order of the rows, keys or files that were given.
Labels = Mapping[str, str] | Sequence[str] | Array
# What corpora call one emotion, where the words do not begin alike.
_SYNONYMS = ({"happy", "happiness", "hap", "joy"}, {"anxious", "anxiety", "fear", "fearful"})


def labelled(clips: Recordings, given: Any, **columns: Labels | None) -> Recordings:
    """With `emotions` or `speakers`. `given` is what the clips were read from.

    None and NaN stand for a label that is not known.
    """
    for name, labels in columns.items():
        if labels is None:
            continue
        if isinstance(labels, str) or not isinstance(labels, Iterable):
            raise PmerError(f"{name} must be one label for each recording, not {labels!r}")
        if isinstance(labels, Mapping):
            by_id = {str(key): label for key, label in labels.items()}
        else:
            by_id = dict(zip(_ids_as_given(clips, given, len(labels)), labels, strict=True))
        if unknown := set(by_id) - set(clips.ids):
            raise PmerError(f"{name} are given for {min(unknown)}, which is no recording's id")
        values = [as_text(by_id.get(key)) for key in clips.ids]
        changed: Any = {name: texts(one_spelling(values) if name == "emotions" else values)}
        clips = replace(clips, **changed)
        check_emotions_hidden(clips)
    return clips


def folder_labels(clips: Recordings, level: int, whole_path: bool = False) -> list[str]:
    """The name of the folder `level` above each file's own.

    With `whole_path`, as for speakers, siteA/01 and siteB/01 stay apart.
    """
    if clips.imported:
        raise UsageError("labels can come from folder names only for audio files")
    if any(len(Path(path).parents) <= level for path in clips.paths):
        raise UsageError("with both kinds of folder, files must lie in SPEAKER/EMOTION/")
    folders = [Path(path).parents[level] for path in clips.paths]
    uses = Counter(folder.name for folder in set(folders))
    if not whole_path or max(uses.values()) == 1:
        return [folder.name for folder in folders]
    root = os.path.commonpath([folder.parent for folder in set(folders)])
    return [folder.relative_to(root).as_posix() for folder in folders]


def renamed_emotions(clips: Recordings, names: Mapping[str, str] | None = None) -> Recordings:
    """With each emotion spelt one way, and `names` applied. Says which others may be one."""
    new = {spelling_key(str(old)): str(name) for old, name in (names or {}).items()}
    if unknown := set(new) - {spelling_key(name) for name in set(clips.emotions)}:
        raise PmerError(f"no recording has the emotion {min(unknown)}, so it cannot be renamed")
    emotions = one_spelling([new.get(spelling_key(name), name) for name in clips.emotions])
    for one, other in alike_emotions(emotions):
        logging.getLogger("pmer").warning(
            f"{one} and {other} are two emotions; to make them one: --map-emotion {one}={other}"
        )
    return replace(clips, emotions=texts(emotions))


def alike_emotions(emotions: Iterable[str]) -> list[tuple[str, str]]:
    """Pairs such as anger and angry, or sad and sadness."""

    def alike(one: str, other: str) -> bool:
        stem = max(3, min(len(one), len(other)) - 2)
        inflected = (one + other).isalpha() and one[:stem] == other[:stem]
        return inflected or any({one, other} <= words for words in _SYNONYMS)

    pairs = combinations(sorted(set(emotions)), 2) if len(set(emotions)) < 1000 else ()
    return [(one, other) for one, other in pairs if alike(one.lower(), other.lower())]


def one_spelling(labels: Sequence[str]) -> list[str]:
    """Labels that differ only in case or spacing take the commonest form."""
    commonest: dict[str, str] = {}
    counts = sorted(Counter(labels).items(), key=lambda each: (-each[1], each[0]))
    form = {label: commonest.setdefault(spelling_key(label), label) for label, _ in counts}
    return [form[label] for label in labels]


def check_one_spelling(names: Iterable[str], column: str, path: Path | str) -> None:
    """Ann and ann may be one person or two."""
    spellings: dict[str, str] = {}
    for name in dict.fromkeys(names):
        if (other := spellings.setdefault(spelling_key(name), name)) != name:
            raise PmerError(
                f"{path}: the {column}s {other!r} and {name!r} are spelt almost alike; "
                "make them equal if they are one person, or rename one"
            )


def _ids_as_given(clips: Recordings, given: Any, count: int) -> Iterable[str]:
    if count != len(clips):
        raise PmerError(f"there are {len(clips)} recordings, but {count} labels")
    if isinstance(given, np.ndarray | Recordings):
        return clips.ids
    if isinstance(given, Mapping):
        return map(str, given)
    id_of = dict(zip(clips.paths, clips.ids, strict=True))
    files = given if isinstance(given, list | tuple) else []
    paths = [os.path.normpath(Path(path).absolute()) for path in files]
    if set(paths) != set(id_of):
        raise PmerError("a folder or table has no order of its own: give its labels as {id: label}")
    return map(id_of.__getitem__, paths)
