"""Labelled clips as RTTM, Audacity label tracks, Praat TextGrids and ELAN files."""

import mimetypes
import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from pmer.arrays import Array, positions_by_value
from pmer.data.recordings import Recordings
from pmer.data.segments import recording_names
from pmer.errors import PmerError
from pmer.io.audio import Audio
from pmer.io.outputs import OutputKind, Pathlike

# The signatures are those of 0.1.0's files, of which no checksums were kept.
RTTM = OutputKind("an RTTM file", r"(SPEAKER [^\n]* cluster\d[^\n]*\n)+\Z")
AUDACITY = OutputKind("a label track", r"([\d.]+\t[\d.]+\tcluster \d+( \([^\n]*\?\))?\n)+\Z")
TEXTGRID = OutputKind("a TextGrid")
EAF = OutputKind("an ELAN file")
_NAMELESS_TIER = "speech"


@dataclass(frozen=True)
class Annotations:
    """One row a clip. Rows with an empty label are left out of every file."""

    clips: Recordings
    spans: Array  # rows × (start, end), in seconds
    speakers: Array  # the user's speaker, else the voice found, else empty
    labels: Array
    confidence: Array

    def by_recording(self) -> dict[str, Array]:
        """Each recording's labelled rows, in order of time."""
        if not all(isinstance(path, str) and path for path in self.clips.paths):
            raise PmerError("RTTM, Audacity, TextGrid and ELAN need recordings that are files")
        rows = np.flatnonzero(self.labels != "")
        rows = rows[np.argsort(self.spans[rows, 0], kind="stable")]
        names = recording_names(self.clips)[rows]
        return {name: rows[own] for name, own in positions_by_value(names).items()}

    def tiers(self, rows: Array) -> dict[str, list[tuple[int, int, str]]]:
        """Each speaker's intervals in milliseconds. What would overlap goes to a further tier."""
        tiers: dict[str, list[tuple[int, int, str]]] = {}
        for row in rows:
            start, end = (round(1000 * time) for time in self.spans[row].tolist())
            name = speaker = _one_line(self.speakers[row]) or _NAMELESS_TIER
            number = 1
            while name in tiers and tiers[name][-1][1] > start:
                name = f"{speaker} ({(number := number + 1)})"
            tiers.setdefault(name, []).append((start, end, _one_line(self.labels[row])))
        return dict(sorted(tiers.items()))


def save_rttm(annotations: Annotations, path: Pathlike, *, force: bool = False) -> None:
    """The label is in the speaker field, where scorers read it, and the speaker in the sixth."""
    lines = [
        f"SPEAKER {rttm_field(name)} {max(annotations.clips.channels[row], 0) + 1} {start:.3f} "
        f"{end - start:.3f} {rttm_field(annotations.speakers[row])} <NA> "
        f"{rttm_field(annotations.labels[row])} {annotations.confidence[row]:.3f} <NA>\n"
        for name, rows in annotations.by_recording().items()
        for row, (start, end) in zip(rows, annotations.spans[rows], strict=True)
    ]
    RTTM.write_text(path, "".join(lines), force)


def save_audacity(annotations: Annotations, folder: Pathlike, *, force: bool = False) -> None:
    """A label track for each recording, as NAME.labels.txt. A label ends in [its speaker]."""

    def track(rows: Array, _: Path) -> str:
        speakers = (speaker and f" [{speaker}]" for speaker in annotations.speakers[rows])
        return "".join(
            f"{start:.3f}\t{end:.3f}\t{_one_line(label + speaker)}\n"
            for (start, end), label, speaker in zip(
                annotations.spans[rows], annotations.labels[rows], speakers, strict=True
            )
        )

    _save_each(annotations, folder, ".labels.txt", AUDACITY, track, force)


def save_textgrid(annotations: Annotations, folder: Pathlike, *, force: bool = False) -> None:
    """NAME.TextGrid for each recording, with a tier for each speaker."""
    from praatio.utilities.textgrid_io import getTextgridAsStr

    def textgrid(rows: Array, _: Path) -> str:
        with Audio(annotations.clips.paths[rows[0]]) as audio:
            last = max(audio.duration, round(1000 * annotations.spans[rows, 1].max()) / 1000)
        extent = {"xmin": 0, "xmax": last}
        tiers = [
            extent
            | {
                "class": "IntervalTier",
                "name": name,
                "entries": [(start / 1000, end / 1000, label) for start, end, label in intervals],
            }
            for name, intervals in annotations.tiers(rows).items()
        ]
        return getTextgridAsStr(extent | {"tiers": tiers}, "long_textgrid", includeBlankSpaces=True)

    _save_each(annotations, folder, ".TextGrid", TEXTGRID, textgrid, force)


def save_eaf(annotations: Annotations, folder: Pathlike, *, force: bool = False) -> None:
    """NAME.eaf for each recording, linked to its audio, with a tier for each speaker."""
    from pympi import Elan

    def document(rows: Array, path: Path) -> str:
        eaf, audio = Elan.Eaf(author="pmer"), Path(annotations.clips.paths[rows[0]])
        eaf.remove_tier("default")
        relative = Path(os.path.relpath(audio, path.parent)).as_posix()
        eaf.add_linked_file(audio.as_uri(), relative, mimetypes.guess_type(audio)[0] or "audio/*")
        for name, intervals in annotations.tiers(rows).items():
            eaf.add_tier(name, part=name)
            for interval in intervals:
                eaf.add_annotation(name, *interval)
        return f'<?xml version="1.0" encoding="UTF-8"?>\n{Elan.to_string(eaf)}'

    _save_each(annotations, folder, ".eaf", EAF, document, force)


def rttm_field(text: str) -> str:
    return "_".join(text.split()) or "<NA>"


def _one_line(text: str) -> str:
    return " ".join(text.split())


def _save_each(
    annotations: Annotations,
    folder: Pathlike,
    suffix: str,
    kind: OutputKind,
    text_of: Callable[[Array, Path], str],
    force: bool,
) -> None:
    """No file is written unless all may be."""
    files = {
        kind.check(Path(folder, name + suffix), force): rows
        for name, rows in annotations.by_recording().items()
    }
    for path, rows in files.items():
        kind.write_text(path, text_of(rows, path), force)
