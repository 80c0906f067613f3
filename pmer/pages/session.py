"""Answering, skipping, undoing and redoing, whatever is asked and whatever comes next."""

from abc import ABC, abstractmethod
from collections import defaultdict
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar

import numpy as np

from pmer.arrays import Array
from pmer.data.recordings import Recordings
from pmer.errors import PmerError, UsageError
from pmer.pages.sounds import excerpt
from pmer.pages.store import Row, Store

EXCERPT_SECONDS = 30


@dataclass(frozen=True)
class Step[Judgement]:
    """A change. Taking it gives the step that reverses it, so undo and redo are steps too."""

    name: str
    current: int | None  # the item to ask about afterwards; None for the best one
    skipped: frozenset[int]
    rows: dict[int, list[Row[Judgement]]] = field(default_factory=dict)  # by item
    expected: dict[int, list[Row[Judgement]]] = field(default_factory=dict)  # or it is left alone


class Session[Judgement](ABC):
    """An item is what the page asks about; the page knows it by its number alone.

    Each action returns what the page should say.
    """

    TEMPLATE: ClassVar[str]
    ANSWERED: ClassVar[str]  # "rated" or "labelled"
    ACTIONS: ClassVar[dict[str, dict[str, type]]] = {  # the methods that the page may call
        "skip": {"item": int},
        "unskip": {},
        "remove": {"item": int},
        "undo": {},
        "redo": {},
    }

    def __init__(self, clips: Recordings, store: Store[Judgement]) -> None:
        if clips.imported:
            raise PmerError("judging by ear needs the audio, not its features")
        self.clips, self.store = clips, store
        self.unusable: dict[str, str] = {}
        self.version = 0  # counts the changes, so that a page that missed one is known
        self._items = np.arange(len(clips))  # each item's clip
        self._rows = store.rows()
        self._current: int | None = None  # it stays while earlier answers are changed
        self._skipped = frozenset[int]()
        self._undo: list[Step[Judgement]] = []
        self._redo: list[Step[Judgement]] = []

    @abstractmethod
    def page_values(self) -> dict[str, Any]:
        """For the template."""

    @abstractmethod
    def _name(self, item: int) -> str: ...

    @abstractmethod
    def _item_of(self, row: Row[Judgement]) -> int | None:
        """None for a row that is about something else, or is someone else's."""

    @abstractmethod
    def _view(self, answers: dict[int, Row[Judgement]], waiting: Array) -> dict[str, Any]:
        """What the page shows. Without a current item, this picks one of those `waiting`."""

    def open(self) -> None:
        """Any fault shows here, and not on the page."""
        self.state()
        self._rows = self.store.change(self._tidied)

    def state(self) -> dict[str, Any]:
        answers, waiting = self._answers(), self._usable()
        waiting[[*answers, *self._skipped]] = False
        if self._current is not None and not waiting[self._current]:
            self._current = None
        view = self._view(answers, waiting)
        return view | {
            "version": self.version,
            "progress": self.progress(answers),
            "current": None if self._current is None else self._shown(self._current),
            "skipped": (skipped := len(self._skipped - set(answers))),
            "ending": "" if self._current is not None else self._ending(skipped),
            "undo": self._undo[-1].name if self._undo else None,
            "redo": self._redo[-1].name if self._redo else None,
        }

    def progress(self, answers: dict[int, Row[Judgement]] | None = None) -> str:
        count = len(self._answers() if answers is None else answers)
        return f"{count} of {self._usable().sum()} {self.ANSWERED}"

    def sound(self, item: int) -> bytes:
        return excerpt(self.clips, self._clip_of(item), EXCERPT_SECONDS).content

    def skip(self, item: int) -> str:
        self._clip_of(item)
        self._do(Step(f"skipping {self._name(item)}", None, self._skipped | {item}))
        return f"Skipped {self._name(item)}."

    def unskip(self) -> str:
        self._do(Step("going back to the skipped ones", None, frozenset()))
        return ""

    def remove(self, item: int) -> str:
        self._clip_of(item)
        self._answer(f"removing the answer for {self._name(item)}", {item: self._blank(item)})
        return f"Removed the answer for {self._name(item)}."

    def undo(self) -> str:
        return self._reverse(self._undo, self._redo, "Undid")

    def redo(self) -> str:
        return self._reverse(self._redo, self._undo, "Redid")

    def _ending(self, skipped: int) -> str:
        if skipped:
            return f"Nothing new is left: {self.progress()}, and {skipped} skipped."
        return f"That was the last one: {self.progress()}. Thank you."

    def _blank(self, item: int) -> list[Row[Judgement]]:
        """What stays in the file of an answer that is removed."""
        return []

    def _tidied(self, rows: list[Row[Judgement]]) -> list[Row[Judgement]]:
        """The file's rows as they are written back."""
        return rows

    def _shown(self, item: int, **more: Any) -> dict[str, Any]:
        return {"key": item, "name": self._name(item)} | more

    def _usable(self) -> Array:
        return np.array([name not in self.unusable for name in self.clips.ids[self._items]])

    def _clip_of(self, item: int) -> int:
        if not 0 <= item < len(self._items) or self.clips.ids[self._items[item]] in self.unusable:
            raise UsageError(f"there is no item {item}")
        return int(self._items[item])

    def _answers(self) -> dict[int, Row[Judgement]]:
        return {item: row for row in self._rows if (item := self._item_of(row)) is not None}

    def _by_item(self, rows: list[Row[Judgement]]) -> dict[int | None, list[Row[Judgement]]]:
        found = defaultdict(list)
        for row in rows:
            found[self._item_of(row)].append(row)
        return found

    def _answer(
        self, name: str, rows: dict[int, list[Row[Judgement]]], as_seen: bool = False
    ) -> int:
        """How many items it changed. `as_seen` spares those that another run has answered."""
        seen = self._by_item(self._rows) if as_seen else {}
        expected = {item: seen[item] for item in rows if as_seen}
        return self._do(Step(name, self._current, self._skipped, rows, expected))

    def _do(self, step: Step[Judgement]) -> int:
        reverse = self._take(step)
        if reverse.rows or not step.rows:
            self._undo.append(reverse)
            self._redo.clear()
        return len(reverse.rows)

    def _reverse(self, source: list[Step[Judgement]], sink: list[Step[Judgement]], did: str) -> str:
        if not source:
            return ""
        reverse = self._take(source[-1])
        step = source.pop()
        if step.rows and not reverse.rows:
            return f"Kept a newer answer from elsewhere, in place of {step.name}."
        sink.append(reverse)
        kept = len(step.rows) - len(reverse.rows)
        return f"{did} {step.name}." + (f" Kept {kept} answered elsewhere since." if kept else "")

    def _take(self, step: Step[Judgement]) -> Step[Judgement]:
        replaced: dict[int, list[Row[Judgement]]] = {}

        def edit(rows: list[Row[Judgement]]) -> list[Row[Judgement]]:
            found, added = self._by_item(rows), []
            for item, new in step.rows.items():
                old = found[item]
                if self.store.same_answers(old, step.expected.get(item, old)):
                    replaced[item] = old
                    notes = old[-1].cells if old else {}  # the user's own columns stay
                    added += [replace(row, cells=notes | row.cells) for row in new]
            kept = [row for row in rows if self._item_of(row) not in replaced]
            return self._tidied(kept + added)

        if step.rows:
            self._rows = self.store.change(edit)
        reverse = Step(step.name, self._current, self._skipped, replaced, step.rows)
        self._current, self._skipped = step.current, step.skipped
        self.version += 1
        return reverse
