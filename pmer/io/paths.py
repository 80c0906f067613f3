"""File names as tables spell them."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from unicodedata import normalize


def as_on_disk(name: str, folders: list[Path]) -> str:
    """The absolute path of a name from a table, in the first of the folders that holds it.

    A table may come from Windows, and macOS stores accents apart from their letters.
    """
    found = next(filter(os.path.exists, _spellings(name, folders)), folders[0] / name)
    return os.path.normpath(found.absolute())


def _spellings(name: str, folders: list[Path]) -> Iterator[Path]:
    for path in folders:
        yield path / name
        for part in Path(name.replace("\\", "/")).parts:
            forms = (path / normalize(form, part) for form in ("NFC", "NFD"))
            path = next(filter(os.path.exists, forms), path / part)
        yield path


def split_offset(name: str) -> tuple[str, int | None]:
    """Kaldi's wav.ark:12 means byte 12 of wav.ark."""
    found = re.fullmatch(r"(.+):([0-9]{1,18})", name, re.DOTALL)
    return (found[1], int(found[2])) if found else (name, None)
