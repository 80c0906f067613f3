"""Numbers and times as people write them."""

import re
from contextlib import suppress

import numpy as np

from pmer.arrays import Array
from pmer.errors import PmerError
from pmer.limits import MAX_VALUE

INVISIBLE = " \t\r\n\u00a0\u200b\u202f\ufeff"
_PLAIN_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?", re.ASCII)
_GROUPED_NUMBER = re.compile(r"[+-]?[1-9]\d{0,2}([.,' \u00a0\u202f’])\d{3}(\1\d{3})*([.,]\d+)?")
_DECIMAL_OR_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
_NUMBER_CHARACTERS = str.maketrans("", "", "0123456789+-.eE")


class Numbers:
    """Those of one table, whose cells `separator` parts; a workbook has none.

    `what` names a cell in messages.
    """

    def __init__(self, separator: str) -> None:
        self._usual_mark = "," if separator == ";" else "."
        self._marks = set() if separator else {"."}  # decimal marks that are beyond doubt
        self._doubts: dict[str, str] = {}  # for each mark, where it might group thousands

    def number(self, text: str, what: str) -> float:
        plain = text = text.strip(INVISIBLE).removeprefix("'").replace("−", "-")
        if not text:
            raise PmerError(f"{what} is empty")
        if _DECIMAL_OR_THOUSANDS.fullmatch(text):
            self._doubts.setdefault(text[-4], f"{what} is {text}")
        else:
            grouped = _GROUPED_NUMBER.fullmatch(text)
            if grouped and (grouped[3] or "_")[0] != grouped[1]:
                plain = text.replace(grouped[1], "")
                self._marks.update({",": ".", ".": ","}.get(grouped[1], ""))
            self._marks.update(mark for mark in ".," if mark in plain)
        plain = plain.replace(",", ".")
        if not _PLAIN_NUMBER.fullmatch(plain):
            raise PmerError(f"{what} is {text[:60]!r}, which is not a number")
        if not abs(value := float(plain)) <= MAX_VALUE:
            raise PmerError(f"{what} is {text[:60]}, over the limit of {MAX_VALUE}")
        return value

    def bare(self, cells: list[str]) -> Array | None:
        """Once the point is known to be the decimal mark, rows of bare numbers go at C speed."""
        if "." in self._marks and not "".join(cells).translate(_NUMBER_CHARACTERS):
            with suppress(ValueError):
                if np.abs(values := np.array(cells, np.float64)).max() <= MAX_VALUE:
                    return values
        return None

    def seconds(self, text: str, what: str) -> float:
        """From seconds, m:ss or h:mm:ss, which may follow pandas' "0 days"."""
        days, _, clock = text.replace(" day ", " days ").rpartition(" days ")
        parts = clock.split(":", 2)
        if len(parts) > 1 and parts[-1][:1].isdigit():  # here no mark can group thousands
            parts[-1] = "0" + parts[-1].replace(",", ".")
        whole_days, *numbers = (self.number(part, what) for part in [days or "0", *parts])
        if min(whole_days, *numbers) < 0 or text.startswith("-0:"):
            raise PmerError(f"{what} is negative")
        return 86_400 * whole_days + sum(n * 60**place for place, n in enumerate(numbers[::-1]))

    def ambiguities(self) -> list[str]:
        """1,234 has a decimal comma only where the rest of the file agrees."""
        found = []
        for mark, place in self._doubts.items():
            other = "." if mark == "," else ","
            usual = mark in (self._usual_mark, ".") and other not in self._doubts
            if other in self._marks or not (mark in self._marks or usual):
                found.append(
                    f"{place}, where {mark!r} may mark decimals or thousands: save the numbers "
                    "with one decimal mark and no thousands separator"
                )
        return found
