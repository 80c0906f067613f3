"""Clustering vectors by emotion: centre the speakers, adapt, build the tree, cut and refine."""

from dataclasses import dataclass

import numpy as np

from pmer.arrays import Array
from pmer.errors import PmerError
from pmer.models.algebra import (
    group_means,
    leading_axes,
    mean_square,
    principal_axes,
    renumber,
    softmax,
)
from pmer.models.cluster_count import estimate_count
from pmer.models.emotion_space import EmotionSpace
from pmer.models.linkage import cut, linkage
from pmer.models.mixture import fit_mixture, one_hot, rate_members
from pmer.models.plda import ratio_terms
from pmer.models.recordings import SAMPLE, Recordings
from pmer.models.self_training import self_train
from pmer.settings.speech import ClusterSettings

_MAP_DIMENSIONS = 8
_MOST_ESTIMATED = 10  # clusters, unless the model has more classes or a bound says otherwise
_MOST_REFINED = 32  # clusters; more are left as the tree has them
_ITEMS_PER_CLUSTER = 4  # with fewer there is nothing to adapt to
_LOPSIDED = 0.3
_TEMPERATURE = 1.5
_WH = 0.5
_LN = 0.5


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
    recordings = Recordings(space, vectors)
    raw = recordings.map(
        lambda rows, _: rows if space.transform is None else rows @ space.transform
    )
    if space.variances is None:
        recordings.centre_speakers(raw, speakers, settings)
        positions, offsets = recordings.centred(raw), None
    else:
        raw = raw.astype(np.float64)
        recordings.centre_speakers(raw * _emphasis(space.variances), speakers, settings)
        positions, offsets = ratio_terms(recordings.centred(raw), space.variances)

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
        positions, lopsided = _adapt(recordings, k, settings.adaptation)
        offsets = None

    tree = linkage(positions, settings.linkage, offsets=offsets)
    if threshold is not None:
        k = int(np.clip(1 + np.sum(tree[:, 2] > threshold), fewest, most))
    labels = cut(tree, k)
    points = _principal(positions)
    if settings.refine and 1 < k <= _MOST_REFINED:
        labels = _refine(points, labels, lopsided)
    labels = _largest_first(labels)
    confidence, typicality = rate_members(points, labels, _TEMPERATURE)
    hints = _hints(recordings, raw, labels)
    return Clustering(
        labels, confidence, typicality, hints, recordings.voices, tree, points[:, :_MAP_DIMENSIONS]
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


def _emphasis(variances: Array) -> Array:
    """Axis weights under which the classes lie about equally far apart."""
    return np.sqrt(variances) / (1 + variances)


def _principal(positions: Array) -> Array:
    """The positions about their mean, along their principal axes."""
    sample = positions[:: -(-len(positions) // SAMPLE)]
    mean = sample.mean(axis=0)
    axes = principal_axes(sample - mean, _MOST_REFINED)[1]
    if not axes.size:
        return np.zeros((len(positions), 2))
    return (positions @ axes - mean @ axes).astype(np.float64)


def _adapt(recordings: Recordings, k: int, say: float) -> tuple[Array, bool]:
    """Positions in a space adapted to the recordings, and whether one cluster dominates them."""
    space = recordings.space
    assert space.transform is not None and space.variances is not None
    assert space.class_points is not None
    chosen, rows = recordings.sample()
    gains = space.scaling.gains_for(rows) if space.scaling else np.ones(rows.shape[1], np.float32)
    emphasis = _emphasis(space.variances)
    points = recordings.project(space.transform * np.outer(gains, emphasis).astype(np.float32))
    points -= points.mean(axis=0)
    points /= np.sqrt(mean_square(points))
    start = _first_guess(points[chosen], space.class_points * emphasis, k)
    sizes = np.exp(fit_mixture(points[chosen], start, 15).log_weights)
    lopsided = (k * sizes.max() - 1) / (k - 1) > _LOPSIDED
    if not lopsided:
        variances, axes = leading_axes(points.T @ points / len(points))
        points = points @ (axes / variances ** (_WH / 2))
        points /= np.sqrt(mean_square(points))
    points = np.pad(points, [(0, 0), (0, max(0, k - 1 - points.shape[1]))])

    rows = (rows - rows.mean(axis=0)) * gains
    held_out, weights = self_train(rows, points[chosen], start, say, lopsided=lopsided)
    correction = held_out
    if len(chosen) < len(points):
        correction = recordings.project(gains[:, None] * weights)
        correction -= correction.mean(axis=0)
        correction[chosen] = held_out
    points = (1 - say) * points + correction
    if not lopsided and _LN:
        points /= np.sqrt(np.vecdot(points, points) + _LN * mean_square(points))[:, None]
    return points, bool(lopsided)


def _first_guess(points: Array, class_points: Array, k: int) -> Array:
    """Memberships of `k` groups: the training classes, merged as Ward would, or else Ward's own."""
    if k <= len(class_points) <= _MOST_REFINED:
        labels = renumber((points @ np.linalg.pinv(class_points)).argmax(axis=1))
        if labels.max() + 1 >= k:
            return one_hot(cut(linkage(group_means(points, labels)[labels]), k))
    return one_hot(cut(linkage(points), k))


def _refine(points: Array, labels: Array, lopsided: bool) -> Array:
    if lopsided:
        mixture = fit_mixture(points, one_hot(labels), 20, roundness=1, own_spreads=True)
    else:
        mixture = fit_mixture(points, one_hot(labels), 10, size_power=0.5)
    refined = mixture.scores(points).argmax(axis=1)
    # A cluster that lost every member gets back its likeliest one, so that the count holds.
    for empty in np.setdiff1d(labels, refined):
        spare = np.flatnonzero(np.bincount(refined)[refined] > 1)
        refined[spare[softmax(mixture.scores(points[spare]))[:, empty].argmax()]] = empty
    return refined


def _largest_first(labels: Array) -> Array:
    _, first, sizes = np.unique(labels, return_index=True, return_counts=True)
    return np.argsort(np.lexsort([first, -sizes]))[labels]


def _hints(recordings: Recordings, raw: Array, labels: Array) -> Array:
    space = recordings.space
    if space.class_points is None or space.variances is None:
        return np.full(labels.max() + 1, "")
    shift = space.standardise(recordings.centre[None], space.mean) @ space.transform
    emphasis = _emphasis(space.variances)
    means = (group_means(recordings.centred(raw), labels) + 0.5 * shift) * emphasis
    return space.classes[(means @ np.linalg.pinv(space.class_points * emphasis)).argmax(axis=1)]
