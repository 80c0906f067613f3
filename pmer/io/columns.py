"""The one place that decides what each column of a table is."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from fnmatch import fnmatchcase
from functools import lru_cache
from itertools import chain

from pmer.errors import PmerError, UsageError

_FILE = r"file|(file|wav|audio)(file)?(name|path)|(wav|audio|sound)file|wav|audio"
_AXIS = r"(mean|slider|rating)*({})(mean|avg|average|rating|slider|score|resp|response|keys)*"
# Each role's names in other tools, without case or punctuation, as regular expressions.
# A later one counts only where no column matches an earlier one.
_USUAL_NAMES = {
    "path": [r"(file|wav|audio)(file)?path", _FILE],
    "id": ["song", r"utt|(utt|utterance|segment|clip|song|track|music)id", "name|indexlevel0"],
    "song": [
        r"(song|track|music|clip|stimulus)id",
        r"(song|track|clip|stim|stimulus|excerpt)(name)?",
        rf"path|{_FILE}|sound|(song|stim|stimulus)file",
        r"id|item|name|title",
    ],
    "start": [r"(segment)?(start|begin|onset)(time)?|tmin|xmin", "offset"],
    "end": [r"(segment)?(end|stop)(time)?|offsettime|tmax|xmax", "offset"],
    "duration": ["dur", "length"],
    "channel": [r"chan|channel(id|index|number)"],
    "speaker": [r"(speaker|spk|spkr|client)id|spk|spkr", r"speakername|(actor|talker)(id)?"],
    "emotion": [r"emo|emotion(s|label|name|class|category)", "label"],
    "group": [],
    "corpus": [],
    "listener": [
        r"(listener|worker|participant|rater|annotator)(id)?",
        r"(listener|participant|rater)name|(subject|subj|user|respondent)(id)?|username",
        r"pid|prolificpid",
        "responseid",
    ],
    "valence": [_AXIS.format("valence"), "val|pleasantness"],
    "arousal": [_AXIS.format("arousal"), "aro|activation"],
    "axis": ["dimension|measure"],
    "scale_low": [],
    "scale_high": [],
}
_ROW_NUMBER = r"|unnamed\d+|index|indexlevel\d+|idx|row|rownumber"
# Columns that pmer has no use for, by what they would spoil if they were taken for others.
_OTHER_NAMES = {
    # Never features, even when they are numbers.
    "label": rf"{_ROW_NUMBER}|start|end|group|corpus|fold|split|sex|gender|frame(time|index)|"
    r"(class|target|label|category|emotion)(s|id|idx|index|code|num)?|(valence|arousal)(std|sd|var)",
    # What may differ between a listener's ratings of a song, and leave them ratings of one thing.
    "log": rf"{_ROW_NUMBER}|fingerprint|scale(low|high)|group|trial(number|index)?|repeat|order|"
    r"(start|end|recorded|reaction|response)?(date|time|datetime)(stamp)?|notes?|comments?|"
    r"dominance|liking|familiarity|confidence|tension|rt|"
    r".*(this(n|repn|trialn|index|rowt)|started|stopped|sliderrt|resprt|valencert|arousalrt)",
}
_TIME_WORD = re.compile(
    r"(^|[\W_])(t_?[012]|t?(start|begin|beg|onset|end|stop|finish|offset|from|to|until)"
    r"(time|s|ms|sec|sample|frame)?)($|[\W_])"
)
_UNIT = re.compile(
    r"[\W_]+(?:in_)?(?:(?P<ms>ms|msec|millis|milliseconds)|(?P<samples>samples?)|s|secs?|seconds)\W*$"
)
# These two take any number of columns, and patterns such as mfcc*.
_SETS = ("features", "ignore")

Choices = Mapping[str, Sequence[str]]
_choices: ContextVar[Choices] = ContextVar("columns")


@contextmanager
def columns(**theirs: str | Sequence[str]) -> Iterator[None]:
    """Name the columns of the tables read in this block: `columns(listener="who")`.

    An empty name says that there is no such column. `ignore` leaves columns out, and `features`
    picks those of ready vectors.
    """
    if unknown := set(theirs) - {*_USUAL_NAMES, *_SETS}:
        known = ", ".join([*_USUAL_NAMES, *_SETS])
        raise UsageError(f"pmer has no column {min(unknown)}; it has {known}")
    given = {
        role: [column_name(str(name)) for name in ([names] if isinstance(names, str) else names)]
        for role, names in theirs.items()
    }
    token = _choices.set({**choices(), **given})
    try:
        yield
    finally:
        _choices.reset(token)


def choices() -> Choices:
    """What `columns` was told. A new thread starts without it."""
    return _choices.get({})


def column_name(cell: str) -> str:
    cell = unicodedata.normalize("NFC", cell.replace("\ufeff", "").replace("\u200b", ""))
    return "_".join(cell.lower().split())


def picked(role: str, header: Iterable[str]) -> list[str]:
    """The columns that the user named for `features` or `ignore`."""
    patterns = [pattern for pattern in choices().get(role, ()) if pattern]
    return [n for n in header if any(n == each or fnmatchcase(n, each) for each in patterns)]


def candidates(header: Sequence[str], roles: Iterable[str]) -> dict[str, list[str]]:
    """For each role that the header can fill, its columns; more than one is an ambiguity.

    The user's choice comes first, then pmer's own name, then the field's usual names.
    """
    free = dict.fromkeys(name for name in header if name)
    found: dict[str, list[str]] = {}
    roles, chosen = list(roles), choices()

    def fill(role: str, names: list[str]) -> None:
        if names and role not in found:
            found[role] = names
            for name in names:
                del free[name]

    for name in picked("ignore", header):
        free.pop(name, None)
    for role in roles:
        fill(role, [name for name in free if name in chosen.get(role, ())])
    roles = [role for role in roles if "" not in chosen.get(role, ())]
    for role in roles:
        fill(role, [role] if role in free else [])
    keys = {name: _key(name) for name in free}
    for rank in range(5):
        for role in roles:
            if role in _USUAL_NAMES and rank < len(usual := [_key(role), *_USUAL_NAMES[role]]):
                matches = re.compile(usual[rank]).fullmatch
                fill(role, [name for name in free if matches(keys[name])])
    return found


def assign(header: Sequence[str], roles: Iterable[str], where: str) -> dict[str, str]:
    """The column of each role that has one."""
    found = candidates(header, roles)
    for role, names in found.items():
        if len(names) > 1:
            raise PmerError(
                f"{where}: {' and '.join(names)} may each be the {role}: "
                f"choose one, as in --column {role}={names[0]}"
            )
    return {role: names[0] for role, names in found.items()}


def is_label(name: str) -> bool:
    """Whether a column says something about a clip that must not be learnt from."""
    roles = ("id", "speaker", "emotion", "listener", "valence", "arousal")
    usual = chain(roles, *map(_USUAL_NAMES.__getitem__, roles), [_OTHER_NAMES["label"]])
    return bool(re.fullmatch("|".join(usual), _key(name)))


def is_log(name: str) -> bool:
    return bool(re.fullmatch(_OTHER_NAMES["log"], _key(name)))


def names_a_time(name: str) -> bool:
    return bool(_TIME_WORD.search(name))


@lru_cache
def time_unit(name: str) -> str:
    """The unit in a name such as start_ms: "ms", "samples", or "" for seconds."""
    return (unit.lastgroup or "") if (unit := _UNIT.search(name)) else ""


def _key(name: str) -> str:
    """StartTime, start_time and "Start time (s)" are one name."""
    return re.sub(r"[\W_]", "", _UNIT.sub("", name))
