"""EMO-DB: 03a01Fa.wav is speaker 03, text a01, emotion F, take a."""

from pathlib import Path

from pmer.data.recordings import Recordings
from pmer.experiments.corpora.layout import labelled_by_name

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
    return labelled_by_name(folder, r"(\d\d)[ab]\d\d([WLEAFTN])[a-z]", "EMO-DB", _EMOTIONS)
