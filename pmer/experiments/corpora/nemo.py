"""nEMO: EB0_anger_1.wav is speaker EB0, emotion anger, sentence 1."""

from pathlib import Path

from pmer.data.recordings import Recordings
from pmer.experiments.corpora.layout import labelled_by_name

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
    return labelled_by_name(
        folder, rf"([A-Z]{{2}}\d)_({'|'.join(_EMOTIONS)})_\d+", "nEMO", _EMOTIONS
    )
