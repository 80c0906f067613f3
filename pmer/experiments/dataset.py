"""What stage 0 writes: recordings, ratings, and the named splits of an experiment."""

from dataclasses import dataclass, field
from typing import ClassVar, Literal

import numpy as np

from pmer.arrays import Array
from pmer.data.ratings import Ratings
from pmer.data.recordings import Recordings
from pmer.errors import PmerError

Task = Literal["speech", "music"]


def _no_rows() -> Array:
    return np.zeros(0, np.intp)


@dataclass(frozen=True)
class Episode:
    """One listener's trial. Both arrays hold rows of the ratings."""

    TAG = "episode"

    listener: str
    repeat: int
    pool: Array  # in the order in which they are given
    test: Array


@dataclass(frozen=True)
class RatingSet:
    """Some of one listener's ratings, which give one supervector of that listener."""

    TAG = "rating-set"

    listener: str
    role: Literal["train", "verify", "first half", "second half"]
    ratings: Array
    campaign: str = ""  # impostors come from the same one


@dataclass(frozen=True)
class Split:
    TAG = "split"

    name: str
    train: Array  # rows of the recordings
    test: Array = field(default_factory=_no_rows)
    ubm: Array | None = None  # speech: what the UBM is trained on, where that is not `train`
    train_ratings: Array = field(default_factory=_no_rows)  # rows of the ratings
    test_ratings: Array = field(default_factory=_no_rows)  # those that score the background
    episodes: tuple[Episode, ...] = ()
    rating_sets: tuple[RatingSet, ...] = ()
    known_songs: bool = False  # the background has other listeners' ratings of the test songs


@dataclass(frozen=True)
class System:
    """A PLDA model to train."""

    TAG = "system"

    name: str
    emotions: tuple[str, ...] = ()  # those that it sees; none stands for all


@dataclass(frozen=True)
class Dataset:
    KIND: ClassVar[str] = "dataset"

    name: str
    task: Task
    recordings: Recordings
    splits: tuple[Split, ...]
    ratings: Ratings | None = None
    systems: tuple[System, ...] = (System("PLDA"),)  # the first is the headline
    notes: tuple[str, ...] = ()  # what must be said beside every figure
    copies: Array | None = None  # for each recording, the first that is the same sound

    def for_task(self, task: Task) -> Dataset:
        if task != self.task:
            raise PmerError(f"this stage is for {task}, and {self.name} is a {self.task} data set")
        return self

    def training_ratings(self, split: Split) -> Ratings:
        assert self.ratings
        columns = vars(self.ratings).values()
        return Ratings(*(column[split.train_ratings] for column in columns))
