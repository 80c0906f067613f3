"""Classifiers and inference networks that have not met some of the training speech."""

from collections.abc import Iterator
from functools import cache
from itertools import chain

import numpy as np

from pmer.config import load_settings
from pmer.core.algebra import renumber
from pmer.data.extraction import extract_features
from pmer.data.recordings import Recordings
from pmer.experiments.conditions import CONDITIONS
from pmer.experiments.scoring.trials import FIVE_EMOTIONS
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
from scripts.speech_starters.training_speech import READERS, training_clips

CONFIGS = {"general": "encoder", "light": "light"}
# Sets drawn from each corpus
_SETS = dict(zip(READERS, (240, 260, 260, 180, 160, 80, 70, 25, 40), strict=True))
_NEUTRAL = "librispeech", "ami", "speechocean762"
# In lively speech, `light` cannot tell one emotion a speaker from neutral speech by varied voices.
_ODDS_OF_ONE_EACH = {"general": 0.6, "light": 0}
_ACTED = "emodb", "ravdess", "nemo"
_SETS_WITHIN, _SETS_ACROSS, _GAUSSIAN_SETS = 40, 30, 400


@cache
def utterances(starter: str) -> Utterances:
    return utterances_of(training_clips(), starter)


def utterances_of(clips: Recordings, starter: str) -> Utterances:
    settings, workers = load_settings(CONFIGS[starter]), Workers()
    features = extract_features(clips, extractor(settings.speech_features), workers)
    return Utterances.of(clips, features, np.arange(len(clips)), None, settings, workers)


def pool(starter: str, name: str) -> Pool:
    items = utterances(starter)
    return as_pool([_of_corpora(items, [f"{name} {each}"]) for each in ("clean", *CONDITIONS)])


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
    if name in _NEUTRAL:
        neutral = sorted(FIVE_EMOTIONS).index("neutral")
        for actors in sorted({"ravdess", "nemo"} - without):
            mixed = with_emotions(own, pool(starter, actors), neutral, rng)
            mixed = mixed._replace(odds_of_one_each=_ODDS_OF_ONE_EACH[starter])
            yield from episodes(model, mixed, _SETS[name] * 2 // 3, rng)
    if name in _ACTED:  # as a user's own model meets other speakers, and other corpora
        items, new = _of_corpora(utterances(starter), [f"{name} clean"]), own.speakers % 2 == 1
        model = _trained(starter, items.take(np.flatnonzero(~new)))
        others = Pool(own.vectors[:2, new], own.classes[new], renumber(own.speakers[new]))
        yield from episodes(model, others, _SETS_WITHIN, rng)
        for source in sorted(set(_ACTED) - without - {name}):
            model = _trained(starter, _of_corpora(utterances(starter), [f"{source} clean"]))
            yield from episodes(model, own, _SETS_ACROSS, rng)


def _trained(starter: str, items: Utterances) -> Classifier:
    model = train_space(items, load_settings(CONFIGS[starter]))
    assert isinstance(model, Classifier)
    return model


def _of_corpora(items: Utterances, corpora: list[str]) -> Utterances:
    return items.take(np.flatnonzero(np.isin(items.corpora.astype(str), corpora)))
