"""A Kaldi data directory from recordings, with their features and supervectors as ark and scp."""

import wave
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from pmer.arrays import texts
from pmer.data import kaldi_directory
from pmer.data.dataset import Dataset
from pmer.data.feature_table import FeatureTable
from pmer.data.recordings import Recordings
from pmer.data.sources import read_recordings
from pmer.errors import PmerError, UsageError, WriteError
from pmer.io.atomic import replacing, write_text
from pmer.io.audio import Audio
from pmer.stages.runner import Options, Stage
from pmer.stages.supervectors import Supervectors

_MARK = ".written-by-pmer"


def run(inputs: Sequence[Path], folder: Path, split: int, force: bool) -> dict[str, str]:
    """Returns the cause for each recording that was left out."""
    if folder.is_file() or any(
        folder.resolve() in (p.resolve(), p.resolve().parent) and p.suffix != ".h5" for p in inputs
    ):
        raise PmerError(f"the output {folder} is a file, or holds the input: name another folder")
    if folder.exists() and any(folder.iterdir()) and not (force or (folder / _MARK).exists()):
        raise PmerError(f"{folder} is not empty: name another folder, or pass --force")
    given: dict[Any, Any] = {}
    if all(path.suffix == ".h5" for path in inputs):
        stage = Stage(folder / "utt2spk", Options())
        kinds: tuple[Any, ...] = Dataset, FeatureTable, Supervectors
        given = {type(each): each for each in (stage.read(path, *kinds) for path in inputs)}
        if Dataset not in given:
            raise UsageError("exporting archives needs the dataset archive among them")
    recordings: Recordings = given[Dataset].recordings if given else read_recordings(inputs)
    features: FeatureTable | None = given.get(FeatureTable, recordings.imported)
    vectors = _vectors_by_id(given[Supervectors], split) if Supervectors in given else {}
    write_text(folder / _MARK, "")
    recordings, skipped = _as_wav(recordings, folder / "wav")
    skipped |= features.skipped() if features else {}
    rows = np.array(
        [row for row, name in enumerate(recordings.ids) if name not in skipped], np.intp
    )
    keys = kaldi_directory.write_data_directory(folder, recordings.take(rows))
    if features and features.signature.frame_width:
        kaldi_directory.write_arrays(
            folder, "feats", zip(keys, map(features.frames_of, rows), strict=True)
        )
    if features and features.signature.summary_width and not vectors:
        vectors = {name: (features.summaries, row) for row, name in enumerate(features.ids)}
    if vectors:
        places = (
            (key, vectors[n])
            for key, n in zip(keys, recordings.ids[rows], strict=True)
            if n in vectors
        )
        kaldi_directory.write_arrays(
            folder, "vectors", ((key, table[row : row + 1][0]) for key, (table, row) in places)
        )
    return skipped


def _vectors_by_id(supervectors: Supervectors, split: int) -> dict[str, Any]:
    if supervectors.task != "speech" or split >= len(supervectors.splits):
        raise UsageError(f"the archive has no supervectors of utterances for split {split}")
    own = supervectors.splits[split]
    return {name: (own.vectors, row) for row, name in enumerate(own.ids)}


def _as_wav(recordings: Recordings, folder: Path) -> tuple[Recordings, dict[str, str]]:
    """Kaldi reads only 16-bit WAV, and only its first channel, so other files are converted."""
    paths, causes = {"": ""}, {}
    for number, path in enumerate(dict.fromkeys(filter(None, recordings.paths))):
        try:
            with Audio(path) as audio:
                paths[path] = (
                    path if audio.is_plain_wav else _convert(audio, folder / f"{number:06}.wav")
                )
        except WriteError:
            raise
        except PmerError as error:
            causes[path] = str(error)
    skipped = {
        n: causes[p] for n, p in zip(recordings.ids, recordings.paths, strict=True) if p in causes
    }
    return replace(recordings, paths=texts(paths.get(p, p) for p in recordings.paths)), skipped


def _convert(audio: Audio, path: Path) -> str:
    with replacing(path) as file, wave.open(file, "wb") as sound:
        sound.setparams((1, 2, audio.rate, 0, "NONE", ""))
        for block in audio.blocks(audio.rate):
            sound.writeframes(
                np.clip(np.rint(block * 32768), -32768, 32767).astype("<i2").tobytes()
            )
    return str(path.absolute())
