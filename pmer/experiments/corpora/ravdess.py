"""RAVDESS: a name is modality-channel-emotion-intensity-statement-repetition-actor."""

from pathlib import Path

from pmer.data.recordings import Recordings
from pmer.experiments.corpora.layout import files_named

CLIPS = 1440
_EMOTIONS = ("neutral", "calm", "happy", "sad", "angry", "anxious", "disgusted", "surprised")


def read(folder: Path) -> Recordings:
    """Speech alone, not song. Modality 01 is a video's sound; the audio-only 03 is preferred."""
    files = files_named(folder, r"0[13]-(01-0([1-8])-\d\d-\d\d-\d\d-(\d\d))", "RAVDESS")
    takes = {f"03-{files[stem][0][1]}": files[stem] for stem in sorted(files)}
    return Recordings.of(
        takes,
        paths=[path for _, path in takes.values()],
        speakers=[name[3] for name, _ in takes.values()],
        emotions=[_EMOTIONS[int(name[2]) - 1] for name, _ in takes.values()],
    )


def pair_of(speaker: str) -> int:
    """Odd actors are men and even ones women, so folds of pairs are balanced."""
    return (int(speaker) - 1) // 2
