"""Stage 5, second half: PLDA, with emotions or listeners as the classes."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import ClassVar

import numpy as np

from pmer.config import Settings, load_settings
from pmer.errors import PmerError
from pmer.experiments.dataset import System, Task
from pmer.experiments.stages.runner import Options, Stage
from pmer.experiments.stages.supervectors import Supervectors, VectorSplit
from pmer.speech import emotion_space
from pmer.speech.emotion_space import EmotionSpace

BASELINE = System("Euclidean")
# Listeners have no voices, and their groups are not the classes that PLDA was trained on.
_FOR_LISTENERS = {
    "cluster.centre_speakers": "never",
    "cluster.find_voices": False,
    "cluster.adaptation": 0,
    "cluster.refine": False,
}


@dataclass(frozen=True)
class Spaces:
    KIND: ClassVar[str] = "plda"

    systems: tuple[System, ...]
    splits: tuple[tuple[EmotionSpace, ...], ...]  # one for each system; none without training rows


def settings_for(system: System, task: Task, settings: Settings) -> Settings:
    if system == BASELINE:
        baseline = load_settings("baseline")
        linkage = settings.cluster.linkage if settings.plda.method == "none" else "ward"
        return replace(
            settings, plda=baseline.plda, cluster=replace(baseline.cluster, linkage=linkage)
        )
    if task == "music":
        return settings.changed(_FOR_LISTENERS)
    return settings


def train_space(split: VectorSplit, system: System, settings: Settings) -> EmotionSpace:
    seen = np.isin(split.classes, system.emotions) if system.emotions else True
    if not len(rows := np.flatnonzero((split.roles == "train") & seen)):
        raise PmerError(f"{split.name} has no training vectors for {system.name}")
    speakers, corpora = split.speakers[rows], split.corpora[rows]
    return emotion_space.train(
        split.vectors.take(rows)[:],
        split.classes[rows].astype(str),
        speakers.astype(str) if any(speakers) else None,
        settings.plda,
        summary_size=split.summary_size,
        own_summary=split.from_audio and settings.speech_features.statistics,
        corpora=corpora.astype(str) if any(corpora) else None,
        seed=settings.seed,
    )


def run(vectors: Path, output: Path, options: Options) -> None:
    stage = Stage(output, options)
    supervectors = stage.read(vectors, Supervectors)
    settings, task = stage.settings(), supervectors.task
    systems = () if settings.plda.method == "none" else supervectors.systems
    if settings.trials.baseline or task == "music" or not systems:
        systems = (*systems, BASELINE)

    def train(split: VectorSplit) -> tuple[EmotionSpace, ...]:
        if task == "music" and len(set(split.classes[split.roles == "train"])) < 2:
            return ()
        return tuple(
            train_space(split, each, settings_for(each, task, settings)) for each in systems
        )

    def produce() -> Spaces:
        return Spaces(systems, tuple(options.workers.map(train, supervectors.splits, "PLDA")))

    stage.write(Spaces, ["plda", "trials", "seed"], produce)
