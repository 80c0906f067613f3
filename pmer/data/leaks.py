"""Columns of ready vectors that give away what is to be learnt from them."""

import re
from typing import NoReturn

import numpy as np

from pmer.arrays import Array
from pmer.core.algebra import contingency, renumber
from pmer.data.recordings import Recordings
from pmer.errors import PmerError

_FEWEST_ROWS = 12  # with fewer, a column may match by chance
_SAMPLED_VALUES = 2**21


def check_emotions_hidden(clips: Recordings) -> None:
    """Refuse a column that the emotion decides, or whose few values decide the emotion."""
    rows, values, names = _sample(clips, np.flatnonzero(clips.emotions != ""))
    _, firsts, emotions = np.unique(clips.emotions[rows], return_index=True, return_inverse=True)
    if len(rows) < max(_FEWEST_ROWS, 3 * len(firsts)) or len(firsts) < 2:
        return
    distinct = 1 + (np.diff(np.sort(values, axis=0), axis=0) != 0).sum(0)
    for column in np.flatnonzero((distinct > 1) & (distinct <= len(rows) / 4)):
        counts = contingency(renumber(values[:, column]), emotions)
        errors, errors_without = (len(rows) - n.max(-1).sum() for n in (counts, counts.sum(0)))
        if errors <= 0.05 * errors_without or np.count_nonzero(counts) == len(firsts):
            _refuse(names[column], "emotion")


def check_ratings_hidden(songs: Recordings, means: Array) -> None:
    """Refuse a column that is the songs' mean rating on another scale."""
    rows, values, names = _sample(songs, np.arange(len(songs)))
    if len(rows) < _FEWEST_ROWS:
        return
    features, targets = (each - each.mean(0) for each in (values, means[rows]))
    scales = np.outer(*(np.linalg.norm(each, axis=0) for each in (features, targets)))
    for column, axis in np.argwhere(np.abs(features.T @ targets) > 0.999 * scales + 1e-12):
        if not re.fullmatch(r".|\D*\d+", names[column]):  # x or f12 is a dimension, not a label
            _refuse(names[column], ("valence", "arousal")[axis])


def _sample(clips: Recordings, rows: Array) -> tuple[Array, Array, Array]:
    """Some of the rows, their vectors, and the columns' names. Unnamed columns are not checked."""
    if not clips.imported or not len(names := clips.imported.signature.columns):
        return rows[:0], np.zeros((0, 0)), np.zeros(0)
    rows = np.sort(
        np.random.default_rng(0).permutation(rows)[: max(_SAMPLED_VALUES // len(names), 60)]
    )
    return rows, clips.imported.summaries.take(rows)[:].astype(float), names


def _refuse(column: str, target: str) -> NoReturn:
    raise PmerError(
        f"the column {column} gives away the {target}, so nothing would be learnt: "
        f"leave it out with --column ignore={column}"
    )
