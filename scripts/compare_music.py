"""Rewrite the tables of docs/results-music.md: python -m scripts.compare_music [SECTION ...].

Needs DEAM under $PMER_DATA, and for `soundtracks` that corpus, its audio and the encoder.
"""

import time
from collections.abc import Iterable
from dataclasses import astuple, dataclass, replace
from functools import cache, cached_property
from pathlib import Path

import numpy as np

from pmer.arrays import Array, blanks, texts
from pmer.config import Settings, load_settings
from pmer.data.extraction import extract_features
from pmer.data.feature_table import FeatureTable, collect, imported_clip
from pmer.data.ratings import Ratings
from pmer.experiments.dataset import Dataset, Split
from pmer.experiments.protocols import prepare
from pmer.experiments.protocols.request import Request
from pmer.experiments.scoring.metrics import ELLIPSE_90, r_squared
from pmer.experiments.scoring.predictions import MusicScores
from pmer.experiments.scoring.results import cell, draws
from pmer.experiments.stages.adapt import Predictions, SplitPredictions
from pmer.music.aeg.acoustic import train_acoustic_model
from pmer.music.background import Background, suggest, train_background
from pmer.music.features import FRAME_NAMES, RATE, extract, extractor
from pmer.music.features.harmony import harmony_summary
from pmer.music.gaussians import Gaussians, pack, unpack
from pmer.music.settings import AdaptSettings, BackgroundSettings, MusicFeatureSettings
from pmer.music.song_model import train_song_model
from pmer.parallel import Workers
from scripts import music_baselines as baselines
from scripts.music_baselines import Predictor, SupportVectors
from scripts.tables import command, table

PAGE = Path(__file__).parent.parent / "docs" / "results-music.md"
STEPS = (0, 1, 4, 8, 16, 60)
SEEDS = range(3)
ED, LL, COVERAGE = range(3)
BAYES, MAPLR = AdaptSettings("bayes"), AdaptSettings("maplr")
WORKERS = Workers(1)


@dataclass(frozen=True)
class Trained:
    background: Background
    encoded: Array  # the split's test songs, in their rows among all songs

    def predictor(self, settings: AdaptSettings) -> Predictor:
        def predict(rated: Array, values: Array, test: Array) -> Gaussians:
            listener = self.background.adapt(self.encoded[rated], values, settings)
            return listener.predict(self.encoded[test])

        return predict

    def suggested_order(self, songs: Array) -> Array:
        pool = self.encoded[songs]
        return suggest(self.background, pool[:0], np.empty((0, 2)), pool, len(pool), BAYES)


@dataclass(frozen=True)
class Experiment:
    dataset: Dataset
    features: FeatureTable
    settings: Settings

    @property
    def ratings(self) -> Ratings:
        assert self.dataset.ratings
        return self.dataset.ratings

    def training(self, split: Split) -> Ratings:
        return self.dataset.training_ratings(split)

    @cached_property
    def models(self) -> list[Trained]:
        """A background for each split."""
        models = []
        for split in self.dataset.splits:
            features, settings = self.features, self.settings
            rows = features.keep_usable(split.train)
            acoustic = train_acoustic_model(
                features, rows, settings.acoustic, settings.seed, WORKERS
            )
            model = train_song_model(
                self.dataset.recordings, features, self.training(split), acoustic, settings, WORKERS
            )
            models.append(Trained(model.background, model.encode(features, split.test, WORKERS)))
        return models

    def curves(self, predictors: Iterable[Predictor], steps: tuple[int, ...] = STEPS) -> Array:
        """Listeners × steps × (ED, LL, coverage), from a predictor for each split."""
        songs, values, splits = self.ratings.songs, self.ratings.values, []
        for split, predict in zip(self.dataset.splits, predictors, strict=True):
            trials = [(episode.pool, episode.test) for episode in split.episodes]
            found = [
                [pack(predict(songs[pool[:n]], values[pool[:n]], songs[test])) for n in steps]
                for pool, test in trials
            ]
            rows = np.concatenate([test for _, test in trials])
            episodes = np.repeat(np.arange(len(trials)), [len(test) for _, test in trials])
            adapted: Array = np.concatenate(found, axis=1)[None]
            splits.append(SplitPredictions(np.empty((0, 5)), rows, episodes, adapted, ()))
        scores = MusicScores(self.dataset, self.features, Predictions(("",), steps, tuple(splits)))
        curves = np.array(list(scores.by_listener.values()))[:, 0, :, :3]
        curves[np.isnan(curves[..., LL]), COVERAGE] = np.nan  # a point has no ellipse
        return curves

    def with_splits(self, splits: Iterable[Split]) -> Experiment:
        return replace(self, dataset=replace(self.dataset, splits=tuple(splits)))

    def with_values(self, values: Array) -> Experiment:
        ratings = replace(self.ratings, values=values)
        return replace(self, dataset=replace(self.dataset, ratings=ratings))

    def with_columns(self, columns: slice) -> Experiment:
        clips = map(imported_clip, self.features.summaries[:][:, columns])
        features = collect(zip(self.features.ids, clips, strict=True), "vectors")
        return replace(self, features=features)


def load(corpus: str, config: str, seed: int = 0) -> Experiment:
    return _load(corpus, config, seed)  # a default argument would be a cache key of its own


@cache
def _load(corpus: str, config: str, seed: int) -> Experiment:
    unseen_only = {"splits.known_songs": False, "background.known_songs": False}
    settings = load_settings(config).changed(unseen_only | {"seed": seed})
    dataset = prepare(Request(corpus, settings=settings, complete=True))
    features = extract_features(dataset.recordings, extractor(settings.music_features), WORKERS)
    return Experiment(dataset, features, settings)


def methods() -> dict[str, str]:
    deam = load("deam", "default")
    aeg, kernel = load("deam", "paper").models, deam.models
    training = [deam.training(split) for split in deam.dataset.splits]
    machines = [SupportVectors(deam.features.summaries[:], ratings) for ratings in training]

    def by(models: list[Trained], settings: AdaptSettings) -> list[Predictor]:
        return [model.predictor(settings) for model in models]

    predictors: dict[str, Iterable[Predictor]] = {
        "No audio: own mean and covariance": map(baselines.own_moments, training),
        "SVR retrained on the listener": [each.personal(residual=False) for each in machines],
        "Background SVR + residual SVR": [each.personal(residual=True) for each in machines],
        "AEG, no adaptation": map(baselines.unadapted, by(aeg, MAPLR)),
        "AEG, mean offset": map(baselines.mean_offset, by(aeg, MAPLR)),
        "AEG, MAP": by(aeg, AdaptSettings("map")),
        "AEG, MLLR": by(aeg, AdaptSettings("mllr")),
        "**AEG, MAPLR (`paper`)**": by(aeg, MAPLR),
        "AEG, MAPLR, single tying": by(aeg, AdaptSettings("maplr", "single")),
        "AEG, MAPLR, no tying": by(aeg, AdaptSettings("maplr", "none")),
        "AEG, MAPLR, adapted covariance": map(baselines.adapted_covariance, by(aeg, MAPLR)),
        "Kernel, no adaptation": map(baselines.unadapted, by(kernel, BAYES)),
        "Kernel, mean offset": map(baselines.mean_offset, by(kernel, MAPLR)),
        "Kernel, MAPLR": by(kernel, MAPLR),
        "Kernel, MAPLR, single tying": by(kernel, AdaptSettings("maplr", "single")),
        "**Kernel, learned prior (`default`)**": by(kernel, BAYES),
    }
    curves = {name: deam.curves(each).mean(axis=0) for name, each in predictors.items()}
    chosen = deam.with_splits(
        _in_suggested_order(split, model, deam.ratings)
        for split, model in zip(deam.dataset.splits, kernel, strict=True)
    )
    curves["`default`, songs chosen by `suggest`"] = chosen.curves(by(kernel, BAYES)).mean(axis=0)
    return {
        name: table(
            ["Ratings given", *map(str, STEPS)],
            ([method, *_numbers(curve[:, measure], digits)] for method, curve in curves.items()),
        )
        for name, measure, digits in (("ed", ED, 3), ("ll", LL, 2), ("coverage", COVERAGE, 1))
    }


def margin() -> dict[str, str]:
    """`default` after 8 ratings less `paper` after 60, and the three steps that lead there."""
    curves = []
    for seed in SEEDS:
        paper, default = (load("deam", config, seed) for config in ("paper", "default"))
        aeg, kernel = paper.models, default.models
        on_aeg = paper.curves([model.predictor(MAPLR) for model in aeg], (60, 8))
        on_kernel = (
            default.curves([model.predictor(method) for model in kernel], (8,))
            for method in (MAPLR, BAYES)
        )
        curves.append(np.concatenate([on_aeg, *on_kernel], axis=1))
    steps = np.diff(curves, axis=2)  # seeds × listeners × steps × measures
    gaps = {
        "`paper`, from 60 ratings down to 8": steps[:, :, 0],
        "The background: kernel for AEG, both by MAPLR": steps[:, :, 1],
        "The adaptation: learned prior for MAPLR": steps[:, :, 2],
        "**In all: `default` after 8, less `paper` after 60**": steps.sum(axis=2),
    }

    def estimate(by_listener: Array) -> str:
        resampled = draws(len(by_listener)) @ by_listener / len(by_listener)
        figures = _numbers([by_listener.mean(), *cell(0, resampled)["interval"]], 3)
        return "{} ({} to {})".format(*figures)

    rows = [
        [
            name,
            *(estimate(gap[..., measure].mean(axis=0)) for measure in (ED, LL)),
            f"{np.sum(gap[..., ED].mean(axis=0) < 0)} of {gap.shape[1]}",
        ]
        for name, gap in gaps.items()
    ]
    return {"margin": table(["", "ED", "LL", "Listeners with a lower ED"], rows)}


def variations() -> dict[str, str]:
    deam, rng = load("deam", "default"), np.random.default_rng(0)
    ratings = deam.ratings

    def trained_on(count: int, labels: Array, least: int) -> Experiment:
        splits = []
        for split in deam.dataset.splits:
            own = labels[split.train_ratings]
            names, counts = np.unique(own, return_counts=True)
            kept = np.isin(own, rng.permutation(names[counts >= least])[:count])
            splits.append(replace(split, train_ratings=split.train_ratings[kept]))
        return deam.with_splits(splits)

    experiments = {
        "Yes or no": deam.with_values(np.where(ratings.values > 0, 1.0, -1.0)),
        "Three levels": deam.with_values(np.round(1.3 * ratings.values)),
        "A corner of the scale, 0.3 to 0.7": deam.with_values(0.5 + 0.2 * ratings.values),
        "The first 130 columns (openSMILE)": deam.with_columns(slice(130)),
        "The first 10 columns": deam.with_columns(slice(10)),
        "100 training songs": trained_on(100, ratings.songs, 1),
        "4 training listeners": trained_on(4, ratings.listeners, 100),
        "Mean ratings for training": _trained_on_means(deam),
    }
    rows, steps = [], (0, 1, 8, 60)
    for name, each in experiments.items():
        paper = replace(each, settings=load_settings("paper"))
        own = each.curves([model.predictor(BAYES) for model in each.models], steps).mean(axis=0)
        rival = each.curves([model.predictor(MAPLR) for model in paper.models], steps).mean(axis=0)
        pairs = [f"{ed:.3f} / {_numbers([ll], 2)[0]}" for ed, ll, _ in (*own, *rival[2:])]
        rows.append([name, *pairs, *_numbers(own[2:3, COVERAGE], 1)])
    header = [*(f"`default`, {n}" for n in steps), "`paper`, 8", "`paper`, 60", "Coverage at 8"]
    return {"variations": table(["ED / LL", *header], rows)}


def soundtracks() -> dict[str, str]:
    film = load("soundtracks", "default")
    splits, songs = film.dataset.splits, film.ratings.songs
    tested = [songs[split.test_ratings] for split in splits]
    truth = np.concatenate([film.ratings.values[split.test_ratings] for split in splits])
    frame_width = len(FRAME_NAMES)
    noise = np.random.default_rng(0).normal(size=RATE).astype(np.float32)
    harmony_end = len(extract(noise, MusicFeatureSettings(version=1)).summary)
    rhythm_end = harmony_end - len(harmony_summary(noise))

    def row(name: str, experiment: Experiment) -> list[str]:
        found = [
            pack(model.predictor(experiment.settings.adaptation)(test[:0], truth[:0], test))
            for model, test in zip(experiment.models, tested, strict=True)
        ]
        gaussians = unpack(np.concatenate(found))
        inside = 100 * np.mean(gaussians.squared_distance(truth) <= ELLIPSE_90)
        return [name, *_numbers(r_squared(truth, gaussians.mean), 3), f"{inside:.1f}"]

    def svr_row(name: str, columns: slice) -> list[str]:
        vectors, albums = film.features.summaries[:][:, columns], film.dataset.recordings.groups
        found = [
            SupportVectors(vectors, film.training(split), albums).background[test]
            for split, test in zip(splits, tested, strict=True)
        ]
        return [name, *_numbers(r_squared(truth, np.concatenate(found)), 3), "–"]

    rows = [
        row("**AEG (`paper`)**", load("soundtracks", "paper")),
        svr_row("SVR, means and deviations of the 70 features", slice(2 * frame_width)),
        svr_row("SVR, the whole summary", slice(None)),
        row("Kernel, statistics of the 70 features", film.with_columns(slice(3 * frame_width))),
        row("Kernel, with rhythm", film.with_columns(slice(rhythm_end))),
        row("Kernel, with harmony too", film.with_columns(slice(harmony_end))),
        row("**Kernel, with texture too (`default`)**", film),
        row("**Kernel, with Whisper too (`encoder`)**", load("soundtracks", "encoder")),
    ]
    return {"soundtracks": table(["", "Valence R²", "Arousal R²", "Coverage (%)"], rows)}


def growth() -> dict[str, str]:
    """On synthetic songs of 300 features, each rated by five of 200 listeners."""
    rows, rng = [], np.random.default_rng(0)
    for count in (2_000, 20_000):
        inputs = rng.normal(size=(count, 20)) @ rng.normal(size=(20, 300)) / np.sqrt(20)
        songs, listeners = np.repeat(np.arange(count), 5), rng.integers(200, size=5 * count)
        values = 0.5 * np.tanh(inputs[songs, :2]) + rng.normal(0, 0.15, (200, 2))[listeners]
        values = rng.normal(values, 0.2).clip(-1, 1)
        times = [time.process_time()]
        model = train_background(inputs, songs, listeners, values, BackgroundSettings())
        times.append(time.process_time())
        encoded = model.encode(inputs)
        times.append(time.process_time())
        for _ in range(10):
            model.adapt(encoded[songs[:60]], values[:60], BAYES).predict(encoded)
            suggest(model, encoded[songs[:60]], values[:60], encoded, 1, BAYES)
        times.append(time.process_time())
        train, encode, steps = np.diff(times)
        seconds = f"{train:.1f} s", f"{encode:.2f} s", f"{100 * steps:.0f} ms"
        rows.append([f"{count:,}", *seconds, f"{_size(astuple(model)) / 1e6:.2f} MB"])
    header = ["Songs", "Train", "Encode all", "Adapt, predict all and suggest", "Parameters"]
    return {"growth": table(header, rows)}


def _in_suggested_order(split: Split, model: Trained, ratings: Ratings) -> Split:
    episodes = (
        replace(each, pool=each.pool[model.suggested_order(ratings.songs[each.pool])])
        for each in split.episodes
    )
    return replace(split, episodes=tuple(episodes))


def _trained_on_means(experiment: Experiment) -> Experiment:
    """Each split trains on its songs' mean ratings, which join the table with no listener."""
    parts, splits = [experiment.ratings], []
    for split in experiment.dataset.splits:
        own = experiment.training(split)
        means = Ratings.averaged(own.songs, texts(["all"] * len(own.songs)), own.values)
        rows = sum(len(part.songs) for part in parts) + np.arange(len(means.songs))
        parts.append(replace(means, listeners=blanks(len(rows))))
        splits.append(replace(split, train_ratings=rows))
    ratings = Ratings(*map(np.concatenate, zip(*map(astuple, parts), strict=True)))
    dataset = replace(experiment.dataset, ratings=ratings, splits=tuple(splits))
    return replace(experiment, dataset=dataset)


def _size(value: object) -> int:
    return sum(map(_size, value)) if isinstance(value, tuple) else np.asarray(value).nbytes


def _numbers(values: Iterable[float], digits: int) -> list[str]:
    return [f"{x:.{digits}f}".replace("-", "−") if np.isfinite(x) else "–" for x in values]


if __name__ == "__main__":
    command(__doc__, PAGE, methods, margin, variations, soundtracks, growth)()
