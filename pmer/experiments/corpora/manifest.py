"""Corpora whose own layout is not known, described by the manifests of docs/recipes.md."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from pmer.arrays import texts
from pmer.data.recordings import Recordings
from pmer.data.sources import read_recordings
from pmer.errors import PmerError
from pmer.io.tables import Table

_SEXES = {"f": "f", "female": "f", "m": "m", "male": "m"}


def read_speech(*sources: Path, command_output: Path | None = None) -> Recordings:
    """Labelled corpora: each a folder with manifest.csv, such a table, or a Kaldi directory."""
    listings = [_manifest(source) for source in sources]
    recordings = read_recordings(listings, command_output=command_output, as_corpora=True)
    for column, labels in (("speaker", recordings.speakers), ("emotion", recordings.emotions)):
        if len(lacking := np.flatnonzero(labels == "")):
            raise PmerError(
                f"{', '.join(map(str, sources))}: {recordings.ids[lacking[0]]} has no {column}; "
                "an experiment needs a manifest.csv with path, speaker and emotion, "
                "or a Kaldi data directory"
            )
    return replace(recordings, emotions=texts(name.lower() for name in recordings.emotions))


def read_sexes(source: Path) -> dict[str, str]:
    """Each speaker's, as f or m."""
    table = Table(_manifest(source), ["speaker", "sex"])
    sexes: dict[str, str] = {}
    for row in table.records():
        if (sex := _SEXES.get(row["sex"].lower())) is None:
            raise PmerError(f"{table.where}: sex must be f or m, not {row['sex']!r}")
        if sexes.setdefault(row["speaker"], sex) != sex:
            raise PmerError(f"{table.where}: speaker {row['speaker']} had another sex above")
    return sexes


def read_songs(folder: Path, audio: Path | None = None) -> Recordings:
    for place in [audio] if audio else [folder / "songs.csv", folder / "audio"]:
        if place.exists():
            return read_recordings(place)
    raise PmerError(f"there is no {audio}" if audio else f"{folder} has no songs.csv or audio/")


def _manifest(source: Path) -> Path:
    return source / "manifest.csv" if (source / "manifest.csv").is_file() else source
