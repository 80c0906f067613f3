"""nEMO: EB0_anger_1.wav is speaker EB0, emotion anger, sentence 1."""

from pathlib import Path

from pmer.corpora.layout import files_named
from pmer.data.recordings import Recordings

CLIPS = 4481
SPEAKERS = 9
_EMOTIONS = {
    "anger": "angry",
    "fear": "anxious",
    "happiness": "happy",
    "neutral": "neutral",
    "sadness": "sad",
    "surprised": "surprised",
}


def read(folder: Path) -> Recordings:
    files = files_named(folder, rf"([A-Z]{{2}}\d)_({'|'.join(_EMOTIONS)})_\d+", "nEMO")
    return Recordings.of(
        files,
        paths=[path for _, path in files.values()],
        speakers=[name[1] for name, _ in files.values()],
        emotions=[_EMOTIONS[name[2]] for name, _ in files.values()],
    )
