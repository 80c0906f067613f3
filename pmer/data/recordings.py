"""A list of clips with their labels."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, fields, replace
from itertools import chain
from typing import Any

import numpy as np

from pmer.arrays import Array, blanks, texts
from pmer.data.feature_table import FeatureTable, Source, collect
from pmer.errors import DataError, PmerError
from pmer.io.audio import MIXED

LABELS = ("speaker", "emotion", "group", "corpus")


@dataclass(frozen=True)
class Recordings:
    """One row a clip. A label that is not known is empty, and such a time is NaN."""

    TAG = "recordings"

    ids: Array
    paths: Array  # absolute; empty for imported features; a Sound for audio in memory
    starts: Array  # seconds
    ends: Array
    speakers: Array
    emotions: Array
    groups: Array
    corpora: Array
    imported: FeatureTable | None = None
    channels: Array = field(default_factory=lambda: np.zeros(0, int))  # from 0, or MIXED
    recording_ids: Array = field(default_factory=lambda: blanks(0))  # as in Kaldi's segments

    def __post_init__(self) -> None:
        channels = self.channels if len(self.channels) else np.full(len(self), MIXED)
        object.__setattr__(self, "channels", channels.astype(int, copy=False))
        if not len(self.recording_ids):
            object.__setattr__(self, "recording_ids", blanks(len(self)))

    @classmethod
    def of(
        cls, ids: Iterable[str], imported: FeatureTable | None = None, **columns: Sequence[Any]
    ) -> Recordings:
        """Sorted by id, so that the order of the input changes no result."""
        names = texts(ids)
        given = {name: np.fromiter(values, object) for name, values in columns.items()}
        for name, values in given.items():
            if len(values) != len(names):
                raise PmerError(f"there are {len(names)} recordings, but {len(values)} {name}")
        times = {
            name: given.pop(name).astype(float) if name in given else np.full(len(names), math.nan)
            for name in ("starts", "ends")
        }
        empty = dict.fromkeys(
            ["paths", "speakers", "emotions", "groups", "corpora"], blanks(len(names))
        )
        unsorted = cls(names, imported=imported, **(empty | given | times))
        recordings = unsorted.take(np.argsort(names, kind="stable"))
        recordings.check_distinct()
        return recordings

    def __len__(self) -> int:
        return len(self.ids)

    @property
    def source(self) -> Source:
        return self.imported.signature.source if self.imported else "audio"

    @property
    def voices(self) -> Array:
        """Speaker ids made distinct between corpora."""
        scoped = (self.speakers != "") & (self.corpora != "")
        return np.where(scoped, self.corpora + "/" + self.speakers, self.speakers)

    @property
    def units(self) -> Array:
        """What stays together in a fold: a song's group, or else the song alone."""
        return np.where(self.groups == "", "song " + self.ids, "group " + self.groups)

    def columns(self) -> dict[str, Array]:
        return {
            each.name: getattr(self, each.name) for each in fields(self) if each.name != "imported"
        }

    def take(self, rows: Array) -> Recordings:
        taken = {name: values[rows] for name, values in self.columns().items()}
        return Recordings(**taken, imported=self.imported and self.imported.take(rows))

    def as_corpus(self, name: str) -> Recordings:
        """With ids and speakers that no other corpus shares."""
        corpora = np.where(self.corpora == "", name, self.corpora)
        return replace(self, ids=f"{name}/" + self.ids, corpora=corpora)

    def check_distinct(self) -> None:
        ordered = np.sort(self.ids)
        if len(twice := np.unique(ordered[1:][ordered[1:] == ordered[:-1]])):
            raise DataError([f"two recordings have the id {name}" for name in twice])


def join(parts: Sequence[Recordings]) -> Recordings:
    if len(parts) == 1:
        return parts[0]
    if len({part.source for part in parts}) > 1:
        raise PmerError("audio, imported frames and ready vectors cannot be mixed in one run")
    imported = None
    if tables := [part.imported for part in parts if part.imported]:
        signature = tables[0].signature
        clips = chain.from_iterable(table.conform(signature).clips() for table in tables)
        imported = collect(clips, signature.source, signature.columns)
    columns: dict[str, Any] = {
        name: np.concatenate([getattr(part, name) for part in parts]) for name in parts[0].columns()
    }
    return Recordings.of(imported=imported, **columns)
