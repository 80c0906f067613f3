"""Finding what a test set shares with its training set."""

from collections.abc import Iterator

import numpy as np

from pmer.arrays import Array
from pmer.errors import DataError
from pmer.experiments.dataset import Dataset, Split


def overlaps(dataset: Dataset, digests: Array | None = None) -> list[str]:
    """`digests` of the clips, once they are known, also expose files changed since stage 0."""
    marks = [each for each in (dataset.copies, digests) if each is not None]
    found = (
        f"in {split.name}, {each}"
        for split in dataset.splits
        for each in _in_split(dataset, split, marks)
    )
    return list(dict.fromkeys(found))


def refusal(shared: list[str]) -> DataError:
    return DataError([*shared[:8], "the scores would be inflated; --allow-overlap scores anyway"])


def _in_split(dataset: Dataset, split: Split, marks: list[Array]) -> Iterator[str]:
    clips, ratings = dataset.recordings, dataset.ratings
    train = split.train if split.ubm is None else np.union1d(split.train, split.ubm)
    train = train[:0] if split.known_songs else train  # there, only listeners must stay apart
    # A test set of no named corpus may share a speaker with any of them.
    labels = {"speakers": clips.voices if any(clips.corpora[split.test]) else clips.speakers}
    labels |= {"groups": clips.groups} if dataset.task == "music" else {}
    for what, values in labels.items():
        if shared := _shared(values[train], values[split.test]):
            yield f"training and test share the {what} {', '.join(shared[:5])}"

    def copies(first: Array, second: Array) -> str:
        for mark in marks:
            if shared := _shared(mark[first], mark[second]):
                names = (clips.ids[rows[mark[rows] == shared[0]][0]] for rows in (first, second))
                return " and ".join(names) + f", and {len(shared) - 1} more" * (len(shared) > 1)
        return ""

    if names := copies(train, split.test):
        yield f"training and test hold copies of one recording: {names}"
    if ratings:
        tested = np.array([episode.listener for episode in split.episodes], object)
        if shared := _shared(ratings.listeners[split.train_ratings], tested):
            yield f"training and test share the listeners {', '.join(shared[:5])}"
        for episode in split.episodes:
            if names := copies(ratings.songs[episode.pool], ratings.songs[episode.test]):
                yield f"{episode.listener} is adapted and tested on one song: {names}"
                return


def _shared(first: Array, second: Array) -> list:
    return sorted(set(first) & set(second) - {""})
