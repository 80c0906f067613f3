"""A set of clips as a whole: their scores, who sounds like whom, and what follows for each.

Equations are numbered as in docs/methods-speech.md.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from pmer.arrays import Array
from pmer.core.algebra import group_means, unit_rows
from pmer.core.linkage import cut, linkage
from pmer.speech.joint.classifier import Classifier
from pmer.speech.joint.self_training import self_train
from pmer.speech.settings import ClusterSettings
from pmer.speech.voices import coarse_voices, find_voices

_CLIPS_IN_VOICE_PRIOR = 2  # a voice's mean is shrunk as if so many more clips lay at the set's
_CLIPS_IN_VARIANCE_PRIOR = 10
_PENALTY = 0.35  # of the regressions, as a multiple of a row's squared length
_PLAIN_WEIGHT = 0.5
_CENTRING_FOR_GROUPS = 0.7  # not all of it, as each speaker may have an emotion of their own
LABEL_PENALTY = 0.3
_LABELS_IN_PRIOR = 0.3  # of each class
_SCORE_WEIGHT = 0.3  # beside labels: where a model is new, its scores vary more than they should


class _View(NamedTuple):
    offsets: Array
    kernel: Array
    regression: Array
    size: float  # the rows' mean squared length, which the kernel is divided by

    @classmethod
    def of(cls, gram: Array, offsets: Array, plain: "_View | None" = None) -> "_View":
        """Where the offsets are unsure, the regression of `plain`, which has none, joins in."""
        kernel = gram
        if offsets.any():
            kernel = kernel - offsets @ kernel
            kernel -= kernel @ offsets.T
        size = float(np.trace(kernel)) / len(kernel) + 1e-9
        regression = _leave_one_out(kernel / size, _PENALTY)
        if plain:
            regression += _PLAIN_WEIGHT * (plain.regression - regression)
            regression -= regression @ offsets
        return cls(offsets, kernel / size, regression, size)

    def memberships(self, scores: Array, centres: Array, weight: float) -> Array:
        """Clips × classes, if the classes came in like numbers."""
        count = scores.shape[1]
        shares, nobody = np.full((1, count), 1 / count, np.float32), np.zeros((count, 0))
        own, centres = (scores - self.offsets @ scores).T, centres.T.astype(np.float32)
        return self_train(own, centres, self.regression, shares, nobody, weight).memberships[0].T


@dataclass(frozen=True)
class Context:
    """Whose offset should come out of a clip is not known, so there are three views of it: less the
    mean of the voices like its own, less that of its speaker or likeliest voice, and as it is.
    """

    absolute: Array  # clips × classes
    relative: Array
    partial: Array  # `relative` from the last columns alone, which measure other things
    centres: Array  # classes × classes: each class's mean scores in training
    voices: Array  # as found in the sound, numbered from 0
    has_speaker: Array
    offsets: Array  # views × clips × clips, equation 5
    kernels: Array
    regressions: Array  # equation 6
    chance: Array  # views: the deviation of scores that one class would have, in such varied speech
    adaptation: float

    @classmethod
    def of(
        cls, model: Classifier, vectors: Array, speakers: Array, settings: ClusterSettings
    ) -> "Context":
        """`speakers` are numbered, and −1 where unknown."""
        rows = model.scaling.apply(vectors - vectors.mean(axis=0))
        rows -= rows.mean(axis=0)
        relative, last = rows @ model.relative, slice(-max(1, rows.shape[1] // 5), None)
        partial, centred = rows[:, last] @ model.relative[last], settings.centre_speakers != "never"
        chance = model.coherence * np.sqrt(np.mean(rows.var(axis=0) @ model.relative**2))
        space = model.voice_space if settings.find_voices and centred else None
        prints = space.prints(rows) if space else rows[:, :0]
        rows *= model.scaling.gains_for(rows, _CLIPS_IN_VARIANCE_PRIOR)
        gram = rows @ rows.T
        del rows  # the largest array, where vectors are wide
        plain = _View.of(gram, np.zeros_like(gram))

        voices = np.zeros(len(gram), int)
        groupings = [voices]
        if space:
            # Emotions hide voices and voices emotions, so each is sought with the other taken out.
            coarse = _View.of(gram, _offsets(coarse_voices(prints, relative)), plain)
            emotions = coarse.memberships(relative, model.centres, settings.adaptation)
            voices, groupings = find_voices(prints, emotions)
        has_speaker = (speakers >= 0) & centred
        own = _others_mean(np.where(has_speaker, speakers, -1 - voices))
        views = _View.of(gram, _offsets(groupings), plain), _View.of(gram, own), plain
        offsets, kernels, regressions, sizes = map(np.array, zip(*views, strict=True))
        return cls(
            model.project(vectors),
            relative,
            partial,
            model.centres,
            voices,
            has_speaker,
            offsets,
            kernels,
            regressions * bool(settings.adaptation),
            chance * np.sqrt(sizes / plain.size),
            settings.adaptation,
        )

    def take(self, rows: Array) -> "Context":
        """The same clips in another order."""
        lists = ("absolute", "relative", "partial", "voices", "has_speaker")
        parts = {name: getattr(self, name)[rows] for name in lists}
        for name in ("offsets", "kernels", "regressions"):
            parts[name] = getattr(self, name).take(rows, 1).take(rows, 2)
        return replace(self, **parts)

    def directions(self, members: Array) -> Array:
        """Classes × groups: the mix of classes that points to each group of the first clips."""
        sums = members.T @ (self.relative + self.absolute / 2)[: len(members)]
        return _as_columns(sums, sums.shape[1])

    def contrasts(self, count: int) -> Array:
        """The same for `count` groups of all the clips, found by k-means within their voices."""
        scores = self.relative - _CENTRING_FOR_GROUPS * self.offsets[0] @ self.relative
        scores -= scores.mean(axis=0)
        axes = np.linalg.svd(scores, full_matrices=False)[2][: count - 1]
        groups = cut(linkage(scores @ axes.T), count)
        means = group_means(scores, groups)
        for _ in range(5):
            groups = ((scores[:, None] - means) ** 2).sum(axis=2).argmin(axis=1)
            means[np.unique(groups)] = group_means(scores, np.unique_inverse(groups)[1])
        return _as_columns(means - means.mean(axis=0), count)

    def taught(self, view: int, scores: Array, labels: Array) -> Array:
        """A view's scores (classes × clips), corrected by one-hot labels of the first clips."""
        count, given = labels.shape
        shares = (labels.sum(axis=1) + _LABELS_IN_PRIOR) / (given + _LABELS_IN_PRIOR * count)
        errors = labels - shares[:, None] - _SCORE_WEIGHT * scores[:, :given]
        corrections = errors @ _from_labelled(self.kernels[view], given).T
        # Within voices a few labels are noisier than the scores, so those keep their full weight.
        return (scores + corrections / (1, 1, _SCORE_WEIGHT)[view]).astype(np.float32)


def _as_columns(directions: Array, count: int) -> Array:
    """Each as long as a one-hot vector over `count` classes, less its mean."""
    return unit_rows(directions).T * np.sqrt(1 - 1 / count)


def _offsets(groupings: list[Array]) -> Array:
    return np.mean([*map(_others_mean, groupings)], axis=0)


def _others_mean(groups: Array) -> Array:
    """Equation 5: the weights that give each clip the mean of the others in its group."""
    same = (groups[:, None] == groups).astype(np.float32)
    np.fill_diagonal(same, 0)
    return same / (same.sum(axis=1, keepdims=True) + _CLIPS_IN_VOICE_PRIOR)


def _leave_one_out(kernel: Array, penalty: float) -> Array:
    """Equation 6: the weights that predict each clip's target by a ridge fit to the others'."""
    identity = np.eye(len(kernel), dtype=np.float32)
    factor = _inverse_cholesky(kernel + penalty * identity)
    inverse = factor.T @ factor
    return identity - inverse / inverse.diagonal()[:, None]


def _inverse_cholesky(matrix: Array) -> Array:
    """The lower triangular W for which Wᵀ W is the inverse of a positive definite matrix.

    It works by halves, in matrix products, since NumPy's own inverse is always in double precision.
    """
    if len(matrix) <= 128:
        return np.linalg.inv(np.linalg.cholesky(matrix))
    half, factor = len(matrix) // 2, np.zeros_like(matrix)
    factor[:half, :half] = first = _inverse_cholesky(matrix[:half, :half])
    cross = matrix[half:, :half] @ first.T
    factor[half:, half:] = second = _inverse_cholesky(matrix[half:, half:] - cross @ cross.T)
    factor[half:, :half] = -second @ cross @ first
    return factor


def _from_labelled(kernel: Array, given: int) -> Array:
    """The same, from the first `given` clips alone."""
    own = kernel[:given, :given]
    rest = np.linalg.solve(own + LABEL_PENALTY * np.eye(given), kernel[:given, given:]).T
    return np.vstack([_leave_one_out(own, LABEL_PENALTY), rest])
