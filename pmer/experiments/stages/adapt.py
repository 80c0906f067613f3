"""Stage 4: adapt to each listener a few ratings at a time, and predict their other songs."""

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import ClassVar

import numpy as np

from pmer.arrays import Array
from pmer.config import Settings
from pmer.data.feature_table import FeatureTable
from pmer.data.ratings import Ratings
from pmer.experiments.dataset import Dataset, Episode, Split
from pmer.experiments.stages.background import SongModels
from pmer.experiments.stages.runner import Options, Stage
from pmer.music.aeg import AegListener
from pmer.music.background import Background, suggest
from pmer.music.gaussians import Gaussians, pack
from pmer.music.song_model import SongModel
from pmer.parallel import Workers

CHOSEN = ", chosen songs"
PORTRAIT_RATINGS = 16  # as in the paper's figure 4
_PORTRAIT_ELLIPSES = 24


@dataclass(frozen=True)
class Portrait:
    """One listener's model beside the background, as rows of `pack`."""

    TAG = "portrait"

    listener: str
    given: int
    ratings: Array
    background: Array
    adapted: Array


@dataclass(frozen=True)
class SplitPredictions:
    TAG = "split-predictions"

    background: Array  # for each of the split's test ratings
    ratings: Array  # rows of the ratings that the episodes test, one episode after another
    episodes: Array  # the episode that each of those belongs to
    adapted: Array  # methods × steps × those ratings × 5
    portraits: tuple[Portrait, ...]


@dataclass(frozen=True)
class Predictions:
    KIND: ClassVar[str] = "predictions"

    methods: tuple[str, ...]  # the config's own comes first
    steps: tuple[int, ...]
    splits: tuple[SplitPredictions, ...]


def predict_all(
    dataset: Dataset,
    features: FeatureTable,
    models: SongModels,
    settings: Settings,
    workers: Workers,
) -> Predictions:
    curves, own = settings.curves, settings.adaptation.method
    methods = (own, *[own + CHOSEN] * curves.chosen, *(m for m in curves.rivals if m != own))
    pools = [len(episode.pool) for split in dataset.splits for episode in split.episodes]
    steps = tuple(range(0, int(np.median(pools)) + 1, curves.step)) if pools else ()
    splits = (
        _predict_split(dataset, split, features, model, methods, steps, settings, workers)
        for split, model in zip(dataset.splits, models.splits, strict=True)
    )
    return Predictions(methods, steps, tuple(splits))


def run(data: Path, feats: Path, aeg: Path, output: Path, options: Options) -> None:
    stage = Stage(output, options)
    dataset = stage.read(data, Dataset).for_task("music")
    features, models = stage.read(feats, FeatureTable), stage.read(aeg, SongModels)
    produce = partial(predict_all, dataset, features, models, stage.settings(), options.workers)
    stage.write(Predictions, ["adaptation", "curves"], produce)


def _predict_split(
    dataset: Dataset,
    split: Split,
    features: FeatureTable,
    model: SongModel,
    methods: tuple[str, ...],
    steps: tuple[int, ...],
    settings: Settings,
    workers: Workers,
) -> SplitPredictions:
    assert dataset.ratings
    ratings, background = dataset.ratings, model.background
    encoded, usable = model.encode(features, split.test, workers), features.usable[ratings.songs]
    episodes = [
        replace(each, pool=each.pool[usable[each.pool]], test=each.test[usable[each.test]])
        for each in split.episodes
    ]
    trials = [_ListenerTrial.of(episode, ratings, encoded) for episode in episodes]
    curve = partial(_curves, background, methods, steps, settings)
    curves = [
        np.zeros((len(methods), len(steps), 0, 5), "f4"),
        *workers.map(curve, trials, split.name),
    ]
    unadapted = background.adapt(encoded[:0], ratings.values[:0], settings.adaptation)
    firsts = {episode.listener: number for number, episode in reversed([*enumerate(episodes)])}
    return SplitPredictions(
        pack(unadapted.predict(encoded[ratings.songs[split.test_ratings]])),
        np.concatenate([np.zeros(0, np.intp), *(episode.test for episode in episodes)]),
        np.repeat(np.arange(len(episodes)), [len(episode.test) for episode in episodes] or 0),
        np.concatenate(curves, axis=2),
        tuple(
            _portrait(
                name,
                background,
                trials[firsts[name]],
                ratings.values[episodes[firsts[name]].test],
                settings,
            )
            for name in sorted(firsts)[:2]
        ),
    )


@dataclass(frozen=True)
class _ListenerTrial:
    """All that adaptation may see: the pool with its ratings, and the test songs without."""

    pool: Array
    values: Array
    test: Array

    @classmethod
    def of(cls, episode: Episode, ratings: Ratings, encoded: Array) -> _ListenerTrial:
        pool, test = (encoded[ratings.songs[rows]] for rows in (episode.pool, episode.test))
        return cls(pool, ratings.values[episode.pool], test)


def _curves(
    background: Background,
    methods: tuple[str, ...],
    steps: tuple[int, ...],
    settings: Settings,
    trial: _ListenerTrial,
) -> Array:
    predictions = np.empty((len(methods), len(steps), len(trial.test), 5), np.float32)
    for number, method in enumerate(methods):
        adaptation = settings.changed({"adaptation.method": method.removesuffix(CHOSEN)}).adaptation
        given, left = np.zeros(0, np.intp), np.arange(len(trial.pool))
        for place, step in enumerate(steps):
            picks = np.arange(min(step - len(given), len(left)))
            if method.endswith(CHOSEN) and 0 < len(picks) < len(left):
                rated = trial.pool[given], trial.values[given]
                picks = suggest(background, *rated, trial.pool[left], len(picks), adaptation)
            given, left = np.concatenate([given, left[picks]]), np.delete(left, picks)
            listener = background.adapt(trial.pool[given], trial.values[given], adaptation)
            predictions[number, place] = pack(listener.predict(trial.test))
    return predictions


def _portrait(
    name: str, background: Background, trial: _ListenerTrial, ratings: Array, settings: Settings
) -> Portrait:
    def ellipses(count: int) -> Array:
        listener = background.adapt(trial.pool[:count], trial.values[:count], settings.adaptation)
        if isinstance(listener, AegListener):
            used = np.argsort(-listener.usage)[:_PORTRAIT_ELLIPSES]
            return pack(Gaussians(listener.means[used], listener.covariances[used]))
        return pack(listener.predict(trial.test[:_PORTRAIT_ELLIPSES]))

    given = min(PORTRAIT_RATINGS, len(trial.pool))
    return Portrait(name, given, ratings, ellipses(0), ellipses(given))
