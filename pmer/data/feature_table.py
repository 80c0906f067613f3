"""The frames and summaries of many clips, kept on disk."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from operator import attrgetter
from typing import Any, ClassVar, Literal, NamedTuple

import numpy as np

from pmer.arrays import Array, texts
from pmer.core.framing import summarise_frames
from pmer.errors import PmerError, causes_by_id
from pmer.io.rows import Rows, Spool, spooled

Source = Literal["audio", "frames", "vectors"]
_SOURCE_NAMES = {"audio": "audio", "frames": "imported frames", "vectors": "ready vectors"}


class Features(NamedTuple):
    """What an extractor makes of one clip, in float32. A part that goes unused has width 0."""

    frames: Array  # frames × dimensions
    summary: Array  # one vector for the whole clip


class Clip(NamedTuple):
    features: Features | None
    digest: str = ""  # of its samples or imported numbers, by which copies are found
    seconds: float = 0
    error: str = ""


@dataclass(frozen=True)
class Signature:
    """What a model must know of its features, to refuse others."""

    TAG = "signature"

    source: Source
    frame_width: int
    summary_width: int
    columns: Array  # the names of ready vectors' columns, where they have any
    extractor: str = ""  # its name and version, for features of audio
    version: int = 0
    weights: str = ""  # the identity of its encoder's weights, where that is known

    def __str__(self) -> str:
        sizes = [f"frames of {self.frame_width}"] * bool(self.frame_width)
        sizes += [f"vectors of {self.summary_width}"] * bool(self.summary_width)
        maker = f", by version {self.version} of the {self.extractor} extractor" * bool(
            self.version
        )
        return f"{_SOURCE_NAMES[self.source]} ({' and '.join(sizes)} dimensions{maker})"

    def check_source(self, source: Source) -> None:
        if source != self.source:
            raise PmerError(
                f"the model was trained on {self}, and cannot take {_SOURCE_NAMES[source]}: "
                "give the same kind of input, or train a model on this kind"
            )


@dataclass(frozen=True)
class FeatureTable:
    """A clip that failed keeps its place, with no frames, a summary of zeros and its error."""

    KIND: ClassVar[str] = "features"

    ids: Array
    signature: Signature
    frames: Rows
    offsets: Array  # clip i has the frames from offsets[i] up to offsets[i + 1]
    summaries: Rows
    digests: Array
    seconds: Array
    errors: Array

    @property
    def usable(self) -> Array:
        return self.errors == ""

    def skipped(self) -> dict[str, str]:
        """The cause for each clip that failed."""
        return causes_by_id(self.ids, self.errors)

    def keep_usable(self, rows: Array) -> Array:
        return rows[self.errors[rows] == ""]

    def frames_of(self, row: int) -> Array:
        return self.frames[self.offsets[row] : self.offsets[row + 1]]

    def frames_of_all(self, rows: Array) -> Rows:
        lengths = self.offsets[rows + 1] - self.offsets[rows]
        shifts = self.offsets[rows] - (lengths.cumsum() - lengths)
        return self.frames.take(np.repeat(shifts, lengths) + np.arange(lengths.sum()))

    def each_clips_frames(self) -> list[Array]:
        """All in one read; for a shard."""
        return np.split(self.frames[:], self.offsets[1:-1])

    def vectors(self) -> Array:
        """One vector a clip, for a model that looks at no frames; for a shard."""
        if self.signature.summary_width:
            return self.summaries[:]
        return np.array([summarise_frames(frames) for frames in self.each_clips_frames()])

    def take(self, rows: Array) -> FeatureTable:
        if len(rows) == len(self.ids) and np.array_equal(rows, np.arange(len(rows))):
            return self
        return replace(
            self,
            ids=self.ids[rows],
            frames=self.frames_of_all(rows),
            offsets=np.concatenate([[0], (self.offsets[rows + 1] - self.offsets[rows]).cumsum()]),
            summaries=self.summaries.take(rows),
            digests=self.digests[rows],
            seconds=self.seconds[rows],
            errors=self.errors[rows],
        )

    def clips(self) -> Iterable[tuple[str, Clip]]:
        for row, name in enumerate(self.ids):
            features = Features(self.frames_of(row), self.summaries[row : row + 1][0])
            error = self.errors[row]
            yield (
                name,
                Clip(None if error else features, self.digests[row], self.seconds[row], error),
            )

    def conform(self, wanted: Signature) -> FeatureTable:
        """These features with their columns in the model's order, or a refusal."""
        own = self.signature
        wanted.check_source(own.source)
        named = len(own.columns) and len(wanted.columns)
        if named and (missing := sorted(set(wanted.columns) - set(own.columns))):
            raise PmerError(
                f"the model was trained on {wanted}, and the table, with {len(own.columns)}, "
                f"lacks the columns {', '.join(missing[:5])}{' and more' * (len(missing) > 5)}"
            )
        if _meaning(own) != _meaning(wanted):
            raise PmerError(f"the model was trained on {wanted}, and cannot take {own}")
        if wanted.weights and own.weights != wanted.weights:
            raise PmerError(
                f"the model was trained with the encoder weights {wanted.weights}, "
                f"and those here are {own.weights}"
            )
        if not named or np.array_equal(own.columns, wanted.columns):
            return self
        place = {name: number for number, name in enumerate(own.columns)}
        order = [place[name] for name in wanted.columns]
        summaries = spooled(block[:, order] for block in self.summaries.blocks())
        return replace(self, signature=wanted, summaries=summaries)


_meaning = attrgetter("extractor", "version", "frame_width", "summary_width")


class Shards(Sequence[FeatureTable]):
    """Some rows of a table in pieces of about 4 MB, each made only when it is asked for."""

    def __init__(self, table: FeatureTable, rows: Array) -> None:
        widths = table.signature
        sizes = np.diff(table.offsets)[rows] * widths.frame_width + widths.summary_width + 256
        pieces = sizes.cumsum() // 2**20
        self._table, self._rows = table, np.split(rows, np.flatnonzero(np.diff(pieces)) + 1)

    def __len__(self) -> int:
        return len(self._rows)

    def __getitem__(self, number: Any) -> Any:
        return self._table.take(self._rows[number])


def collect(
    clips: Iterable[tuple[str, Clip]], source: Source, columns: Iterable[str] = ()
) -> FeatureTable:
    """Spool clips to disk as they come."""
    frames, summaries = Spool(), Spool()
    ids: list[str] = []
    offsets, digests, seconds, errors = [0], [], [], []
    widths = None
    for name, (features, digest, duration, error) in clips:
        if features:
            found = features.frames.shape[1], len(features.summary)
            if widths and found != widths:
                raise PmerError(
                    f"{name} has {max(found)} dimensions, but others have {max(widths)}"
                )
            if not widths:
                summaries.append(np.zeros((len(ids), found[1])))
            widths = found
            frames.append(features.frames)
        if widths:
            summaries.append(features.summary if features else np.zeros(widths[1]))
        ids.append(name)
        offsets.append(frames.count)
        digests.append(digest)
        seconds.append(duration)
        errors.append(error)
    return FeatureTable(
        texts(ids),
        Signature(source, frames.width, summaries.width, texts(columns)),
        frames.rows(),
        np.array(offsets),
        replace(summaries.rows(), count=len(ids)),
        texts(digests),
        np.array(seconds, float),
        texts(errors),
    )


def imported_clip(values: Array) -> Clip:
    """A matrix is frames × dimensions; a vector is the clip's summary."""
    values = np.ascontiguousarray(values, np.float32)
    digest = hashlib.sha256(values.data).hexdigest()[:16]
    if values.ndim == 2:
        return Clip(Features(values, np.zeros(0, np.float32)), digest)
    return Clip(Features(np.zeros((0, 0), np.float32), values), digest)
