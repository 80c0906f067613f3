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
from pmer.speech.joint.views import View, leave_one_out
from pmer.speech.settings import ClusterSettings
from pmer.speech.voice_search import Groupings, coarse_voices, search_voices

_CLIPS_IN_VARIANCE_PRIOR = 10
_CENTRING_FOR_GROUPS = 0.7  # not all of it, as each speaker may have an emotion of their own
LABEL_PENALTY = 0.3
_LABELS_IN_PRIOR = 0.3  # of each class
_SCORE_WEIGHT = 0.3  # beside labels: where a model is new, its scores vary more than they should


class Heard(NamedTuple):
    """What a model makes of a set, before anything is known of its voices."""

    relative: Array
    chance: float
    unrest: float
    plain: View
    coarse: View
    prints: Array  # without columns, if voices are not to be sought

    @classmethod
    def of(cls, model: Classifier, vectors: Array, settings: ClusterSettings) -> Heard:
        rows = model.scaling.apply(vectors - vectors.mean(axis=0))
        rows -= rows.mean(axis=0)
        relative, variances = rows @ model.relative, rows.var(axis=0)
        chance = model.coherence * np.sqrt(np.mean(variances @ model.relative**2))
        unrest = np.sqrt(variances.sum() / model.scaling.variance)
        sought = settings.find_voices and settings.centre_speakers != "never"
        space = model.voice_space if sought else None
        prints = space.prints(rows) if space else np.zeros((len(rows), 0))
        rows *= model.scaling.gains_for(rows, _CLIPS_IN_VARIANCE_PRIOR)
        gram = rows @ rows.T
        del rows  # the largest array, where vectors are wide
        plain = View.of(gram)
        coarse = plain.within(*coarse_voices(prints, relative))
        return cls(relative, chance, unrest, plain, coarse, prints)

    def groupings(self, centres: Array, adaptation: float) -> Groupings:
        """Emotions hide voices and voices emotions, so each is sought with the other taken out."""
        emotions = self.coarse.memberships(self.relative, centres, adaptation)
        return search_voices(self.prints, emotions)


@dataclass(frozen=True)
class Context:
    """Whose offset should come out of a clip is not known, so there are three views of it: less the
    mean of the voices like its own, less that of its speaker or its own voice, and as it is.
    """

    absolute: Array  # clips × classes
    relative: Array
    centres: Array  # classes × classes: each class's mean scores in training
    voices: Array  # as found in the sound, numbered from 0
    has_speaker: Array
    offsets: Array  # views × clips × clips, equation 5
    kernels: Array
    regressions: Array  # equation 6
    chance: Array  # views: the deviation of scores that one class would have, in such varied speech
    unrest: float  # how varied the first view is, against training; short clips are the most so
    drift: float  # the mean absolute score that a set so far from training would have by chance
    adaptation: float

    @classmethod
    def of(
        cls,
        model: Classifier,
        vectors: Array,
        speakers: Array,
        settings: ClusterSettings,
        voice_merit: Array,
    ) -> Context:
        """`speakers` are numbered, and −1 where unknown."""
        heard = Heard.of(model, vectors, settings)
        has_speaker = (speakers >= 0) & (settings.centre_speakers != "never")
        found = Groupings.one_voice(len(vectors))
        if heard.prints.size and not has_speaker.all():
            found = heard.groupings(model.centres, settings.adaptation)
        voices, weights = found.likely(voice_merit[0])
        own = heard.plain.within(*np.where(has_speaker, speakers, -1 - voices), weights=weights)
        views = heard.coarse, own, heard.plain
        offsets, kernels, regressions, sizes = map(np.array, zip(*views, strict=True))
        away = model.scaling.apply(vectors.mean(axis=0, keepdims=True) - model.mean)
        kept = np.sqrt(sizes / heard.plain.size)
        return cls(
            model.project(vectors),
            heard.relative,
            model.centres,
            found.likeliest(voice_merit[1]),
            has_speaker,
            offsets,
            kernels,
            regressions * bool(settings.adaptation),
            heard.chance * kept,
            heard.unrest * kept[0],
            np.sqrt(np.mean(away**2 @ model.absolute**2)),
            settings.adaptation,
        )

    def take(self, rows: Array) -> Context:
        """The same clips in another order."""
        lists = ("absolute", "relative", "voices", "has_speaker")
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
        scores = self.relative - _CENTRING_FOR_GROUPS * self.offsets[1] @ self.relative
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


def _from_labelled(kernel: Array, given: int) -> Array:
    """Equation 6, from the first `given` clips alone."""
    own = kernel[:given, :given]
    rest = np.linalg.solve(own + LABEL_PENALTY * np.eye(given), kernel[:given, given:]).T
    return np.vstack([leave_one_out(own, LABEL_PENALTY), rest])
