"""Clustering vectors by emotion: centre the speakers, adapt, build the tree, cut and refine."""

from dataclasses import dataclass

import numpy as np

from pmer.arrays import Array
from pmer.errors import PmerError
from pmer.models.linkage import cut, linkage
from pmer.models.speech.algebra import (
    group_means,
    leading_axes,
    mean_square,
    principal_axes,
    renumber,
    softmax,
)
from pmer.models.speech.cluster_count import estimate_count
from pmer.models.speech.emotion_space import EmotionSpace
from pmer.models.speech.mixture import fit_mixture, one_hot, rate_members
from pmer.models.speech.plda import ratio_terms
from pmer.models.speech.self_training import self_train
from pmer.models.speech.view import SAMPLE, View
from pmer.settings.speech import ClusterSettings

_MAP_DIMENSIONS = 8
_MOST_ESTIMATED = 10  # clusters, unless the model has more classes or a bound says otherwise
_MOST_REFINED = 32  # clusters; more are left as the tree has them
_ITEMS_PER_CLUSTER = 4  # with fewer there is nothing to adapt to
_LOPSIDED = 0.3
_TEMPERATURE = 1.5
_WH = 0.5
_PULL = 0.7
_LS = 0.5
_SHIFT = 0.5


@dataclass(frozen=True)
class Clustering:
    labels: Array  # from 0, largest cluster first
    confidence: Array  # 0…1, for each item
    typicality: Array  # higher for an item that is more typical of its cluster
    hints: Array  # each cluster's nearest training class; "" for the baseline
    voices: Array  # each item's speaker or voice, numbered from 0
    tree: Array  # in SciPy's format; refinement may move items out of its branches
    points: Array  # items × at most 8 coordinates, the widest first


def cluster(
    space: EmotionSpace,
    vectors: Array,
    speakers: Array | None,
    settings: ClusterSettings,
    *,
    k: int | None = None,
    min_k: int | None = None,
    max_k: int | None = None,
    threshold: float | None = None,
) -> Clustering:
    """Make `k` clusters, or cut the tree at the height `threshold`, or estimate their number.

    `min_k` and `max_k` bound the last two. `vectors` may be an HDF5 dataset. An empty speaker is
    unknown.
    """
    fewest, most = _bounds(len(vectors), k, min_k, max_k, threshold)
    space.check(vectors)
    if not 0 <= settings.adaptation < 1:
        raise PmerError(f"adaptation must be from 0 to below 1, not {settings.adaptation}")
    view = View(space, vectors)
    raw = view.map(lambda rows, _: rows if space.transform is None else rows @ space.transform)
    if space.variances is None:
        view.centre_speakers(raw, speakers, settings)
        positions, offsets = view.centred(raw), None
    else:
        raw = raw.astype(np.float64)
        view.centre_speakers(raw @ _metric(space), speakers, settings)
        positions, offsets = ratio_terms(view.centred(raw), space.variances)

    if threshold is None and fewest < most:
        if max_k is None:
            most = min(most, max(_MOST_ESTIMATED, len(space.classes), fewest))
        step = -(-len(positions) // SAMPLE)
        most = max(fewest, min(most, len(positions[::step]) // 2))
        if fewest < most:
            fewest = estimate_count(_principal(positions[::step]), fewest, most)
    k, lopsided, plain = fewest, False, positions
    enough = 1 < k <= min(_MOST_REFINED, len(positions) // _ITEMS_PER_CLUSTER)
    if settings.adaptation and enough and threshold is None and space.transform is not None:
        plain, positions, lopsided = _adapt(view, k, settings.adaptation)
        offsets = None

    tree = linkage(positions, settings.linkage, offsets=offsets)
    if threshold is not None:
        k = int(np.clip(1 + np.sum(tree[:, 2] > threshold), fewest, most))
    labels = cut(tree, k)
    points = _principal(plain)
    if settings.refine and 1 < k <= _MOST_REFINED:
        labels = _refine(points, labels, lopsided)
    labels = _largest_first(labels)
    confidence, typicality = rate_members(points, labels, _TEMPERATURE)
    hints = _hints(view, raw, labels)
    return Clustering(
        labels, confidence, typicality, hints, view.voices, tree, points[:, :_MAP_DIMENSIONS]
    )


def _bounds(
    count: int, k: int | None, min_k: int | None, max_k: int | None, threshold: float | None
) -> tuple[int, int]:
    if not count:
        raise PmerError("there is nothing to cluster")
    if k is not None:
        if (min_k, max_k, threshold) != (None, None, None):
            raise PmerError("give a number of clusters, or bounds and a threshold, but not both")
        min_k = max_k = k
    fewest = 1 if min_k is None else min_k
    if not 1 <= fewest <= count:
        raise PmerError(f"cannot make {fewest} clusters of {count} items")
    if max_k is not None and max_k < fewest:
        raise PmerError(f"cannot make at least {fewest} and at most {max_k} clusters")
    if threshold is not None and not threshold >= 0:
        raise PmerError(f"the threshold is a height in the tree, 0 or more, not {threshold}")
    return fewest, min(count, max_k or count)


def _metric(space) -> Array:
    variances, axes = leading_axes(space.class_scores @ space.class_scores.T)
    return axes * np.sqrt(variances)


def _principal(positions: Array) -> Array:
    """The positions about their mean, along their principal axes."""
    sample = positions[:: -(-len(positions) // SAMPLE)]
    mean = sample.mean(axis=0)
    axes = principal_axes(sample - mean, _MOST_REFINED)[1]
    if not axes.size:
        return np.zeros((len(positions), 2))
    return (positions @ axes - mean @ axes).astype(np.float64)


def _adapt(view: View, k: int, say: float) -> tuple[Array, bool]:
    """Positions in a space adapted to the view, and whether one cluster dominates them."""
    space = view.space
    assert space.transform is not None and space.variances is not None
    assert space.class_scores is not None
    chosen, rows = view.sample()
    gains = space.scaling.gains_for(rows) if space.scaling else np.ones(rows.shape[1], np.float32)
    points = view.project(space.transform * gains[:, None])
    points -= points.mean(axis=0)
    guess = (points[chosen] @ space.class_scores).argmax(axis=1)
    points = points @ _metric(space)
    points /= np.sqrt(mean_square(points))
    start = _first_guess(points[chosen], renumber(guess), k)
    sizes = np.exp(fit_mixture(points[chosen], start, 15).log_weights)
    lopsided = (k * sizes.max() - 1) / (k - 1) > _LOPSIDED
    if not lopsided:
        variances, axes = leading_axes(points.T @ points / len(points))
        points = points @ (axes / variances ** (_WH / 2))
        points /= np.sqrt(mean_square(points))
    points = np.pad(points, [(0, 0), (0, max(0, k - 1 - points.shape[1]))])

    rows = (rows - rows.mean(axis=0)) * gains
    say *= _LS if lopsided else 1
    held_out, weights, memberships = self_train(rows, points[chosen], start, say, lopsided=lopsided)
    correction = held_out
    if len(chosen) < len(points):
        correction = view.project(gains[:, None] * weights)
        correction -= correction.mean(axis=0)
        correction[chosen] = held_out
    points = (1 - say) * points + correction
    mixture = _fit(points[chosen], memberships, lopsided)
    expected = softmax(mixture.scores(points)) @ mixture.means @ np.linalg.inv(mixture.whiten)
    return points, points + _PULL * (expected - points), bool(lopsided)


def _first_guess(points: Array, classes: Array, k: int) -> Array:
    """Memberships of `k` groups: the guessed classes, merged as Ward would, or else Ward's own."""
    if k <= classes.max() + 1 <= _MOST_REFINED:
        points = group_means(points, classes)[classes]
    return one_hot(cut(linkage(points), k))


def _fit(points, memberships, lopsided):
    if lopsided:
        return fit_mixture(points, memberships, 10, roundness=1, own_spreads=True)
    return fit_mixture(points, memberships, 10, size_power=0.5)


def _refine(points: Array, labels: Array, lopsided: bool) -> Array:
    mixture = _fit(points, one_hot(labels), lopsided)
    refined = mixture.scores(points).argmax(axis=1)
    # A cluster that lost every member gets back its likeliest one, so that the count holds.
    for empty in np.setdiff1d(labels, refined):
        spare = np.flatnonzero(np.bincount(refined)[refined] > 1)
        refined[spare[softmax(mixture.scores(points[spare]))[:, empty].argmax()]] = empty
    return refined


def _largest_first(labels: Array) -> Array:
    _, first, sizes = np.unique(labels, return_index=True, return_counts=True)
    return np.argsort(np.lexsort([first, -sizes]))[labels]


def _hints(view: View, raw: Array, labels: Array) -> Array:
    space = view.space
    if space.class_scores is None or space.variances is None:
        return np.full(labels.max() + 1, "")
    shift = space.standardise(view.centre[None], space.mean) @ space.transform
    means = group_means(view.centred(raw), labels) + _SHIFT * shift
    return space.classes[(means @ space.class_scores).argmax(axis=1)]
