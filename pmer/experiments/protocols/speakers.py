"""The speech experiments: which speakers train, and which are clustered."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np

from pmer.arrays import Array, texts
from pmer.data.recordings import Recordings, join
from pmer.data.sources import read_recordings
from pmer.errors import PmerError, UsageError
from pmer.experiments.corpora import emodb, manifest, nemo, ravdess
from pmer.experiments.dataset import Dataset, Split, System
from pmer.experiments.protocols.request import Request
from pmer.experiments.scoring.trials import FIVE_EMOTIONS, THREE_EMOTIONS
from pmer.speech.turns import find_turns

_PLDA_5C, _PLDA_3C = System("PLDA-5C"), System("PLDA-3C", THREE_EMOTIONS)
_FOLDS = 3


def within_corpus(request: Request) -> Dataset:
    """emodb, ravdess and nemo: three folds of speakers."""
    recordings, notes = _read(request.name, request.folder(request.name), request)
    number_of = ravdess.pair_of if request.name == "ravdess" else None
    splits = _speaker_folds(recordings, _five(recordings), request, number_of)
    return Dataset(request.name, "speech", recordings, splits, None, (_PLDA_5C, _PLDA_3C), notes)


def across_corpora(request: Request) -> Dataset:
    """A recipe named source_target trains on all of the first, and clusters all of the second."""
    names = request.name.split("_")
    if request.name == "emodb_ldc":
        names.append("timit")  # joins the UBM's training speech
    parts, notes = [], list[str]()
    for name, folder in zip(names, request.folders(*names), strict=True):
        part, shortfall = _read(name, folder, request)
        parts.append(part.as_corpus(name))
        notes += shortfall
    recordings = join(parts)
    train, test = (np.flatnonzero((recordings.corpora == n) & _five(recordings)) for n in names[:2])
    ubm = np.flatnonzero(recordings.corpora != names[1]) if "timit" in names else train
    systems = (_PLDA_3C, _PLDA_5C) if request.name == "emodb_ldc" else (_PLDA_5C, _PLDA_3C)
    split = Split(f"{names[0]} to {names[1]}", train, test, ubm)
    return Dataset(request.name, "speech", recordings, (split,), None, systems, tuple(notes))


def thu(request: Request) -> Dataset:
    """The last speakers of each sex, by sorted id, are the test speakers."""
    folder = request.folder("thu")
    recordings, notes = _read("thu", folder, request)
    sexes, each = manifest.read_sexes(folder), request.settings.splits.test_speakers // 2
    tested = []
    for sex in "fm":
        speakers = sorted(speaker for speaker, own in sexes.items() if own == sex)
        if not 0 < each < len(speakers):
            raise PmerError(f"{folder} has {len(speakers)} speakers of sex {sex}; {each} must test")
        tested += speakers[-each:]
    split = _split("thu", _five(recordings), np.isin(recordings.speakers, tested))
    return Dataset("thu", "speech", recordings, (split,), None, (_PLDA_5C, _PLDA_3C), notes)


def custom(request: Request) -> Dataset:
    """One source is split by speaker. Of several, the last is the test set."""
    if not request.sources:
        raise UsageError(f"{request.name} needs a manifest or a Kaldi data directory")

    def read(*sources: Path) -> Recordings:
        clips = manifest.read_speech(*sources, command_output=request.command_output)
        return find_turns(clips, request.workers).clips

    *training, last = request.sources
    if not training:
        recordings = read(last)
        splits = _speaker_folds(recordings, np.ones(len(recordings), bool), request)
    else:
        parts = {"train": read(*training), "test": read(last)}
        recordings = join([replace(part, ids=f"{n}/" + part.ids) for n, part in parts.items()])
        tested = np.array([name.startswith("test/") for name in recordings.ids])
        splits = (_split("test", np.ones(len(recordings), bool), tested),)
    five = set(recordings.emotions) == set(FIVE_EMOTIONS)
    systems = (_PLDA_5C, _PLDA_3C) if five else (System("PLDA"),)
    return Dataset(request.name, "speech", recordings, splits, None, systems)


def _read(corpus: str, folder: Path, request: Request) -> tuple[Recordings, tuple[str, ...]]:
    if corpus in ("emodb", "ravdess"):
        module = emodb if corpus == "emodb" else ravdess
        recordings = module.read(folder)
        return recordings, request.shortfall(len(recordings), module.CLIPS, f"{corpus} clips")
    if corpus == "nemo":
        # A subset of the sentences serves, as long as every speaker is in it.
        recordings = nemo.read(folder)
        request.shortfall(len(set(recordings.speakers)), nemo.SPEAKERS, "nemo speakers")
        return recordings, replace(request, complete=False).shortfall(
            len(recordings), nemo.CLIPS, "nemo clips"
        )
    if corpus == "timit":
        return read_recordings(folder), ()
    recordings = manifest.read_speech(folder, command_output=request.command_output)
    if corpus == "ldc":
        recordings = _ldc_as_five(recordings, request)
    if missing := set(FIVE_EMOTIONS) - set(recordings.emotions):
        found = ", ".join(sorted(set(recordings.emotions)))
        raise PmerError(f"{folder} has no {' or '.join(sorted(missing))} speech, only: {found}")
    whole = {"thu": 30, "ldc": 8}[corpus]
    return recordings, request.shortfall(len(set(recordings.speakers)), whole, f"{corpus} speakers")


def _ldc_as_five(recordings: Recordings, request: Request) -> Recordings:
    five = {
        name: emotion
        for emotion in FIVE_EMOTIONS
        for name in getattr(request.settings.splits, f"ldc_{emotion}")
    }
    emotions = texts(five.get(name.replace("_", " "), "") for name in recordings.emotions)
    return replace(recordings, emotions=emotions).take(np.flatnonzero(emotions != ""))


def _five(recordings: Recordings) -> Array:
    return np.isin(recordings.emotions, FIVE_EMOTIONS)


def _split(name: str, used: Array, tested: Array) -> Split:
    return Split(name, np.flatnonzero(used & ~tested), np.flatnonzero(used & tested))


def _speaker_folds(
    recordings: Recordings,
    used: Array,
    request: Request,
    number_of: Callable[[str], int] | None = None,
) -> tuple[Split, ...]:
    folds = request.settings.splits.folds or _FOLDS
    speakers, numbers = np.unique(recordings.voices, return_inverse=True)
    if request.settings.splits.by_speaker and len(tested := np.unique(numbers[used])) > 1:
        return tuple(_split(f"speaker {speakers[n]}", used, numbers == n) for n in tested)
    if number_of:
        numbers = np.array([number_of(speaker) for speaker in speakers])[numbers]
    if not 1 < folds == len(set(numbers[used] % folds)):
        raise PmerError(f"{len(speakers)} speakers cannot fill {folds} folds: set splits.folds")
    return tuple(_split(f"fold {fold}", used, numbers % folds == fold) for fold in range(folds))
