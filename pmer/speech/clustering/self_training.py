"""Adapting the emotion space to unlabelled recordings.

Each clip's cluster is predicted from its whole vector, by a ridge regression on the other clips'
clusters. That finds cues to emotion which these recordings have and the training set lacked.
Leaving the clip itself out keeps a wrong guess from confirming itself.
"""

from dataclasses import dataclass

import numpy as np

from pmer.arrays import Array
from pmer.core.algebra import (
    group_means,
    leading_axes,
    mean_square,
    one_hot,
    renumber,
    scatter,
    softmax,
    unit_rows,
)
from pmer.core.linkage import cut, linkage
from pmer.speech.clustering.mixture import FREE, LOPSIDED, fit_mixture
from pmer.speech.clustering.view import View

_RIDGE = 0.35  # as a multiple of a vector's squared length
_ROUNDS = 8
_HALF_SAY = 30  # clips; a regression on so few gets half its say
_SHARPNESS = 3.5
_MOST_CLASSES = 32  # a model with more classes than this does not guess them
_LOPSIDED_FROM = 0.2  # high, since a false alarm merges most of the clips
_WIDEST = 2.0  # times the largest variance within Ward's own clusters
# Ward would rather halve a large cluster than keep a small one, unless it is drawn together.
_PULL = 0.7


@dataclass(frozen=True)
class Adapted:
    points: Array
    positions: Array  # for the tree
    lopsided: bool  # one cluster outnumbers the others by far


def adapt(view: View, k: int, say: float) -> Adapted | None:
    """Adapt for `k` clusters. `say` is the weight of the regression against the trained model.

    None if the result contradicts the trained model.
    """
    space = view.space
    assert space.transform is not None and space.class_scores is not None
    chosen, rows = view.sample()
    gains = space.scaling.gains_for(rows) if space.scaling else np.ones(rows.shape[1], np.float32)
    rows *= gains
    points = view.project(gains[:, None] * space.transform)
    guessed = renumber((points[chosen] @ space.class_scores).argmax(axis=1))
    points = space.emphasise(points)
    start = _first_clusters(points[chosen], guessed, k)

    lopsided = _is_lopsided(points[chosen], start)
    say *= len(chosen) / (len(chosen) + _HALF_SAY)
    if lopsided:
        say /= 2  # the small clusters have few clips to learn from
    else:
        variances, axes = leading_axes(points.T @ points / len(points))
        points = points @ (axes / variances**0.25)  # halfway to white
    if k > points.shape[1] + 1:  # room for contrasts that the training classes lack
        points = np.pad(points, [(0, 0), (0, k - points.shape[1])])
    points *= (1 - say) / np.sqrt(mean_square(points))

    regression = LeaveOneOut(rows)
    own = corrected = points[chosen]
    if not lopsided and k <= guessed.max() + 1 <= _MOST_CLASSES:
        # Which classes belong together here is much clearer after adapting with all of them.
        targets, memberships = _self_train(regression, own, own, one_hot(guessed), say, lopsided)
        corrected = own + regression.predict(targets)
        start = _first_clusters(corrected, renumber(memberships.argmax(axis=1)), k)
    targets, memberships = _self_train(regression, own, corrected, start, say, lopsided)
    if _contradicts(view.points[chosen], memberships):
        return None
    correction = np.empty_like(points)
    if not np.isin(view.originals, chosen).all():
        correction = view.project(gains[:, None] * regression.weights(targets))
    correction[chosen] = regression.predict(targets)
    points += correction[view.originals]

    if not lopsided:
        return Adapted(points, points, lopsided)
    mixture = fit_mixture(points[chosen], memberships, 10, LOPSIDED)
    expected = softmax(mixture.scores(points)) @ mixture.means
    return Adapted(points, points + _PULL * (expected - points), lopsided)


class LeaveOneOut:
    """Ridge regression from fixed rows to any targets, solved on the shorter side."""

    def __init__(self, rows: Array) -> None:
        self._rows, self._strength = rows, _RIDGE * mean_square(rows)
        self._wide = len(rows) < rows.shape[1]
        gram = rows @ rows.T if self._wide else rows.T @ rows
        gram.flat[:: len(gram) + 1] += self._strength
        self._inverse = np.linalg.inv(gram)
        if self._wide:
            self._freedom = self._strength * self._inverse.diagonal()[:, None]
        else:
            self._freedom = 1 - np.vecdot(rows @ self._inverse, rows)[:, None]

    def weights(self, targets: Array) -> Array:
        targets = targets.astype(self._rows.dtype)
        if self._wide:
            return self._rows.T @ (self._inverse @ targets)
        return self._inverse @ (self._rows.T @ targets)

    def predict(self, targets: Array) -> Array:
        """Each row's target, as predicted by a fit to the other rows."""
        if self._wide:
            errors = self._strength * (self._inverse @ targets.astype(self._rows.dtype))
        else:
            errors = targets - self._rows @ self.weights(targets)
        return targets - errors / self._freedom


def _first_clusters(points: Array, guessed: Array, k: int) -> Array:
    """Memberships: the guessed classes merged as Ward would, or Ward's cut if they are too few."""
    if not k <= guessed.max() + 1 <= _MOST_CLASSES:
        return one_hot(cut(linkage(points), k))
    while guessed.max() >= k:
        means, sizes = group_means(points, guessed), np.bincount(guessed)
        costs = ((means[:, None] - means) ** 2).sum(axis=2) / (1 / sizes[:, None] + 1 / sizes)
        np.fill_diagonal(costs, np.inf)
        kept, gone = divmod(costs.argmin(), len(costs))
        guessed = renumber(np.where(guessed == gone, kept, guessed))
    return one_hot(guessed)


def _is_lopsided(points: Array, memberships: Array) -> bool:
    """Whether the points are one tight crowd and a few far out.

    A large cluster alone proves little, since weakly separated clusters run together.
    """
    mixture = fit_mixture(points, memberships, 15, FREE)
    shares, lengths = mixture.shares, np.vecdot(points, points)
    dominance = (len(shares) * shares.max() - 1) / (len(shares) - 1)  # 0: equal, 1: everything
    tails = lengths.var() / (2 * np.sum((points.T @ points / len(points)) ** 2))  # 1: Gaussian
    labels = renumber(mixture.scores(points).argmax(axis=1))
    separation = 1 - mean_square(points - group_means(points, labels)[labels]) / lengths.mean()
    return bool(dominance * tails**2 * separation > _LOPSIDED_FROM)


def _contradicts(points: Array, memberships: Array) -> bool:
    """Whether the clusters are far wider, in the trained model's units, than Ward makes them.

    That happens where classes lie along one line, which directions cannot tell apart.
    """
    adapted = renumber(memberships.argmax(axis=1))
    plain = cut(linkage(points), memberships.shape[1])
    widths = [np.linalg.eigvalsh(scatter(points, labels))[-1] for labels in (adapted, plain)]
    return bool(widths[0] > _WIDEST * widths[1])


def _self_train(
    regression: LeaveOneOut,
    points: Array,
    corrected: Array,
    memberships: Array,
    say: float,
    lopsided: bool,
) -> tuple[Array, Array]:
    """The targets whose predictions correct `points`, and the last memberships."""
    for _ in range(_ROUNDS):
        if lopsided:
            scores = fit_mixture(corrected, memberships, 3, LOPSIDED).scores(corrected)
        else:  # direction tells the kind of emotion, and distance from the centre its strength
            scores = corrected @ unit_rows(memberships.T @ corrected).T
            scores *= _SHARPNESS / (scores.std() + 1e-12)
        memberships = softmax(scores)
        targets = memberships - memberships.mean(axis=0)
        targets /= np.sqrt(targets.var(axis=0) + 0.01)
        predicted = regression.predict(targets)
        # Procrustes: the rotation that best lays the predictions over the points.
        left, _, right = np.linalg.svd(predicted.T @ points, full_matrices=False)
        rotation = left @ right * (say / np.sqrt(mean_square(predicted)))
        corrected = points + predicted @ rotation
    return targets @ rotation, memberships
