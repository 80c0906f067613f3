"""The exceptions that pmer raises on purpose."""

import signal
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from numbers import Real
from typing import Any


class PmerError(Exception):
    """A problem that the user can mend. The message names its cause."""


class UsageError(PmerError):
    """A request that cannot be right, whatever the files hold."""


class WriteError(PmerError):
    """An output could not be written; what was there before is untouched."""


class DataError(PmerError):
    """Everything that is wrong with some input."""

    _SHOWN = 10

    def __init__(self, problems: list[str]) -> None:
        super().__init__(problems)
        self.problems = problems

    def __str__(self) -> str:
        lines = self.problems[: self._SHOWN]
        if len(self.problems) > self._SHOWN:
            lines.append(f"and {len(self.problems) - self._SHOWN} more (see `pmer validate`)")
        return "\n".join(lines)


@contextmanager
def uninterrupted() -> Iterator[None]:
    """Put off Ctrl-C and SIGTERM until the block ends, for code that cannot take an exception."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    caught: list[int] = []
    handlers = {
        number: signal.signal(number, lambda number, _: caught.append(number))
        for number in (signal.SIGINT, signal.SIGTERM)
        if signal.getsignal(number) is not None
    }
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
        if caught:
            signal.raise_signal(caught[0])


def whole(value: Any, name: str) -> Any:
    """A count from a Python caller as an int, or None if it is None."""
    if value is None:
        return None
    if isinstance(value, bool) or not isinstance(value, Real) or value < 1 or value % 1:
        raise UsageError(f"{name} must be a whole number of at least 1, not {value!r}")
    return int(float(value))


def causes_by_id(ids: Iterable[str], errors: Iterable[str]) -> dict[str, str]:
    """The items that were skipped; the others have an empty error."""
    return {name: error for name, error in zip(ids, errors, strict=True) if error}


class Problems:
    """Collects errors, so that the user hears of all of them in one go.

    A `patient` collector never raises, so a reader that is given one returns what it could read.
    """

    def __init__(self, patient: bool = False) -> None:
        self.messages: list[str] = []
        self._patient = patient

    def add(self, message: str) -> None:
        self.messages.append(message)

    @contextmanager
    def collect(self) -> Iterator[None]:
        try:
            yield
        except DataError as error:
            self.messages += error.problems
        except PmerError as error:
            self.add(str(error))

    def raise_any(self) -> None:
        if self.messages and not self._patient:
            raise DataError(self.messages)
