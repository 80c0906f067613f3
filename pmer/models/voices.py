"""Grouping clips by voice, where nobody says who is speaking."""

from dataclasses import dataclass

import numpy as np

from pmer.arrays import Array
from pmer.models.algebra import group_means, leading_axes, unit_rows
from pmer.models.linkage import cut, linkage

_COLUMNS = 250
_SHRINKAGE = 0.1
_SAMPLE = 2000
_CLIPS_PER_VOICE = 12
_THRESHOLD = 0.12


@dataclass(frozen=True)
class VoiceSpace:
    """The statistics that tell speakers apart, whitened by their covariance within a speaker."""

    columns: Array
    transform: Array  # columns × columns

    def project(self, rows: Array) -> Array:
        return rows[:, self.columns] @ self.transform


def train_voice_space(rows: Array, speakers: Array, summary_size: int) -> VoiceSpace | None:
    """None without two known speakers; `speakers` is −1 where unknown."""
    known = speakers >= 0
    if speakers.max() < 1:
        return None
    first = rows.shape[1] - summary_size if summary_size else 0
    rows = rows[known, first:]
    means = group_means(rows, speakers[known])[speakers[known]]
    residuals = rows - means
    ratios = means.var(axis=0) / (residuals.var(axis=0) + 1e-12)
    columns = np.sort(np.argsort(-ratios, kind="stable")[:_COLUMNS])
    residuals = residuals[:, columns].astype(np.float64)
    within = residuals.T @ residuals / len(residuals)
    within += np.eye(len(within)) * (_SHRINKAGE * within.diagonal().mean() + 1e-12)
    variances, axes = leading_axes(within)
    return VoiceSpace(first + columns, (axes / np.sqrt(variances)).astype(np.float32))


def find_voices(prints: Array, emotions: Array) -> Array:
    """A voice for each row of `prints`, numbered from 0."""
    step = -(-len(prints) // _SAMPLE)
    points = unit_rows(prints - prints.mean(axis=0))
    sample = points[::step]
    tree = linkage(sample)
    count = 1 + int(np.sum(tree[:, 2] ** 2 / 2 > _THRESHOLD * tree[:, 3] + 3))
    voices = cut(tree, min(count, max(1, len(sample) // _CLIPS_PER_VOICE)))
    if step == 1:
        return voices
    return (points @ unit_rows(group_means(sample, voices)).T).argmax(axis=1)
