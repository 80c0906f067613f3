"""The everyday jobs on speech.

`turns` is a file or folder of turns, and `split_channels` takes each channel as a speaker.
`changes` are "cluster.key=value" texts that override the model's settings.
"""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import TypedDict, Unpack

import numpy as np

from pmer.config import Settings, load_settings
from pmer.data.embeddings import Vectors
from pmer.data.labels import Labels, labelled, renamed_emotions
from pmer.data.sources import Pathlike, Sources, read_recordings
from pmer.errors import PmerError, whole
from pmer.parallel import Workers
from pmer.speech.adapted import AdaptedModel, AnyModel
from pmer.speech.clustering import Request
from pmer.speech.clusters import Clusters
from pmer.speech.collection import Collection
from pmer.speech.emotion_space import classifier_of
from pmer.speech.emotions import Emotions
from pmer.speech.labels import LabelSource, label_table, labels_of
from pmer.speech.model import SpeechModel
from pmer.speech.suggestions import Suggestions
from pmer.speech.turns import find_turns

_SPEECH_SHARE = 0.9  # of its training clips; a model of cries or laughs must not skip them


class Options(TypedDict, total=False):
    speakers: Labels | None
    turns: Pathlike | None
    split_channels: bool
    changes: Iterable[str]
    jobs: int | None


def train(
    recordings: Sources,
    *,
    emotions: Labels | None = None,
    speakers: Labels | None = None,
    rename: Mapping[str, str] | None = None,
    config: str | Path | Settings = "default",
    jobs: int | None = None,
) -> SpeechModel:
    """Train on labelled speech. Several tables or Kaldi directories count as several corpora."""
    settings, workers = load_settings(config), Workers(jobs)
    clips = read_recordings(recordings, as_corpora=True)
    clips = labelled(clips, recordings, emotions=emotions, speakers=speakers)
    if len(unlabelled := clips.ids[clips.emotions == ""]):
        raise PmerError(
            f"{len(unlabelled)} of {len(clips)} recordings, such as {unlabelled[0]}, have no "
            "emotion: give a CSV with an emotion column, a Kaldi utt2emo, or --emotion-folders"
        )
    found = find_turns(renamed_emotions(clips, rename), workers)
    model = SpeechModel.fit(found.clips, settings, workers)
    return replace(model, takes_speech_only=bool(np.mean(found.causes == "") >= _SPEECH_SHARE))


def predict(
    recordings: Sources,
    model: AnyModel = None,
    *,
    labels: LabelSource | None = None,
    **options: Unpack[Options],
) -> Emotions:
    """Each clip's emotion, with a probability for each name."""
    collection, given = _hear(recordings, model, labels, options)
    return collection.predict(given)


def cluster(
    recordings: Sources,
    model: AnyModel = None,
    *,
    k: int | None = None,
    min_k: int | None = None,
    max_k: int | None = None,
    threshold: float | None = None,
    labels: LabelSource | None = None,
    **options: Unpack[Options],
) -> Clusters:
    """Group clips by emotion. Without `k` or a `threshold`, the number of groups is estimated."""
    request = Request(k, min_k, max_k, threshold)
    collection, given = _hear(recordings, model, labels, options)
    return collection.cluster(given, request)


def suggest(
    recordings: Sources,
    model: AnyModel = None,
    *,
    count: int = 25,
    labels: LabelSource | None = None,
    **options: Unpack[Options],
) -> Suggestions:
    """The clips whose labels would teach the model most."""
    wanted = whole(count, "count") or 1
    heard, given = _hear(recordings, model, labels, options)
    chosen = heard.next_to_label(given, wanted, heard.errors == "")
    return Suggestions(**heard.parts(), chosen=chosen)


def adapt(
    labels: LabelSource, recordings: Sources, model: AnyModel = None, **options: Unpack[Options]
) -> AdaptedModel:
    """A model that keeps the labels. On an adapted model, this adds to its own."""
    heard, given = _hear(recordings, model, labels, options, strict=True)
    classifier_of(heard.model.base.space)
    if not given:
        raise PmerError("there are no labels to adapt to: fill in the emotion column")
    skipped = {heard.ids[row]: heard.errors[row] for row in given if heard.errors[row]}
    return heard.model.with_labels(heard.labelled(given), skipped)


def embed(
    recordings: Sources, model: AnyModel = None, *, space: bool = False, **options: Unpack[Options]
) -> Vectors:
    """Each clip's vector or, with `space`, its point in the model's emotion space."""
    heard, _ = _hear(recordings, model, None, options)
    project = heard.model.base.space.project
    blocks = map(project, heard.vectors.blocks()) if space else [heard.vectors[:]]
    return Vectors(heard.ids[heard.rows], np.concatenate([*blocks]), heard.skipped)


def _hear(
    recordings: Sources,
    model: AnyModel,
    labels: LabelSource | None,
    options: Options,
    strict: bool = False,
) -> tuple[Collection, dict[int, str]]:
    clips = labelled(
        read_recordings(recordings), recordings, speakers=options.pop("speakers", None)
    )
    if isinstance(labels, str | PathLike):
        label_table(labels)  # its faults show before the long work
    collection = Collection.of(clips, model, Workers(options.pop("jobs", None)), **options)  # type: ignore[misc]
    return collection, labels_of(collection, clips, labels, strict)
