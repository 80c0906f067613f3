"""A set of clips as a whole: their scores, who sounds like whom, and what follows for each.

Equations are numbered as in docs/methods-speech.md.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from pmer.arrays import Array
from pmer.core.algebra import group_means, leading_axes, softmax, unit_rows
from pmer.core.linkage import cut, linkage
from pmer.speech.joint.classifier import Classifier
from pmer.speech.joint.network import Evidence
from pmer.speech.joint.self_training import SHARPNESS, self_train
from pmer.speech.settings import ClusterSettings
from pmer.speech.voices import find_voices

_CLIPS_IN_VOICE_PRIOR = 2  # a voice's mean is shrunk as if so many more clips lay at the set's
_CLIPS_IN_VARIANCE_PRIOR = 10
_PENALTIES = (0.35, 0.35, 1.0)  # of each view's regression, as multiples of a row's squared length
_CENTRING_FOR_GROUPS = 0.7  # not all of it, as each speaker may have an emotion of their own
LABEL_PENALTY = 0.3
_LABELS_IN_PRIOR = 0.3  # of each class
_SCORE_WEIGHT = 0.3  # beside labels: where a model is new, its scores vary more than they should


@dataclass(frozen=True)
class Context:
    """Whose offset should come out of a clip is not known, so there are three views of it: less the
    mean of its likeliest voice, less that of its speaker or of finer groups, and as it is.
    """

    absolute: Array  # clips × classes
    relative: Array
    partial: Array  # `relative` from the last columns alone, which measure other things
    centres: Array  # classes × classes: each class's mean scores in training
    voices: Array  # as found in the sound, numbered from 0
    has_speaker: Array
    kernels: Array  # views × clips × clips
    smoothers: Array  # 6 × clips × clips: each view's offsets (5), then its regression (6)
    chance: Array  # views: the deviation of scores on columns that were unrelated to each other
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
        voices, cuts = np.zeros(len(rows), int), [np.zeros(len(rows), int)]
        if model.voice_space and settings.find_voices and centred:
            voices, cuts = find_voices(model.voice_space, model.voice_space.prints(rows), relative)
        has_speaker = (speakers >= 0) & centred
        offsets = np.zeros((3, len(rows), len(rows)), np.float32)
        offsets[0], offsets[1] = _others_mean(voices), np.mean([*map(_others_mean, cuts)], axis=0)
        offsets[1, has_speaker] = _others_mean(speakers)[has_speaker]

        chance = np.sqrt(np.mean(rows.var(axis=0) @ model.relative**2))
        rows *= model.scaling.gains_for(rows, _CLIPS_IN_VARIANCE_PRIOR)
        kernels = np.repeat((rows @ rows.T)[None], 3, axis=0)
        kernels[:2] -= offsets[:2] @ kernels[2]
        kernels[:2] -= kernels[:2] @ offsets[:2].mT
        sizes = np.trace(kernels, axis1=1, axis2=2) / len(rows) + 1e-9
        kernels /= sizes[:, None, None]
        regressions = np.array([*map(_leave_one_out, kernels, _PENALTIES)])
        return cls(
            model.project(vectors),
            relative,
            partial,
            model.centres,
            voices,
            has_speaker,
            kernels,
            np.concatenate([offsets, regressions * bool(settings.adaptation)]),
            chance * np.sqrt(sizes / sizes[2]),
            settings.adaptation,
        )

    def take(self, rows: Array) -> "Context":
        """The same clips in another order."""
        lists = ("absolute", "relative", "partial", "voices", "has_speaker")
        parts = {name: getattr(self, name)[rows] for name in lists}
        for name in ("kernels", "smoothers"):
            parts[name] = getattr(self, name).take(rows, 1).take(rows, 2)
        return replace(self, **parts)

    def directions(self, members: Array) -> Array:
        """Classes × groups: the mix of classes that points to each group of the first clips."""
        sums = members.T @ (self.relative + self.absolute / 2)[: len(members)]
        return _as_columns(sums, sums.shape[1])

    def contrasts(self, count: int) -> Array:
        """The same for `count` groups of all the clips, found by k-means within their voices."""
        scores = self.relative - _CENTRING_FOR_GROUPS * self.smoothers[0] @ self.relative
        scores -= scores.mean(axis=0)
        axes = np.linalg.svd(scores, full_matrices=False)[2][: count - 1]
        groups = cut(linkage(scores @ axes.T), count)
        means = group_means(scores, groups)
        for _ in range(5):
            groups = ((scores[:, None] - means) ** 2).sum(axis=2).argmin(axis=1)
            means[np.unique(groups)] = group_means(scores, np.unique_inverse(groups)[1])
        return _as_columns(means - means.mean(axis=0), count)

    def evidence(
        self, columns: Array, neutral: Array, labels: Array, all_present: bool = False
    ) -> tuple[Evidence, Array]:
        """For groups that are mixes of the classes (`columns`, classes × groups).

        `neutral` marks that class, and `labels` number the groups of the first clips. Also returns
        the clips' self-trained scores.
        """
        (clips, _), count, given = self.relative.shape, columns.shape[1], len(labels)
        absolute, relative, partial, centres = (
            _about_mean(each @ columns).astype(np.float32)
            for each in (self.absolute, self.relative, self.partial, columns.T @ self.centres)
        )
        offsets, regressions = np.split(self.smoothers, 2)
        views, parts = (each - offsets @ each for each in (relative, partial))
        targets = np.zeros((clips, count), np.float32)
        targets[np.arange(given), labels] = 1
        shares = (targets.sum(axis=0) + _LABELS_IN_PRIOR) / (given + _LABELS_IN_PRIOR * count)
        from_labelled = np.array([_from_labelled(kernel, given) for kernel in self.kernels])
        corrections = from_labelled @ (targets - shares - _SCORE_WEIGHT * views)[:, :given]
        guesses = softmax(10 * (_SCORE_WEIGHT * views + corrections + shares).reshape(-1, count))
        hits = (guesses.reshape(views.shape) * targets).sum(axis=(1, 2))  # each by the other labels
        # Within voices a few labels are noisier than the scores, so those keep their full weight.
        taught = np.array([1, 1, _SCORE_WEIGHT])[:, None, None] * views + corrections
        trained = [
            self_train(each, regression, targets, shares, self.adaptation)
            for each, regression in zip(taught, regressions, strict=True)
        ]
        scores = np.tensordot(softmax(hits[None])[0], trained, 1)

        of_clips = [2 * absolute, *(2 * offsets[:2] @ absolute), *(2 * views), *(3 * corrections)]
        for each in (*trained, scores):
            of_clips += [each, 2 * softmax(SHARPNESS * each)]
        of_clips += [_nearness(each, centres) for each in (absolute, views[1])]
        of_set = [2 * absolute.mean(axis=0)]
        for view, part, chance, hit in zip(views, parts, self.chance, hits, strict=True):
            deviations, lengths = np.sqrt(np.mean(view**2, axis=0) + 1e-4), np.vecdot(view, view)
            overall, lengths = np.sqrt(np.mean(deviations**2)), lengths / (lengths.mean() + 1e-4)
            of_clips += [view / overall, np.log(lengths[:, None] + 0.1)]
            of_set += [
                3 * np.log(overall / (3 * chance + 0.01)),  # emotions move many columns together,
                10 * _agreement(part, view - part) - 7,  # even columns of different kinds;
                3 * lengths.std() - 3,  # a few emotional clips make long tails
                2 * np.tanh(np.mean((view / deviations) ** 3, axis=0) / 2),
                2 * np.log(deviations / overall),
                16 * (hit - hits.mean()) / (given + 3) + 4 * (hit - given / count) / (given + 3),
            ]
        of_clips += [*offsets[:2].sum(axis=2, keepdims=True), self.has_speaker[:, None]]
        asked = [3 / np.sqrt(clips + 5), 4 / count - 1, np.clip(neutral @ columns, 0, 1)]
        asked += [columns.max(axis=0) < 1, all_present, given > 0, given / (given + 25)]
        asked += [np.log(count * shares)]

        def stacked(cues: list[Any], rows: int) -> Array:
            return np.stack([np.broadcast_to(each, (rows, count)) for each in cues], axis=-1)

        cues, start = stacked(of_clips + asked, clips), softmax(3 * absolute + scores)
        fields = cues, stacked(of_set, 1), start, absolute, views, self.smoothers
        arrays = (np.asarray(each, np.float32) for each in (*fields, from_labelled, targets))
        return Evidence(*arrays), scores


def _as_columns(directions: Array, count: int) -> Array:
    """Each as long as a one-hot vector over `count` classes, less its mean."""
    return unit_rows(directions).T * np.sqrt(1 - 1 / count)


def _nearness(scores: Array, centres: Array) -> Array:
    """Unlike the scores themselves, this can favour a class that lies between two others."""
    distances = np.log(((scores[:, None] - centres) ** 2).sum(axis=2) + 1e-3)
    return distances.min(axis=1, keepdims=True) - distances + 1


def _agreement(first: Array, second: Array) -> float:
    """The first canonical correlation, less what so few clips would give by chance."""
    bases = []
    for scores in (first, second):
        variances, axes = leading_axes((scores.T @ scores).astype(np.float64), 1e-4)
        bases.append(scores @ axes / np.sqrt(variances))
    chance = 2 * first.shape[1] / (len(first) + 2 * first.shape[1])
    strongest = np.linalg.svd(bases[0].T @ bases[1], compute_uv=False).max(initial=0)
    return np.sqrt(max(strongest**2 - chance / 2, 0))


def _about_mean(scores: Array) -> Array:
    return scores - scores.mean(axis=1, keepdims=True)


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
