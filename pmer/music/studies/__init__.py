"""The analysis of a listening study: its songs, its listeners, and how well they agree."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from pmer.arrays import Array, texts
from pmer.data.ratings import RatingSource, Scale, read_ratings, values_of
from pmer.data.sources import Pathlike
from pmer.errors import PmerError
from pmer.io.outputs import OutputKind
from pmer.music.studies.agreement import MEASURES, Agreement
from pmer.music.studies.answers import Answers, ratio
from pmer.music.studies.groups import Groups, find_groups
from pmer.music.studies.listeners import flags_of, habits_of

AXES = ("valence", "arousal")
TABLES = {name: OutputKind(f"a study's {name}") for name in ("songs", "listeners", "agreement")}
_IN_RATING_UNITS = ("offset", "noise", "repeat_difference")

Columns = dict[str, Array]


@dataclass(frozen=True)
class Study:
    """Three tables, each a dict of columns. Ratings are on `scale`."""

    songs: Columns
    listeners: Columns  # without rows if the ratings name no listener
    agreement: Columns
    groups: str  # what was found, or why nothing was
    axes: tuple[str, ...]
    scale: Scale
    rating_count: int
    paths: Array  # each song's file, or nothing
    spans: Array  # songs × (start, end) in that file; NaN for all of it
    skipped: dict[str, str]  # songs whose audio could not be used; their ratings count

    def save(self, path: Pathlike, *, force: bool = False) -> None:
        """As three CSV files: for study.html, study-songs.csv and so on."""
        for name, file in table_paths(path, force).items():
            columns = getattr(self, name)
            rows = zip(*(column.tolist() for column in columns.values()), strict=True)
            TABLES[name].write_table(file, list(columns), rows, force)


def table_paths(path: Pathlike, force: bool) -> dict[str, Path]:
    """Where the tables go, once it is clear that all of them may."""
    stem = Path(path).with_suffix("")
    return {name: kind.check(f"{stem}-{name}.csv", force) for name, kind in TABLES.items()}
