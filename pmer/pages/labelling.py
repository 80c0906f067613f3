"""A session that asks about the most informative clip, and shows the groups as they settle."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

import numpy as np

from pmer.arrays import Array
from pmer.data.labels import one_spelling
from pmer.errors import UsageError
from pmer.io.audio import MIXED
from pmer.io.tables import clean, spelling_key
from pmer.pages.page import colour, plain
from pmer.pages.session import Session
from pmer.pages.store import Row, Store
from pmer.speech.collection import Collection
from pmer.speech.labels import ClipIndex, label_table
from pmer.speech.results import Clips

_LONGEST_WORD = 100


class Label(NamedTuple):
    emotion: str  # empty in a row that is yet to be filled in
    clips: Sequence[int]  # none for other audio; several for a span that holds several turns


class LabelFile(Store[Label]):
    ANSWER = ("emotion",)
    COLUMNS = ("id", "emotion", "path", "start", "end", "time", "by")

    def __init__(self, path: Path, clips: Clips) -> None:
        super().__init__(path)
        self._index = ClipIndex(clips)

    def _read(self) -> list[Row[Label]]:
        table, rows = label_table(self.path), []
        for record in table.records():
            with table.problems.collect():
                # They are written back under pmer's names, which mean seconds.
                names = [name for name in ("start", "end", "duration") if name in record]
                times = {name: table.seconds(record[name], name) for name in names}
                label = Label(record["emotion"], self._index.find(table, record))
                rows.append(Row(label, record | times))
        return rows


class LabellingSession(Session[Label]):
    """Its items are the clips. A cluster is the clips that the model now gives one emotion."""

    TEMPLATE, ANSWERED = "label.html", "labelled"
    ACTIONS: ClassVar = Session.ACTIONS | {
        "label": {"item": int, "word": str},
        "name_cluster": {"cluster": int, "word": str},
    }

    def __init__(self, collection: Collection, store: LabelFile, given: Mapping[int, str]) -> None:
        """`given` are labels from the table of recordings, which the file's overrule."""
        super().__init__(collection.clips, store)
        self._collection, self._given = collection, given
        self.unusable = collection.skipped
        self._words: dict[
            str, str
        ] = {}  # by spelling; it only grows, so that keys keep their words
        self._clusters = np.full(len(self.clips), -1)  # as the page last saw them
        self._notes: list[str] = []

    def page_values(self) -> dict[str, Any]:
        names = self.clips.ids.tolist()
        return {
            "feedback": True,
            "data": {"names": names},
            "notes": self._notes,
            "skipped": self.unusable,
        }

    def label(self, item: int, word: str) -> str:
        word = self._spelt(word)
        rows = {self._clip_of(item): [self._row(item, word, "ear")]}
        self._answer(f"the label of {self._name(item)}", rows)
        return f"Saved {self._name(item)}: {word}."

    def name_cluster(self, cluster: int, word: str) -> str:
        """Labels that were given by ear stay, those of another run included."""
        word, answers = self._spelt(word), self._answers()
        members = np.flatnonzero(self._clusters == cluster).tolist() if cluster >= 0 else []
        heard = {*self._given, *(item for item, row in answers.items() if _by(row) == "ear")}
        items = [item for item in members if item not in heard]
        if not items:
            raise UsageError("that cluster has no clips left to name.")
        rows = {item: [self._row(item, word, "cluster")] for item in items}
        count = self._answer(f"naming a cluster {word}", rows, as_seen=True)
        return f"Saved {count} clip{'s' * (count != 1)} as {word}."

    def remove(self, item: int) -> str:
        if (row := self._answers().get(item)) and len(row.judgement.clips) > 1:
            raise UsageError(
                "its row covers other clips too: label this one anew, or edit the file."
            )
        return super().remove(item)

    def _blank(self, item: int) -> list[Row[Label]]:
        """A row stays, without its label, if it holds notes of the user's."""
        row = self._answers().get(item)
        own = (*self.store.COLUMNS, "channel")
        noted = row and any(text for name, text in row.cells.items() if name not in own)
        return [self._row(item, "", "")] if noted else []

    def _spelt(self, word: str) -> str:
        word = " ".join(clean(word).split())
        if not 0 < len(word) <= _LONGEST_WORD:
            raise UsageError(f"a label has 1 to {_LONGEST_WORD} characters.")
        return self._words.get(spelling_key(word), word)

    def _row(self, item: int, word: str, by: str) -> Row[Label]:
        clips, (start, end) = self.clips, self._collection.spans[item].round(3).tolist()
        cells = {"id": clips.ids[item], "path": clips.paths[item], "start": start, "end": end}
        if clips.channels[item] != MIXED:
            cells["channel"] = int(clips.channels[item])
        return self.store.new_row(Label(word, [item]), emotion=word, by=by, **cells)

    def _name(self, item: int) -> str:
        return self.clips.ids[item]

    def _usable(self) -> Array:
        """A clip that the table of recordings labels is not asked about."""
        return super()._usable() & ~np.isin(self._items, list(self._given))

    def _item_of(self, row: Row[Label]) -> int | None:
        return row.judgement.clips[0] if len(row.judgement.clips) == 1 else None

    def _answers(self) -> dict[int, Row[Label]]:
        rows = (row for row in self._rows if row.judgement.emotion)
        errors = self._collection.errors
        return {clip: row for row in rows for clip in row.judgement.clips if not errors[clip]}

    def _view(self, answers: dict[int, Row[Label]], waiting: Array) -> dict[str, Any]:
        labels = {**self._given, **{item: row.judgement.emotion for item, row in answers.items()}}
        labels = dict(zip(labels, one_spelling(list(labels.values())), strict=True))
        found = self._collection.predict(labels)
        if self._current is None and waiting.any():
            self._current = next(map(int, self._collection.next_to_label(labels, 1, waiting)), None)
        for name in found.names:
            self._words.setdefault(spelling_key(name), name)
        numbers = {key: number for number, key in enumerate(self._words)}
        number_of = {name: numbers[spelling_key(name)] for name in found.names}
        self._clusters = np.array([number_of.get(name, -1) for name in found.emotions])
        self._notes = list(found.notes)
        columns = map(plain, (self._clusters, found.plane, found.confidence))
        return {
            "words": [
                {"name": word, "colour": colour(n)} for n, word in enumerate(self._words.values())
            ],
            "clips": [clip if clip[0] >= 0 else None for clip in zip(*columns, strict=True)],
            "answers": [
                self._shown(item, word=labels[item], by=_by(row)) for item, row in answers.items()
            ],
        }


def _by(row: Row[Label]) -> str:
    """A row of the user's own making counts as heard."""
    return "cluster" if row.cells.get("by") == "cluster" else "ear"
