"""Stage 6: cluster every trial of every split and resamples of its speakers, and name its clips."""

from dataclasses import dataclass, replace
from functools import partial
from operator import call
from pathlib import Path
from typing import ClassVar

import numpy as np

from pmer.arrays import Array, texts
from pmer.config import Settings
from pmer.errors import PmerError
from pmer.experiments.listener_space import ListenerSpace
from pmer.experiments.scoring import trials
from pmer.experiments.scoring.results import draws
from pmer.experiments.scoring.trials import Trial
from pmer.experiments.stages.plda import Spaces, settings_for
from pmer.experiments.stages.runner import Options, Stage
from pmer.experiments.stages.supervectors import ListenerSplit, Supervectors, UtteranceSplit
from pmer.parallel import Workers
from pmer.speech.clustering import Request, cluster
from pmer.speech.emotion_space import EmotionSpace
from pmer.speech.joint.classifier import Classifier
from pmer.speech.joint.inference import JointInference

_IN_MEMORY_VALUES = 2**25  # a larger test set is read from disk as it is needed


@dataclass(frozen=True)
class Resamples:
    """Distinct draws of speakers, end to end; `which` says which one each resample is."""

    TAG = "resamples"

    rows: Array
    labels: Array
    offsets: Array
    which: Array


@dataclass(frozen=True)
class Outcome:
    TAG = "outcome"

    split: int
    system: str
    trial: str
    rows: Array  # of the split's vectors
    labels: Array
    confidence: Array | None = None  # the rest is for speech alone
    tree: Array | None = None  # kept for a system's first trial
    resamples: Resamples | None = None


@dataclass(frozen=True)
class Naming:
    """A split's test clips as `pmer speech predict` names them."""

    TAG = "naming"

    split: int
    system: str
    condition: str
    rows: Array  # of the split's vectors
    emotions: Array
    confidence: Array


@dataclass(frozen=True)
class Outcomes:
    KIND: ClassVar[str] = "clusters"

    outcomes: tuple[Outcome, ...]
    namings: tuple[Naming, ...] = ()


@dataclass(frozen=True)
class _Job:
    number: int
    split: UtteranceSplit
    system: str
    space: EmotionSpace | Classifier
    settings: Settings
    trial: Trial
    resampled: bool


def cluster_all(
    vectors: Supervectors, spaces: Spaces, settings: Settings, workers: Workers
) -> Outcomes:
    jobs, to_name, groups = [], [], []
    for number, split in enumerate(vectors.splits):
        for system, space in zip(spaces.systems, spaces.splits[number], strict=False):
            own = settings_for(system, settings)
            if isinstance(split, UtteranceSplit) and not isinstance(space, ListenerSpace):
                for trial in _trials(split, space, own):
                    headline = trial.name in (trials.ALL, trials.SPEAKERS_KNOWN)
                    resampled = headline or settings.trials.resample_all
                    jobs.append(_Job(number, split, system.name, space, own, trial, resampled))
                if isinstance(space, Classifier) and not system.emotions:
                    to_name += [
                        partial(_naming, number, split, system.name, space, own, condition)
                        for condition in trials.CONDITIONS
                    ]
            elif isinstance(split, ListenerSplit) and isinstance(space, ListenerSpace):
                for name, rows, k in trials.listener_trials(split.roles):
                    labels = space.groups(split.vectors.take(rows)[:], k, own.cluster.linkage)
                    groups.append(Outcome(number, system.name, name, rows, labels))
    outcomes = *groups, *workers.map(_outcome, jobs, "Clustering")
    return Outcomes(outcomes, tuple(workers.map(call, to_name, "Naming")))


def run(supervectors: Path, plda: Path, output: Path, options: Options) -> None:
    stage = Stage(output, options)
    vectors, spaces = stage.read(supervectors, Supervectors), stage.read(plda, Spaces)
    produce = partial(cluster_all, vectors, spaces, stage.settings(), options.workers)
    stage.write(Outcomes, ["cluster", "trials"], produce)


def _trials(
    split: UtteranceSplit, space: EmotionSpace | Classifier, settings: Settings
) -> list[Trial]:
    if not len(test := np.flatnonzero(split.roles == "test")):
        raise PmerError(f"{split.name} has no usable test recordings")
    found = trials.emotion_trials(split.items.emotions, test, settings.cluster.linkage)
    if isinstance(space, Classifier) and settings.cluster.refine:  # given k, it cuts no tree
        found = (trial for trial in found if not trial.linkage)
    uses_speakers = settings.cluster.centre_speakers != "never"
    return [trial for trial in found if uses_speakers or not trial.speakers_known]


def _naming(
    number: int,
    split: UtteranceSplit,
    system: str,
    model: Classifier,
    settings: Settings,
    condition: str,
) -> Naming:
    rows = np.flatnonzero(split.roles == "test")
    if condition == trials.CLASSIFIER_ONLY:  # its scores are no probabilities
        scores = np.vstack([*map(model.project, split.items.vectors.take(rows).blocks())])
        emotions = texts(model.classes[scores.argmax(axis=1)])
        return Naming(number, system, condition, rows, emotions, np.full(len(rows), np.nan))
    parts = []
    for given in rows[:, None] if condition == trials.ALONE else [rows]:
        items = split.items.take(given)
        speakers = items.speakers if condition == trials.WITH_SPEAKERS else None
        inference = JointInference(model, items.vectors, speakers, settings.cluster)
        parts.append(inference.posterior().beliefs)
    beliefs = np.concatenate(parts)
    emotions = texts(model.classes[beliefs.argmax(axis=1)])
    return Naming(number, system, condition, rows, emotions, beliefs.max(axis=1))


def _outcome(job: _Job) -> Outcome:
    trial, stored = job.trial, job.split.items.vectors.take(job.trial.rows)
    vectors = stored[:] if stored.count * stored.width <= _IN_MEMORY_VALUES else stored
    speakers = job.split.items.speakers[trial.rows].astype(str)
    settings = replace(job.settings.cluster, linkage=trial.linkage or job.settings.cluster.linkage)
    found = cluster(
        job.space, vectors, speakers if trial.speakers_known else None, settings, Request(trial.k)
    )

    def resample(counts: Array) -> tuple[Array, Array]:
        # A speaker who is drawn twice counts as two speakers.
        drawn = [own for own, count in zip(clips, counts, strict=True) for _ in range(count)]
        places = np.concatenate(drawn)
        names = np.repeat(np.arange(len(drawn)), [*map(len, drawn)]).astype(str)
        chosen = vectors[places] if isinstance(vectors, np.ndarray) else vectors.take(places)
        k = trial.k and min(trial.k, len(places))
        again = cluster(
            job.space, chosen, names if trial.speakers_known else None, settings, Request(k)
        )
        return trial.rows[places], again.labels

    resamples, clips = None, job.split.by_speaker(trial.rows)
    if job.resampled and job.settings.trials.resamples and len(clips) > 1:
        counts = draws(len(clips), job.settings.trials.resamples, job.number)
        distinct, which = np.unique(counts, axis=0, return_inverse=True)
        rows, labels = zip(*map(resample, distinct), strict=True)
        offsets = np.cumsum([0, *map(len, rows)])
        resamples = Resamples(np.concatenate(rows), np.concatenate(labels), offsets, which)
    tree = found.tree if trial.name == trials.ALL else None
    return Outcome(
        job.number,
        job.system,
        trial.name,
        trial.rows,
        found.labels,
        found.confidence,
        tree,
        resamples,
    )
