"""The clips that the starters learn from."""

import os
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from itertools import pairwise
from pathlib import Path

import numpy as np

from pmer.arrays import texts
from pmer.data.folders import audio_files
from pmer.data.recordings import Recordings, join
from pmer.experiments.conditions import CONDITIONS, copies
from pmer.experiments.corpora import emodb, nemo, ravdess, unmet
from pmer.experiments.scoring.trials import FIVE_EMOTIONS
from pmer.io.audio import Audio
from pmer.io.cache import cache_home
from pmer.parallel import Workers
from pmer.speech.pauses import runs
from pmer.speech.turn_files import read_turns

_DAMAGED = "s05 (3)"  # of AESDD
_SHORTEST, _LONGEST = 1.2, 6  # seconds of a piece
_STEPS = 100  # in a second

Stretch = tuple[str, str, float, float]  # path, speaker, start, end


def _audiobooks(folder: Path) -> Recordings:
    """Cut short, or a long clip would be a sign of neutral speech."""
    stretches = []
    for name, longest in (("librispeech", np.inf), ("librispeech_train", 7)):
        clips = unmet.read_librispeech(folder.with_name(name))
        for path, speaker in zip(clips.paths, clips.speakers, strict=True):
            with Audio(path) as audio:
                stretches.append((path, speaker, 0.0, min(audio.duration, longest)))
    return _neutral_pieces(stretches)


def _meetings(folder: Path) -> Recordings:
    """Where one person talks alone."""
    paths = {path.stem.replace("ñ", "n"): str(path) for path in audio_files(folder.resolve())}
    stretches = []
    for rttm in sorted(folder.glob("*.rttm")):
        for name, turns in read_turns(rttm, paths).items():
            talking = {turn.speaker: np.zeros(30 * _STEPS, bool) for turn in turns}
            for start, end, speaker in turns:
                talking[speaker][int(start * _STEPS) : int(end * _STEPS)] = True
            alone = np.sum([*talking.values()], axis=0) == 1
            for speaker, own in talking.items():
                spans = runs(own & alone) / _STEPS
                stretches += [(paths[name], speaker, start, end) for start, end in spans]
    return _neutral_pieces(stretches)


def _learners(folder: Path) -> Recordings:
    """Of speechocean762, so many that they do not outweigh the other neutral speech."""
    speakers = sorted(folder.resolve().glob("WAVE/*"))[::6]
    paths = [path for speaker in speakers for path in sorted(audio_files(speaker))[:14]]
    return Recordings.of(
        (path.stem for path in paths),
        paths=[str(path) for path in paths],
        speakers=[path.parent.name for path in paths],
        emotions=["neutral"] * len(paths),
    )


def _neutral_pieces(stretches: list[Stretch]) -> Recordings:
    rng, pieces = np.random.default_rng(0), []
    for path, speaker, start, end in stretches:
        lengths = np.exp(rng.uniform(np.log(_SHORTEST), np.log(_LONGEST), 30))
        cuts = start + np.cumsum([0, *lengths])
        for first, last in pairwise(np.minimum(cuts, end).round(2)):
            if last - first >= _SHORTEST:
                pieces.append((f"{Path(path).stem}-{first}", path, speaker, first, last))
    ids, *columns = zip(*pieces, strict=True)
    named = dict(zip(("paths", "speakers", "starts", "ends"), columns, strict=True))
    return Recordings.of(ids, None, emotions=["neutral"] * len(ids), **named)


READERS: dict[str, Callable[[Path], Recordings]] = {
    "emodb": emodb.read,
    "ravdess": ravdess.read,
    "nemo": nemo.read,
    "aesdd": unmet.read_aesdd,
    "urdu": unmet.read_urdu,
    "indowavesentiment": unmet.read_indowave,
    "librispeech": _audiobooks,
    "ami": _meetings,
    "speechocean762": _learners,
    "emogator": unmet.read_emogator,
}


def conditions_of(name: str) -> list[str]:
    """EmoGator's bursts are short, and from hundreds of microphones, as they are."""
    return [] if name == "emogator" else list(CONDITIONS)


@cache
def training_clips() -> Recordings:
    """Each corpus as it is and under each condition, which counts as a corpus of its own."""
    parts, folder = [], cache_home() / "conditions"
    for name, read in READERS.items():
        clips = read(Path(os.environ["PMER_DATA"], name))
        kept = np.isin(clips.emotions, FIVE_EMOTIONS) & (clips.ids != _DAMAGED)
        clips = clips.take(np.flatnonzero(kept)).as_corpus(name)
        versions = {each: copies(clips, each, folder, Workers()) for each in conditions_of(name)}
        for condition, own in ({"clean": clips} | versions).items():
            corpora = texts([f"{name} {condition}"] * len(own))
            parts.append(replace(own, ids=own.ids + f" {condition}", corpora=corpora))
    return join(parts)
