"""Turns that other tools found: RTTM, Praat TextGrids, ELAN files and Audacity label tracks."""

import math
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from pmer.data.folders import without_extension
from pmer.errors import PmerError
from pmer.io.tables import text_lines
from pmer.speech.exports import rttm_field

_SUFFIXES = (".rttm", ".textgrid", ".eaf", ".txt")
# Such a tier is no speaker's own, so its labels may name the speakers.
_SHARED_TIER = re.compile(
    r"(speaker|spk|turn|segment|utterance|sentence|silence|label|diari[sz]ation)s?|default|speech",
    re.IGNORECASE,
)
_NOT_TURNS = re.compile(r"\b(word|phone|phoneme|syllable|comment|note)s?$", re.IGNORECASE)
_PAUSE = re.compile(r"\W*(sil|silent|silence|sp|p|pause|noise|music)\W*", re.IGNORECASE)
# What Praat's and Audacity's detectors write, and emotions, which as speakers would cancel out.
_NO_NAME = re.compile(
    r"sound(ing)?( \d+)?|speech|cluster \d.*|neutral|angry|anger|happy|joy|sad|anxious|fear",
    re.IGNORECASE,
)
_NOT_A_TURN = re.compile(r"[;#].*|(?!SPEAKER$)[A-Z][A-Z/_-]+")  # comments, and RTTM's other types


class GivenTurn(NamedTuple):
    start: float
    end: float
    speaker: str  # empty where the file does not say


def read_turns(source: Path, recordings: Iterable[str]) -> dict[str, list[GivenTurn]]:
    """The turns, in order of time, of each named recording that a file or folder has any for."""
    names, files = set(recordings), [source]
    if source.is_dir():
        files = sorted(path for path in source.rglob("[!.]*") if path.suffix.lower() in _SUFFIXES)
    found: dict[str, list[GivenTurn]] = {}
    origins: dict[str, Path] = {}
    owners = _owners(names)
    for path in files:
        place = path.relative_to(source if source.is_dir() else source.parent)
        title = place.with_suffix("").as_posix().removesuffix(".labels")
        if path.suffix.lower() == ".rttm":
            parts = _rttm(path)
        elif path == source or _candidates(title, owners):
            parts = {title: _one_recording(path)}
        else:
            continue
        for key, turns in parts.items():
            candidates = _candidates(key, owners)
            if not candidates and len(parts) == 1:  # diarisers write "waveform" for audio in memory
                alone = path == source and len(names) == 1
                candidates = names if alone else _candidates(title, owners)
            if len(candidates) > 1:
                raise PmerError(f"{path}: {key} could be {' or '.join(sorted(candidates)[:2])}")
            for name in candidates:
                if name in found:
                    raise PmerError(f"both {origins[name]} and {path} hold the turns of {name}")
                found[name], origins[name] = sorted(set(turns)), path
    if not found:
        raise PmerError(
            f"{source} has turns for none of the recordings, such as {min(names)}: name each "
            "RTTM recording, TextGrid, .eaf or Audacity .txt file as its audio is named"
        )
    return found


def _key(name: str) -> str:
    return unicodedata.normalize("NFC", rttm_field(without_extension(name)))


def _owners(names: set[str]) -> dict[str, set[str]]:
    """The recordings that go by each whole name or, failing that, by each last part of one."""
    owners = defaultdict(set)
    for name in names:
        owners[_key(name).rpartition("/")[2]].add(name)
    return owners | {_key(name): {name} for name in names} | {name: {name} for name in names}


def _candidates(title: str, owners: dict[str, set[str]]) -> set[str]:
    keys = (title, _key(title), _key(title).rpartition("/")[2])
    return next((owners[key] for key in keys if key in owners), set())


def _one_recording(path: Path) -> list[GivenTurn]:
    match path.suffix.lower():
        case ".txt":
            return _labelled_by_speaker(_audacity(path))
        case ".textgrid":
            read = _textgrid_tiers
        case ".eaf":
            read = _eaf_tiers
        case _:
            raise PmerError(
                f"{path}: turns come from .rttm, .TextGrid, .eaf or Audacity .txt files"
            )
    try:
        tiers = list(read(path))
    except Exception as error:  # neither library has an error of its own for a damaged file
        raise PmerError(f"cannot read {path}: {getattr(error, 'strerror', error)}") from None
    turns = []
    for name, intervals in tiers:
        spoken = [GivenTurn(*each) for each in intervals if not _PAUSE.fullmatch(each[2])]
        if _SHARED_TIER.fullmatch(name.strip()):
            turns += _labelled_by_speaker(spoken)
        elif not _NOT_TURNS.search(name):
            turns += [turn._replace(speaker=name.strip()) for turn in spoken]
    if not turns and any(_NOT_TURNS.search(name) for name, _ in tiers):
        raise PmerError(f"{path} has no tier of turns: words and phones are too short to judge")
    return turns


def _labelled_by_speaker(intervals: Iterable[GivenTurn]) -> list[GivenTurn]:
    """Labels are speakers where they are names that recur, and not what was said or numbers."""
    turns = [turn for turn in intervals if not _PAUSE.fullmatch(turn.speaker)]
    exported = [re.fullmatch(r".* \[(.+)\]", turn.speaker) for turn in turns]
    if all(exported):
        return [t._replace(speaker=m[1]) for t, m in zip(turns, exported, strict=True) if m]
    # These labels are typed one by one, so "Ann" and "ann." are one name.
    keys = [unicodedata.normalize("NFKC", turn.speaker).casefold().strip(" .") for turn in turns]
    spellings: dict[str, str] = {}
    for key, turn in zip(keys, turns, strict=True):
        spellings.setdefault(key, turn.speaker.strip())
    if len(spellings) > max(2, 0.75 * len(turns)) or any(
        len(key.split()) > 3 or _NO_NAME.fullmatch(key) for key in spellings
    ):
        spellings = {}
    return [t._replace(speaker=spellings.get(key, "")) for t, key in zip(turns, keys, strict=True)]


def _textgrid_tiers(path: Path) -> Iterator[tuple[str, list[tuple[float, float, str]]]]:
    from praatio import textgrid

    for tier in textgrid.openTextgrid(str(path), False, "silence", "rename").tiers:
        if isinstance(tier, textgrid.IntervalTier):
            yield tier.name, list(tier.entries)


def _eaf_tiers(path: Path) -> Iterator[tuple[str, list[tuple[float, float, str]]]]:
    """Tiers that depend on another, such as translations, repeat its turns."""
    from pympi import Eaf

    eaf = Eaf(str(path), suppress_version_warning=True)
    origin = int(eaf.media_descriptors[0].get("TIME_ORIGIN", 0)) if eaf.media_descriptors else 0
    for name in eaf.get_tier_names():
        about = eaf.get_parameters_for_tier(name)
        if not about.get("PARENT_REF") and not _NOT_TURNS.search(name):
            entries = eaf.get_annotation_data_for_tier(name)
            yield (
                about.get("PARTICIPANT") or name,
                [((origin + a) / 1000, (origin + b) / 1000, text or "") for a, b, text in entries],
            )


def _audacity(path: Path) -> Iterator[GivenTurn]:
    for number, line in enumerate(text_lines(path), 1):
        fields = line.strip().split(maxsplit=2)
        if fields and fields[0] != "\\":  # which starts a label's range of frequencies
            start, end = _times(fields[:2], f"{path} line {number}", "a start, an end and a label")
            if end < start:
                raise PmerError(f"{path} line {number}: it ends before it starts")
            if end > start:  # a point is no turn
                yield GivenTurn(start, end, "".join(fields[2:]))


def _rttm(path: Path) -> dict[str, list[GivenTurn]]:
    turns = defaultdict(list)
    for number, line in enumerate(text_lines(path), 1):
        fields = line.split()
        if fields and not _NOT_A_TURN.fullmatch(fields[0]):
            times = fields[3:5] if 8 <= len(fields) <= 10 and fields[0] == "SPEAKER" else []
            start, length = _times(times, f"{path} line {number}", "RTTM's ten fields")
            # pmer's own files have the speaker in the sixth field, which others leave empty.
            speaker = next((name for name in (fields[5], fields[7]) if name != "<NA>"), "")
            if length:
                turns[fields[1]].append(GivenTurn(start, start + length, speaker))
    return turns


def _times(fields: list[str], where: str, wanted: str) -> tuple[float, float]:
    try:
        first, second = (float(field.replace(",", ".")) for field in fields)
    except ValueError:
        raise PmerError(f"{where}: expected {wanted}, with times in seconds") from None
    if not (0 <= first < math.inf and 0 <= second < math.inf):
        raise PmerError(f"{where}: a time is negative or not finite")
    return first, second
