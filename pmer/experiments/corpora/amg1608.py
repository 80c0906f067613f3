"""AMG1608.mat: frame features of each song, and songs × listeners × 2 ratings on −1…1."""

from pathlib import Path

import numpy as np

from pmer.data.feature_table import Clip, collect, imported_clip
from pmer.data.ratings import Rating, to_unit
from pmer.data.recordings import Recordings
from pmer.errors import PmerError
from pmer.experiments.corpora.layout import find_file

SONGS = 1608


def read(source: Path, zero_is_missing: bool) -> tuple[Recordings, list[Rating]]:
    from scipy.io import loadmat
    from scipy.io.matlab import MatReadError

    path = source if source.is_file() else find_file(source, "AMG1608.mat")
    try:
        contents = loadmat(path, variable_names=["feat_cell", "song_label"])
        cells, labels = contents["feat_cell"].ravel(), contents["song_label"]
    except (KeyError, ValueError, OSError, NotImplementedError, MatReadError) as error:
        raise PmerError(
            f"{path} is not a MATLAB file (-v7 or older) with feat_cell and song_label: {error}"
        ) from None
    if labels.ndim != 3 or labels.shape[::2] != (len(cells), 2):
        raise PmerError(f"{path}: song_label is {labels.shape}, not {len(cells)} × listeners × 2")
    clips = ((f"{number:04}", _clip(cell.T)) for number, cell in enumerate(cells, 1))
    imported = collect(clips, "frames")
    given = np.isfinite(labels).all(2) & (labels.any(2) | (not zero_is_missing))
    ratings = []
    for song, listener in zip(*np.nonzero(given), strict=True):
        where = f"{path}, song {song + 1}, listener {listener + 1}"
        valence, arousal = (to_unit(value, (-1, 1), where) for value in labels[song, listener])
        ratings.append(Rating(imported.ids[song], valence, arousal, f"{listener + 1:03}"))
    return Recordings.of(imported.ids, imported), ratings


def _clip(frames: np.ndarray) -> Clip:
    """MIRtoolbox gives NaN for silent frames."""
    finite = frames[np.isfinite(frames).all(1)]
    return imported_clip(finite) if finite.size else Clip(None, error="it has no finite frame")
