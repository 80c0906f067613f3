"""Stage 5, second half: PLDA, with emotions or listeners as the classes."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import ClassVar

import numpy as np

from pmer.config import Settings, load_settings
from pmer.errors import PmerError
from pmer.experiments.dataset import System
from pmer.experiments.listener_space import ListenerSpace, train_listener_space
from pmer.experiments.stages.runner import Options, Stage
from pmer.experiments.stages.supervectors import ListenerSplit, Supervectors, UtteranceSplit
from pmer.speech import model as speech
from pmer.speech.emotion_space import EmotionSpace
from pmer.speech.joint.classifier import Classifier

BASELINE = System("Euclidean")
Space = EmotionSpace | Classifier | ListenerSpace


@dataclass(frozen=True)
class Spaces:
    KIND: ClassVar[str] = "plda"

    systems: tuple[System, ...]
    # One for each system; none without training rows.
    splits: tuple[tuple[Space, ...], ...]


def settings_for(system: System, settings: Settings) -> Settings:
    if system == BASELINE:
        baseline = load_settings("baseline")
        linkage = settings.cluster.linkage if settings.plda.method == "none" else "ward"
        return replace(
            settings, plda=baseline.plda, cluster=replace(baseline.cluster, linkage=linkage)
        )
    return settings


def train_space(
    split: UtteranceSplit, system: System, settings: Settings
) -> EmotionSpace | Classifier:
    seen = np.isin(split.items.emotions, system.emotions) if system.emotions else True
    if not len(rows := np.flatnonzero((split.roles == "train") & seen)):
        raise PmerError(f"{split.name} has no training vectors for {system.name}")
    return speech.train_space(split.items.take(rows), settings_for(system, settings))


def run(vectors: Path, output: Path, options: Options) -> None:
    stage = Stage(output, options)
    supervectors = stage.read(vectors, Supervectors)
    settings, task = stage.settings(), supervectors.task
    systems = () if settings.plda.method == "none" else supervectors.systems
    if settings.trials.baseline or task == "music" or not systems:
        systems = (*systems, BASELINE)

    def train(split: UtteranceSplit | ListenerSplit) -> tuple[Space, ...]:
        if isinstance(split, UtteranceSplit):
            return tuple(train_space(split, each, settings) for each in systems)
        rows = np.flatnonzero(split.roles == "train")
        if len(set(listeners := split.listeners[rows])) < 2:
            return ()
        own = split.vectors.take(rows)[:]
        return tuple(
            train_listener_space(own, listeners, settings_for(each, settings).plda, settings.seed)
            for each in systems
        )

    def produce() -> Spaces:
        return Spaces(systems, tuple(options.workers.map(train, supervectors.splits, "PLDA")))

    stage.write(Spaces, ["plda", "trials", "seed"], produce)
