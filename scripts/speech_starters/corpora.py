"""The starters' training speech, and classifiers that have not met some of it."""

import os
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from itertools import chain
from pathlib import Path

import numpy as np

from pmer.arrays import texts
from pmer.config import load_settings
from pmer.core.algebra import renumber
from pmer.data.extraction import extract_features
from pmer.data.recordings import Recordings, join
from pmer.experiments.conditions import CONDITIONS, copies
from pmer.experiments.corpora import emodb, nemo, ravdess, unmet
from pmer.experiments.scoring.trials import FIVE_EMOTIONS
from pmer.io.audio import Audio
from pmer.io.cache import cache_home
from pmer.parallel import Workers
from pmer.speech.features import extractor
from pmer.speech.joint.classifier import Classifier
from pmer.speech.joint.network import InferenceNetwork
from pmer.speech.model import Utterances, train_space
from scripts.speech_starters.episodes import (
    Episode,
    Pool,
    episodes,
    gaussian_episodes,
    with_emotions,
)
from scripts.speech_starters.fit_network import fit_network

CONFIGS = {"general": "encoder", "light": "light"}
READERS = {
    "emodb": emodb.read,
    "ravdess": ravdess.read,
    "nemo": nemo.read,
    "aesdd": unmet.read_aesdd,
    "urdu": unmet.read_urdu,
    "indowavesentiment": unmet.read_indowave,
    "librispeech": unmet.read_librispeech,
}
_SETS = dict(zip(READERS, (300, 330, 330, 220, 220, 110, 110), strict=True))  # drawn from each
_SETS_WITHIN, _SETS_WITH_EMOTIONS, _GAUSSIAN_SETS = 50, 90, 480
_DAMAGED = "s05 (3)"  # of AESDD


def read(name: str) -> Recordings:
    root = Path(os.environ["PMER_DATA"])
    clips = READERS[name](root / name)
    if name == "librispeech":
        clips = join([clips, READERS[name](root / "librispeech_train")])
    return clips.take(
        np.flatnonzero(np.isin(clips.emotions, FIVE_EMOTIONS) & (clips.ids != _DAMAGED))
    )


@cache
def training_clips() -> Recordings:
    """Each corpus as it is and under each condition, which counts as a corpus of its own."""
    parts = []
    for name in READERS:
        clips = read(name).as_corpus(name)
        if name == "librispeech":  # else a long clip would be a sign of neutral speech
            clips = _shortened(clips)
        folder = cache_home() / "conditions"
        versions = {each: copies(clips, each, folder, Workers()) for each in CONDITIONS}
        for condition, own in ({"clean": clips} | versions).items():
            corpora = texts([f"{name} {condition}"] * len(own))
            parts.append(replace(own, ids=own.ids + f" {condition}", corpora=corpora))
    return join(parts)


@cache
def utterances(starter: str) -> Utterances:
    clips, settings, workers = training_clips(), load_settings(CONFIGS[starter]), Workers()
    features = extract_features(clips, extractor(settings.speech_features), workers)
    return Utterances.of(clips, features, np.arange(len(clips)), None, settings, workers)


def pool(starter: str, name: str) -> Pool:
    items = utterances(starter)
    parts = [_of_corpora(items, [f"{name} {each}"]) for each in ("clean", *CONDITIONS)]
    classes = np.searchsorted(sorted(FIVE_EMOTIONS), parts[0].emotions.astype(str))
    return Pool(np.stack([part.vectors[:] for part in parts]), classes, renumber(parts[0].speakers))


@cache
def classifier(starter: str, without: frozenset[str]) -> Classifier:
    items = utterances(starter)
    kept = [corpus for corpus in set(items.corpora) if corpus.split()[0] not in without]
    return _trained(starter, _of_corpora(items, kept))


def network(without: frozenset[str] = frozenset()) -> InferenceNetwork:
    """Each episode's classifier has met neither its corpus nor those in `without`."""
    rng = np.random.default_rng(0)
    parts = (
        _episodes(starter, name, without, rng)
        for starter in CONFIGS
        for name in READERS
        if name not in without
    )
    return fit_network(chain(*parts, gaussian_episodes(_GAUSSIAN_SETS, rng)))


def _episodes(
    starter: str, name: str, without: frozenset[str], rng: np.random.Generator
) -> Iterator[Episode]:
    own, model = pool(starter, name), classifier(starter, without | {name})
    yield from episodes(model, own, _SETS[name], rng)
    if name == "librispeech":
        neutral = sorted(FIVE_EMOTIONS).index("neutral")
        for actors in sorted({"ravdess", "nemo"} - without):
            mixed = with_emotions(own, pool(starter, actors), neutral, rng)
            yield from episodes(model, mixed, _SETS_WITH_EMOTIONS, rng)
    if name in ("emodb", "ravdess", "nemo"):  # as a user's own model meets other speakers
        items, new = _of_corpora(utterances(starter), [f"{name} clean"]), own.speakers % 2 == 1
        model = _trained(starter, items.take(np.flatnonzero(~new)))
        others = Pool(own.vectors[:2, new], own.classes[new], renumber(own.speakers[new]))
        yield from episodes(model, others, _SETS_WITHIN, rng)


def _trained(starter: str, items: Utterances) -> Classifier:
    model = train_space(items, load_settings(CONFIGS[starter]))
    assert isinstance(model, Classifier)
    return model


def _of_corpora(items: Utterances, corpora: list[str]) -> Utterances:
    return items.take(np.flatnonzero(np.isin(items.corpora.astype(str), corpora)))


def _shortened(clips: Recordings) -> Recordings:
    ends = np.random.default_rng(0).uniform(1.5, 7, len(clips))
    for row, path in enumerate(clips.paths):
        with Audio(path) as audio:
            ends[row] = min(ends[row], audio.duration)
    return replace(clips, ends=ends.round(2))
