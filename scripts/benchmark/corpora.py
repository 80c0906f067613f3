"""The real recordings that the benchmark uses, and tables of them."""

from pathlib import Path

import numpy as np

from pmer.arrays import Array
from pmer.data.recordings import Recordings
from pmer.experiments.corpora import emodb, ravdess, soundtracks
from pmer.experiments.protocols.request import Request
from pmer.io.audio import Audio
from pmer.io.tables import write_table

_AT_HAND = Request("benchmark", complete=True)  # nothing is downloaded


def german() -> Recordings:
    return emodb.read(_AT_HAND.folder("emodb"))


def english() -> Recordings:
    return ravdess.read(_AT_HAND.folder("ravdess"))


def film_music() -> Recordings:
    return soundtracks.read(_AT_HAND.folder("soundtracks"), None)[0]


def decoded(paths: Array, rate: int) -> list[Array]:
    clips = []
    for path in paths:
        with Audio(path) as audio:
            clips.append(audio.read(rate))
    return clips


def manifest(path: Path, clips: Recordings, copies: int = 1, labelled: bool = True) -> Path:
    """With several copies, each file has that many names, so that no cache knows it again."""
    rows = []
    for copy in range(copies):
        for row, name in enumerate(clips.ids):
            link = path.with_suffix("") / f"{copy}-{name}{Path(clips.paths[row]).suffix}"
            link.parent.mkdir(exist_ok=True)
            link.symlink_to(clips.paths[row])
            speaker = clips.speakers[row] and f"{copy}-{clips.speakers[row]}"
            rows.append((link.stem, str(link), speaker, clips.emotions[row]))
    columns = ["id", "path", "speaker", "emotion"][: 4 if labelled else 2]
    write_table(path, columns, [row[: len(columns)] for row in rows])
    return path


def ratings(path: Path, songs: Recordings, listeners: int = 1) -> Path:
    """Made-up ratings of the songs, as `manifest` names them."""
    rng = np.random.default_rng(0)
    moods = rng.uniform(-0.7, 0.7, (len(songs), 2))
    rows = [
        (f"p{listener}", f"0-{song}", *(mood + rng.uniform(-0.3, 0.3, 2)), -1, 1)
        for listener in range(listeners)
        for song, mood in zip(songs.ids, moods, strict=True)
    ]
    write_table(path, ["listener", "song", "valence", "arousal", "scale_low", "scale_high"], rows)
    return path
