"""What any archive holds, and how it was made."""

import json
from collections import Counter
from collections.abc import Iterator
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any

import numpy as np

from pmer.config import Settings
from pmer.data.feature_table import FeatureTable
from pmer.experiments.dataset import Dataset
from pmer.experiments.stages.adapt import Predictions
from pmer.experiments.stages.background import SongModels
from pmer.experiments.stages.cluster import Outcomes
from pmer.experiments.stages.plda import Spaces
from pmer.experiments.stages.supervectors import Supervectors
from pmer.experiments.stages.ubm import Ubms
from pmer.io import archive
from pmer.io.rows import Rows
from pmer.music import ListenerModel, MusicModel
from pmer.speech import AdaptedModel, SpeechModel

KINDS: dict[Any, str] = {
    Dataset: "stage 0: recordings, labels and splits",
    FeatureTable: "stage 1: frames and summaries",
    Ubms: "stage 2: a Gaussian mixture of frames for each split",
    SongModels: "stage 3: a background model for each split",
    Predictions: "stage 4: predictions as each listener gives more ratings",
    Supervectors: "stage 5: a vector for each utterance or set of ratings",
    Spaces: "stage 5: PLDA models for each split",
    Outcomes: "stage 6: the clusters of every trial",
    SpeechModel: "a model for `pmer speech predict` and `cluster`",
    AdaptedModel: "a speech model with a user's labels",
    MusicModel: "a background model for `pmer music adapt` and `predict`",
    ListenerModel: "a background model with listeners' ratings",
}


def describe(path: Path) -> Iterator[str]:
    content, header = archive.load(path, *KINDS)
    origin = header.origin
    yield f"kind: {header.kind} ({KINDS[type(content)]})"
    yield f"format version: {header.format_version}, written by pmer {origin.pmer_version}"
    yield f"fingerprint: {header.fingerprint}"
    yield f"config: {origin.config}, seed {origin.settings.get('seed')}"
    yield from _summary(content)
    yield "made from:"
    yield from (f"  {name}: {mark}" for name, mark in origin.inputs.items())
    yield "settings that shaped it:"
    settings = origin.settings
    if isinstance(content, ListenerModel):
        settings = settings | Settings(adaptation=content.adaptation).flat(["adaptation"])
    yield from (f"  {key} = {json.dumps(settings[key])}" for key in origin.used)
    yield "contents:"
    yield from _outline(content, 1)


def _summary(content: Any) -> Iterator[str]:
    if isinstance(content, Dataset):
        clips = content.recordings
        yield f"{content.name}: {len(clips)} recordings, {len(set(clips.voices) - {''})} speakers"
        if any(clips.emotions):
            yield f"emotions: {_counts(clips.emotions)}"
        if ratings := content.ratings:
            yield f"{len(ratings.songs)} ratings by {len(set(ratings.listeners) - {''})} listeners"
        yield from (
            f"split {s.name}: {len(s.train)} train, {len(s.test)} test" for s in content.splits
        )
    elif isinstance(content, FeatureTable):
        yield f"{len(content.ids)} clips, {len(content.frames)} frames, from {content.signature}"
        yield from (f"skipped {name}: {cause}" for name, cause in content.skipped().items())
    elif isinstance(content, ListenerModel):
        yield f"ratings: {_counts(content.ratings.listeners)}"
        yield from _summary(content.base)
    elif isinstance(content, AdaptedModel):
        yield f"given labels: {_counts(content.labels.emotions)}"
        yield from _summary(content.base)
    elif isinstance(content, SpeechModel | MusicModel):
        yield f"trained on {content.training.used} recordings, as {content.training.signature}"
    if isinstance(content, SpeechModel):
        yield f"labels: {', '.join(content.space.classes)}"


def _counts(labels: np.ndarray) -> str:
    return ", ".join(f"{name} {count}" for name, count in sorted(Counter(labels).items()) if name)


def _outline(content: Any, depth: int) -> Iterator[str]:
    """Of several parts that are alike, the first is shown."""
    for each in fields(content):
        value, label = getattr(content, each.name), "  " * depth + each.name
        if isinstance(value, tuple) and value and not isinstance(value[0], str | int):
            label, value = f"{label} (first of {len(value)})", value[0]
            value = value[0] if isinstance(value, tuple) and value else value
        if isinstance(value, np.ndarray | Rows):
            few = isinstance(value, np.ndarray) and value.dtype == object and 0 < len(value) <= 8
            yield f"{label}: {', '.join(value[:]) if few else ' × '.join(map(str, value.shape))}"
        elif is_dataclass(value) and not isinstance(value, Settings):
            yield f"{label}:"
            yield from _outline(value, depth + 1)
        elif value is not None and not isinstance(value, Settings):
            yield f"{label}: {value}"
