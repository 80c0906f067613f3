"""Training a speech model and clustering with it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from os.path import normpath
from pathlib import Path

import numpy as np

from pmer.arrays import Array, texts
from pmer.config import Settings, load_settings
from pmer.data.recordings import Recordings
from pmer.data.sources import Pathlike, Sources, read_recordings
from pmer.errors import PmerError, UsageError
from pmer.parallel import Workers
from pmer.speech import clustering
from pmer.speech.clusters import Clusters
from pmer.speech.model import SpeechModel, load
from pmer.speech.turns import cut_at_pauses

# By id, or in the order of the rows, keys or files that were given.
Labels = Mapping[str, str] | Sequence[str] | Array


def train(
    recordings: Sources,
    *,
    emotions: Labels | None = None,
    speakers: Labels | None = None,
    config: str | Path | Settings = "default",
    jobs: int | None = None,
) -> SpeechModel:
    """Train on labelled speech. Several tables or Kaldi directories count as several corpora."""
    settings, workers = load_settings(config), Workers(jobs)
    clips = read_recordings(recordings, as_corpora=True)
    clips = _labelled(clips, recordings, emotions=emotions, speakers=speakers)
    if len(unlabelled := clips.ids[clips.emotions == ""]):
        raise PmerError(
            f"{len(unlabelled)} of {len(clips)} recordings, such as {unlabelled[0]}, have no "
            "emotion: give a CSV with an emotion column, a Kaldi utt2emo, or --emotion-folders"
        )
    return SpeechModel.fit(cut_at_pauses(clips, workers), settings, workers)


def cluster(
    recordings: Sources,
    model: SpeechModel | Pathlike | None = None,
    *,
    k: int | None = None,
    min_k: int | None = None,
    max_k: int | None = None,
    threshold: float | None = None,
    speakers: Labels | None = None,
    changes: Iterable[str] = (),
    jobs: int | None = None,
) -> Clusters:
    """Group clips by emotion. Without `k` or a `threshold`, the number of groups is estimated.

    `changes` are "cluster.key=value" texts that override the model's settings.
    """
    if k is not None and (min_k, max_k, threshold) != (None, None, None):
        raise UsageError("give the number of clusters, or bounds and a threshold, but not both")
    if min_k and max_k and min_k > max_k:
        raise UsageError(f"the least number of clusters, {min_k}, is above the most, {max_k}")
    model, workers = model if isinstance(model, SpeechModel) else load(model), Workers(jobs)
    settings = model.training.settings.overridden(changes, only="cluster")
    clips = cut_at_pauses(
        _labelled(read_recordings(recordings), recordings, speakers=speakers), workers
    )
    features = model.features_of(clips, workers)
    rows = np.flatnonzero(features.usable)
    vectors = model.vectors_of(features, rows, workers)
    known = clips.voices[rows].astype(str) if any(clips.speakers[rows]) else None
    found = clustering.cluster(
        model.space,
        vectors,
        known,
        settings.cluster,
        k=k,
        min_k=min_k,
        max_k=max_k,
        threshold=threshold,
    )
    return Clusters(clips, features.seconds, features.errors, found)


def _labelled(clips: Recordings, given: Sources, **columns: Labels | None) -> Recordings:
    for name, labels in columns.items():
        if labels is None:
            continue
        if not isinstance(labels, Mapping):
            labels = dict(zip(_ids_as_given(clips, given, len(labels)), labels, strict=True))
        if unknown := set(labels) - set(clips.ids):
            raise PmerError(f"{name} are given for {min(unknown)}, which is no recording's id")
        clips = replace(clips, **{name: texts(labels.get(key, "") for key in clips.ids)})  # type: ignore[arg-type]
    return clips


def _ids_as_given(clips: Recordings, given: Sources, count: int) -> Iterable[str]:
    if count != len(clips):
        raise PmerError(f"there are {len(clips)} recordings, but {count} labels")
    if isinstance(given, np.ndarray | Recordings):
        return clips.ids
    if isinstance(given, Mapping):
        return map(str, given)
    id_of = dict(zip(clips.paths, clips.ids, strict=True))
    paths = (
        [normpath(Path(path).absolute()) for path in given]
        if isinstance(given, list | tuple)
        else []
    )
    if set(paths) != set(id_of):
        raise PmerError("a folder or table has no order of its own: give its labels as {id: label}")
    return map(id_of.__getitem__, paths)
