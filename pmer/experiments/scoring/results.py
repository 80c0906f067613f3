"""results.json: tables of figures with their intervals, and the data behind the plots."""

import json
import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from pmer import __version__
from pmer.arrays import Array
from pmer.errors import PmerError
from pmer.io import outputs

RESAMPLES = 400  # of listeners or groups of songs, which need no refitting


@dataclass
class Results:
    """`tables` is {title: {row: {column: cell}}}; `cell` says what a cell holds."""

    kind: str = "pmer results"
    recipe: str = ""
    task: str = ""
    config: str = ""
    pmer_version: str = __version__
    test_set: str = ""  # a fingerprint of the tested clips' ids and labels
    test_audio: str = ""  # the same, of their samples in place of their ids
    made_from: str = ""  # a fingerprint of the inputs, by which a rerun is skipped
    notes: list[str] = field(default_factory=list)
    items: int = 0  # recordings in the corpus
    scored: int = 0  # those that were tested
    units: int = 0  # speakers, listeners or groups of songs, which are resampled
    strata: int = 1  # sets of those that are resampled apart
    skipped: dict[str, str] = field(default_factory=dict)  # each id's cause
    headline: dict[str, float] = field(default_factory=dict)
    tables: dict[str, dict[str, dict[str, dict[str, Any]]]] = field(default_factory=dict)
    figures: dict[str, Any] = field(default_factory=dict)
    settings: dict[str, Any] = field(default_factory=dict)

    def put(
        self, title: str, row: str, column: str, value: Any, resamples: Any = None, **more: float
    ) -> None:
        entry = cell(value, resamples) | more
        self.tables.setdefault(title, {}).setdefault(row, {})[column] = entry

    def remarks(self) -> list[str]:
        """What must be said above the tables."""
        counts = f"{self.items:,} recordings, of which {len(self.skipped):,} skipped"
        return [counts + f" and {self.scored:,} scored" * bool(self.scored) + ".", *self.notes]

    def cells(self) -> Iterator[tuple[tuple[str, str, str], dict[str, Any]]]:
        for title, rows in self.tables.items():
            for row, columns in rows.items():
                for column, entry in columns.items():
                    yield (title, row, column), entry

    def add_spread(self, repeats: Sequence[Results]) -> None:
        """Give each cell its values under other seeds."""
        runs = [dict(run.cells()) for run in (self, *repeats)]
        for run in repeats:
            if (run.recipe, run.settings | {"seed": 0}) != (
                self.recipe,
                self.settings | {"seed": 0},
            ):
                raise PmerError("a repeat must differ from this run in its seed alone")
        for place, entry in self.cells():
            values = [run[place]["value"] for run in runs if place in run]
            if len(values) > 1 and None not in values:
                entry |= {"seeds": values, "deviation": float(np.std(values, ddof=1))}
        self.notes.append(f"± is the standard deviation over {len(runs)} seeds.")

    def write(self, path: Path, force: bool) -> None:
        text = json.dumps(as_stored(asdict(self)), indent=1)
        numbers_only = re.compile(r"\[\n[-+\d\s.,enul]*\]")
        text = numbers_only.sub(lambda found: "".join(found[0].split()), text)
        outputs.RESULTS.write_text(path, text + "\n", force)

    @classmethod
    def read(cls, path: Path) -> Results:
        try:
            text = path.read_text("utf-8")
            if re.match(outputs.RESULTS.signature, text):
                return cls(**json.loads(text))
        except ValueError, TypeError:
            pass
        raise PmerError(f"{path} is not a results.json that `pmer score` wrote")


def cell(value: Any, resamples: Array | None = None) -> dict[str, Any]:
    """A value and, given its resamples, those and their 95% interval."""
    entry: dict[str, Any] = {"value": float(value)}
    if resamples is not None and np.isfinite(resamples).sum() > 1:
        entry["interval"] = np.nanpercentile(resamples, [2.5, 97.5]).tolist()
        entry["resamples"] = np.round(resamples, 4).tolist()
    return entry


def cell_text(entry: dict[str, Any] | None, digits: int) -> str:
    if not entry or entry["value"] is None:
        return ""
    text = f"{entry['value']:.{digits}f}"
    if "deviation" in entry:
        text += f" ± {entry['deviation']:.{digits}f}"
    if "interval" in entry:
        text += " ({:.{digits}f} to {:.{digits}f})".format(*entry["interval"], digits=digits)
    if "chance" in entry:
        text += f", chance {entry['chance']:.{digits}f}"
    if "p" in entry:
        text += ", p < 0.001" if entry["p"] < 0.001 else f", p = {entry['p']:.3f}"
    return text


def draws(units: int, count: int = RESAMPLES, stream: int = 0) -> Array:
    """Resamples × units: how often each unit is drawn. Every run draws alike, so runs pair up."""
    return np.random.default_rng(stream).multinomial(units, np.full(units, 1 / units), count)


def as_stored(value: Any) -> Any:
    """Plain data, with numbers rounded to six digits."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, dict):
        return {key: as_stored(part) for key, part in value.items()}
    if isinstance(value, list | tuple):
        return [as_stored(part) for part in value]
    if isinstance(value, float):
        return float(f"{value:.6g}") if math.isfinite(value) else None
    return value
