"""A Kaldi data directory from recordings, with their features and supervectors as ark and scp."""

import wave
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pmer.arrays import Array, texts
from pmer.data import kaldi_directory
from pmer.data.feature_table import FeatureTable
from pmer.data.recordings import Recordings
from pmer.data.sources import read_recordings
from pmer.errors import PmerError, UsageError, WriteError
from pmer.experiments.dataset import Dataset
from pmer.experiments.stages.runner import Options, Stage
from pmer.experiments.stages.supervectors import Supervectors
from pmer.io import kaldi
from pmer.io.atomic import write_text
from pmer.io.audio import MIXED, Audio
from pmer.io.rows import Rows

_MARK = ".written-by-pmer"


def export_kaldi(inputs: Sequence[Path], folder: Path, split: int, force: bool) -> dict[str, str]:
    """Returns the cause for each recording that was left out."""
    _check_folder(folder, inputs, force)
    recordings, features, vectors = _read(inputs, folder, split)
    write_text(folder / _MARK, "")
    recordings, skipped = _as_wav(recordings, folder / "wav", force)
    skipped |= features.skipped() if features else {}
    rows = np.flatnonzero([name not in skipped for name in recordings.ids])
    keys = kaldi_directory.write_data_directory(folder, recordings.take(rows), force)
    if features and features.signature.frame_width:
        frames = zip(keys, map(features.frames_of, rows.tolist()), strict=True)
        kaldi_directory.write_arrays(folder, "feats", frames, force)
    if vectors:
        key_of = dict(zip(recordings.ids[rows], keys, strict=True))
        named = zip(vectors.ids, chain.from_iterable(vectors.rows.blocks()), strict=True)
        entries = ((key_of[name], vector) for name, vector in named if name in key_of)
        kaldi_directory.write_arrays(folder, "vectors", entries, force)
    return skipped


class _Vectors(NamedTuple):
    ids: Array
    rows: Rows


def _check_folder(folder: Path, inputs: Sequence[Path], force: bool) -> None:
    sources = (path.resolve() for path in inputs if path.suffix != ".h5")
    if folder.is_file() or any(folder.resolve() in (path, path.parent) for path in sources):
        raise PmerError(f"the output {folder} is a file, or holds the input: name another folder")
    if folder.exists() and any(folder.iterdir()) and not (force or (folder / _MARK).exists()):
        raise PmerError(f"{folder} is not empty: name another folder, or pass --force")


def _read(
    inputs: Sequence[Path], folder: Path, split: int
) -> tuple[Recordings, FeatureTable | None, _Vectors | None]:
    """The vectors are a split's supervectors, or else the features' summaries."""
    given = {}
    if all(path.suffix == ".h5" for path in inputs):
        stage = Stage(folder / _MARK, Options())
        given = stage.read_all(inputs, Dataset, FeatureTable, Supervectors)
        if Dataset not in given:
            raise UsageError("exporting archives needs the dataset archive among them")
    recordings = given[Dataset].recordings if given else read_recordings(inputs)
    features, vectors = given.get(FeatureTable, recordings.imported), None
    if supervectors := given.get(Supervectors):
        if split >= len(supervectors.utterances):
            raise UsageError(f"the archive has no supervectors of utterances for split {split}")
        items = supervectors.utterances[split].items
        vectors = _Vectors(items.ids, items.vectors)
    elif features and features.signature.summary_width:
        vectors = _Vectors(features.ids, features.summaries)
    return recordings, features, vectors


def _as_wav(recordings: Recordings, folder: Path, force: bool) -> tuple[Recordings, dict[str, str]]:
    """Kaldi reads only 16-bit WAV, and only its first channel, so other files are converted."""
    sounds = list(zip(recordings.paths, recordings.channels.tolist(), strict=True))
    paths, causes = {}, {}
    for number, sound in enumerate(dict.fromkeys(each for each in sounds if each[0])):
        target = kaldi.OUTPUT.check(folder / f"{number:06}.wav", force)
        try:
            with Audio(*sound) as audio:
                if not audio.is_plain_wav:
                    paths[sound] = _convert(audio, target, force)
        except WriteError:
            raise
        except PmerError as error:
            causes[sound] = str(error)
    skipped = {n: causes[s] for n, s in zip(recordings.ids, sounds, strict=True) if s in causes}
    mono = texts(paths.get(sound, sound[0]) for sound in sounds)
    return replace(recordings, paths=mono, channels=np.full(len(mono), MIXED)), skipped


def _convert(audio: Audio, path: Path, force: bool) -> str:
    with kaldi.OUTPUT.replacing(path, force) as file, wave.open(file, "wb") as sound:
        sound.setparams((1, 2, audio.rate, 0, "NONE", ""))
        for block in audio.blocks(audio.rate):
            sound.writeframes(
                np.clip(np.rint(block * 32768), -32768, 32767).astype("<i2").tobytes()
            )
    return str(path.absolute())
