"""EMO-DB: 03a01Fa.wav is speaker 03, text a01, emotion F, take a."""

from pathlib import Path

from pmer.corpora.layout import files_named
from pmer.data.recordings import Recordings

CLIPS = 535
# The letters are German: Wut, Langeweile, Ekel, Angst, Freude, Trauer.
_EMOTIONS = {
    "W": "angry",
    "L": "bored",
    "E": "disgusted",
    "A": "anxious",
    "F": "happy",
    "T": "sad",
    "N": "neutral",
}


def read(folder: Path) -> Recordings:
    files = files_named(folder, r"(\d\d)[ab]\d\d([WLEAFTN])[a-z]", "EMO-DB")
    return Recordings.of(
        files,
        paths=[path for _, path in files.values()],
        speakers=[name[1] for name, _ in files.values()],
        emotions=[_EMOTIONS[name[2]] for name, _ in files.values()],
    )
