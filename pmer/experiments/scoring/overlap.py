"""Finding what a test set shares with its training set."""

from collections.abc import Iterator

import numpy as np

from pmer.arrays import Array
from pmer.data.feature_table import FeatureTable
from pmer.experiments.dataset import Dataset, Split


def overlaps(dataset: Dataset, features: FeatureTable) -> Iterator[str]:
    for split in dataset.splits:
        for found in _in_split(dataset, split, features):
            yield f"in {split.name}, {found}"


def _in_split(dataset: Dataset, split: Split, features: FeatureTable) -> Iterator[str]:
    clips, ratings = dataset.recordings, dataset.ratings
    train = split.train if split.ubm is None else np.union1d(split.train, split.ubm)
    for what, values in (
        # A test set of no named corpus may share a speaker with any of them.
        ("speakers", clips.voices if any(clips.corpora[split.test]) else clips.speakers),
        ("recordings", clips.ids),
        ("groups", clips.groups),
    ):
        if (what != "groups" or dataset.task == "music") and (
            shared := _shared(values[train], values[split.test])
        ):
            yield f"training and test share the {what} {', '.join(shared[:5])}"
    for digest in _shared(features.digests[train], features.digests[split.test])[:5]:
        yield f"training and test hold identical recordings: {_names(features, digest)}"
    if ratings:
        tested = np.array([episode.listener for episode in split.episodes], object)
        if shared := _shared(ratings.listeners[split.train_ratings], tested):
            yield f"training and test share the listeners {', '.join(shared[:5])}"
        for episode in split.episodes:
            pool, test = (
                features.digests[ratings.songs[rows]] for rows in (episode.pool, episode.test)
            )
            if shared := _shared(pool, test):
                song = _names(features, shared[0])
                yield f"{episode.listener} is adapted and tested on one song: {song}"
                return


def _shared(first: Array, second: Array) -> list[str]:
    return sorted(set(first) & set(second) - {""})


def _names(features: FeatureTable, digest: str) -> str:
    return " and ".join(features.ids[features.digests == digest][:4])
