"""Classifiers and inference networks that have not met some of the training speech."""

import os
from collections.abc import Iterator
from functools import cache
from itertools import chain, product
from pathlib import Path

import numpy as np

from pmer.config import load_settings
from pmer.core.algebra import renumber
from pmer.data.extraction import extract_features
from pmer.data.recordings import Recordings
from pmer.experiments.corpora.unmet import read_librispeech
from pmer.experiments.scoring.trials import FIVE_EMOTIONS
from pmer.parallel import Workers
from pmer.speech.features import extractor
from pmer.speech.joint.classifier import Classifier
from pmer.speech.joint.network import InferenceNetwork
from pmer.speech.model import Utterances, train_space
from scripts.speech_starters.episodes import episodes
from scripts.speech_starters.fit_network import fit_network
from scripts.speech_starters.fit_voice_merit import fit_voice_merit
from scripts.speech_starters.folders import Folder, Pool, folders, gaussian_folders, with_emotions
from scripts.speech_starters.training_speech import READERS, conditions_of, training_clips

CONFIGS = {"general": "encoder", "light": "light"}
# Sets drawn from each corpus
_SETS = dict(zip(READERS, (210, 230, 240, 120, 110, 50, 70, 28, 42, 30), strict=True))
_NEUTRAL = "librispeech", "ami", "speechocean762"
# In lively speech, `light` cannot tell one emotion a speaker from neutral speech by varied voices.
_ODDS_OF_ONE_EACH = {"general": 0.6, "light": 0}
_ACTED = "emodb", "ravdess", "nemo"
_SETS_WITHIN, _SETS_ACROSS, _GAUSSIAN_SETS = 70, 40, 400
_SETS_OF_LONG_CLIPS = 26
_SHARE_FOR_VOICES = 0.12


@cache
def utterances(starter: str) -> Utterances:
    return utterances_of(training_clips(), starter)


def utterances_of(clips: Recordings, starter: str) -> Utterances:
    settings, workers = load_settings(CONFIGS[starter]), Workers()
    features = extract_features(clips, extractor(settings.speech_features), workers)
    return Utterances.of(clips, features, np.arange(len(clips)), None, settings, workers)


def pool(starter: str, name: str) -> Pool:
    items, conditions = utterances(starter), ("clean", *conditions_of(name))
    return as_pool([_of_corpora(items, [f"{name} {each}"]) for each in conditions])


@cache
def whole_audiobooks(starter: str) -> Pool:
    """The classifiers have them in pieces, and with further readers."""
    clips = read_librispeech(Path(os.environ["PMER_DATA"], "librispeech"))
    return as_pool([utterances_of(clips, starter)])


def as_pool(parts: list[Utterances]) -> Pool:
    """The same clips under each condition."""
    classes = np.searchsorted(sorted(FIVE_EMOTIONS), parts[0].emotions.astype(str))
    return Pool(np.stack([part.vectors[:] for part in parts]), classes, renumber(parts[0].speakers))


@cache
def classifier(starter: str, without: frozenset[str]) -> Classifier:
    items = utterances(starter)
    kept = [corpus for corpus in set(items.corpora) if corpus.split()[0] not in without]
    return _trained(starter, _of_corpora(items, kept))


def network(without: frozenset[str] = frozenset()) -> InferenceNetwork:
    """Each folder's classifier has met neither its corpus nor those in `without`."""
    rng = np.random.default_rng(0)

    def drawn(share: float) -> Iterator[Folder]:
        for starter, name in product(CONFIGS, READERS):
            if name not in without:
                yield from _folders(starter, name, without, share, rng)
        yield from gaussian_folders(round(share * _GAUSSIAN_SETS), rng)

    voice_merit = fit_voice_merit(drawn(_SHARE_FOR_VOICES))
    parts = (episodes(folder, voice_merit, rng) for folder in drawn(1))
    return fit_network(chain.from_iterable(parts), voice_merit)


def _folders(
    starter: str, name: str, without: frozenset[str], share: float, rng: np.random.Generator
) -> Iterator[Folder]:
    own, model = pool(starter, name), classifier(starter, without | {name})
    sources = [(model, own, _SETS[name])]
    if name == "librispeech":
        sources.append((model, whole_audiobooks(starter), _SETS_OF_LONG_CLIPS))
    if name in _NEUTRAL:
        neutral = sorted(FIVE_EMOTIONS).index("neutral")
        for actors in sorted({"ravdess", "nemo"} - without):
            mixed = with_emotions(own, pool(starter, actors), neutral, rng)
            mixed = mixed._replace(odds_of_one_each=_ODDS_OF_ONE_EACH[starter])
            sources.append((model, mixed, _SETS[name] // 2))
    if name in _ACTED:  # as a user's own model meets other speakers, and other corpora
        new = own.speakers % 2 == 1
        others = Pool(own.vectors[:2, new], own.classes[new], renumber(own.speakers[new]))
        sources.append((_users_own(starter, name, half=True), others, _SETS_WITHIN))
        for source in sorted(set(_ACTED) - without - {name}):
            sources.append((_users_own(starter, source), own, _SETS_ACROSS))
    for model, clips, count in sources:
        yield from folders(model, clips, round(share * count), rng)


@cache
def _users_own(starter: str, name: str, half: bool = False) -> Classifier:
    """Of one corpus, or of its even speakers."""
    items = _of_corpora(utterances(starter), [f"{name} clean"])
    kept = (renumber(items.speakers) % 2 == 0) | (not half)
    return _trained(starter, items.take(np.flatnonzero(kept)))


def _trained(starter: str, items: Utterances) -> Classifier:
    model = train_space(items, load_settings(CONFIGS[starter]))
    assert isinstance(model, Classifier)
    return model


def _of_corpora(items: Utterances, corpora: list[str]) -> Utterances:
    return items.take(np.flatnonzero(np.isin(items.corpora.astype(str), corpora)))
