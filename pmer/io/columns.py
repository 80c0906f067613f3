"""The one place that decides what each column of a table is."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from fnmatch import fnmatchcase

from pmer.errors import PmerError, UsageError

_FILES = "file filename filepath wav wavpath wavfile wavfilename audio audiopath audiofile"
_FILES += " audiofilepath audiofilename soundfile"
# Each role's names in other tools, in ranks: a later rank counts only where no earlier one does.
_USUAL_NAMES = {
    "path": [_FILES],
    "id": ["song", "uttid utt utteranceid segmentid clipid songid trackid musicid", "name"],
    "song": [
        "songid songname track trackid musicid clip clipid stimulus stimulusid stim excerpt",
        f"path {_FILES} sound stimfile stimulusfile",
        "id item name title",
    ],
    "start": ["starttime begin begintime onset onsettime tmin xmin segmentstart", "offset"],
    "end": ["endtime stop stoptime tmax xmax segmentend offsettime", "offset"],
    "duration": ["dur", "length"],
    "channel": ["chan channelid"],
    "speaker": ["speakerid speakername spk spkid spkr clientid actor actorid talker"],
    "emotion": ["emo emotionlabel emotions", "label"],
    "group": [],
    "corpus": [],
    "listener": [
        "listenerid workerid participant participantid rater raterid annotator annotatorid",
        "subject subjectid user userid worker pid prolificpid respondent respondentid",
        "responseid",
    ],
    "valence": ["valencemean meanvalence valencerating valenceresponse valencesliderresponse"],
    "arousal": ["arousalmean meanarousal arousalrating arousalresponse arousalsliderresponse"],
    "scale_low": [],
    "scale_high": [],
}
_UNIT = re.compile(r"[\W_]+(?:(ms|msec|millis|milliseconds)|s|sec|secs|seconds)\W*$")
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
    for rank in range(4):
        for role in roles:
            usual = " ".join([_key(role), *_USUAL_NAMES.get(role, ())][rank : rank + 1]).split()
            fill(role, [name for name in free if keys[name] in usual])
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


def is_known(name: str) -> bool:
    return name in _USUAL_NAMES or bool(candidates([name], _USUAL_NAMES))


def seconds_per_unit(name: str) -> float:
    """Of a column of times, as in start_ms."""
    return 0.001 if (unit := _UNIT.search(name)) and unit[1] else 1


def _key(name: str) -> str:
    """StartTime, start_time and "Start time (s)" are one name."""
    return re.sub(r"[\W_]", "", _UNIT.sub("", name))
