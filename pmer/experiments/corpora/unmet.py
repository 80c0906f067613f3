"""Further speech, on which the starter models are trained and measured."""

import re
from pathlib import Path

from pmer.data.folders import audio_files
from pmer.data.recordings import Recordings
from pmer.errors import PmerError

_AESDD = {"a": "angry", "d": "disgusted", "f": "anxious", "h": "happy", "s": "sad"}
_URDU = {"A": "angry", "H": "happy", "N": "neutral", "S": "sad"}
# Its makers call the fifth "disappointed".
_INDOWAVE = {"1": "neutral", "2": "happy", "3": "surprised", "4": "disgusted", "5": "sad"}
# Anger, elation, fear, neutral and sadness, of its 30 kinds
_EMOGATOR = {"03": "angry", "13": "happy", "15": "anxious", "18": "neutral", "24": "sad"}


def read_aesdd(folder: Path) -> Recordings:
    """`a03 (4).wav` is anger, sentence 3, speaker 4."""
    return _read(folder, r"(?P<emotion>[adfhs])\d+ ?\((?P<speaker>\d)\).*", "AESDD", _AESDD)


def read_urdu(folder: Path) -> Recordings:
    return _read(folder, r"(?P<speaker>S[MF]\d+)_F\d+_(?P<emotion>[AHNS])\d+", "URDU", _URDU)


def read_indowave(folder: Path) -> Recordings:
    pattern = r"(?P<speaker>\d\d)-0(?P<emotion>[1-5])-\d\d-\d\d"
    return _read(folder, pattern, "IndoWaveSentiment", _INDOWAVE)


def read_emogator(folder: Path) -> Recordings:
    """Vocal bursts, not speech, but by hundreds of people on their own microphones."""
    pattern = rf"(?P<speaker>\d{{6}})-(?P<emotion>{'|'.join(_EMOGATOR)})-\d"
    return _read(folder, pattern, "EmoGator", _EMOGATOR)


def read_librispeech(folder: Path) -> Recordings:
    """Audiobooks have no labels of emotion, and are taken as neutral."""
    return _read(folder, r"(?P<speaker>\d+)-\d+-\d+(?P<emotion>)", "LibriSpeech", {"": "neutral"})


def _read(folder: Path, pattern: str, corpus: str, emotions: dict[str, str]) -> Recordings:
    names = {path: re.fullmatch(pattern, path.stem) for path in audio_files(folder.resolve())}
    if not (found := {path: name for path, name in names.items() if name}):
        raise PmerError(f"{folder} holds no files named as {corpus}'s are")
    return Recordings.of(
        (path.stem for path in found),
        paths=[str(path) for path in found],
        speakers=[name["speaker"] for name in found.values()],
        emotions=[emotions[name["emotion"]] for name in found.values()],
    )
