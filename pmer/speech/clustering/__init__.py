"""Clustering vectors by emotion: centre the speakers, adapt, build the tree, cut and refine."""

from dataclasses import dataclass

import numpy as np

from pmer.arrays import Array, Matrix
from pmer.core.algebra import group_means, one_hot, principal_axes, softmax
from pmer.core.linkage import cut, linkage
from pmer.core.plda import ratio_terms
from pmer.errors import PmerError
from pmer.speech.clustering.cluster_count import count_in_units, count_without_units
from pmer.speech.clustering.mixture import EVEN, LOPSIDED, fit_mixture, rate_members
from pmer.speech.clustering.self_training import adapt
from pmer.speech.clustering.view import SAMPLE, View
from pmer.speech.emotion_space import EmotionSpace
from pmer.speech.settings import ClusterSettings

_MAP_DIMENSIONS = 8
_MOST_ESTIMATED = 10  # clusters, unless the model has more classes or a bound says otherwise
_MOST_REFINED = 32  # clusters; more are left as the tree has them
_ITEMS_PER_CLUSTER = 4  # with fewer there is nothing to adapt to
_SHIFTS = (0.1, 0.3, 1.0)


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
    vectors: Matrix,
    speakers: Array | None,
    settings: ClusterSettings,
    *,
    k: int | None = None,
    min_k: int | None = None,
    max_k: int | None = None,
    threshold: float | None = None,
) -> Clustering:
    """Make `k` clusters, or cut the tree at the height `threshold`, or estimate their number.

    `min_k` and `max_k` bound the last two. `vectors` may stay on disk. An empty speaker is unknown.
    """
    fewest, most = _bounds(len(vectors), k, min_k, max_k, threshold)
    space.check(vectors)
    if not 0 <= settings.adaptation < 1:
        raise PmerError(f"adaptation must be from 0 to below 1, not {settings.adaptation}")
    view = View(space, vectors, None if speakers is None else np.asarray(speakers), settings)
    positions, offsets = view.points, None
    if space.variances is not None:
        positions, offsets = ratio_terms(view.points, space.variances)

    k = fewest
    if threshold is None and fewest < most:
        usual = max(_MOST_ESTIMATED, len(space.classes), fewest)
        k = _estimate(view, positions, fewest, most if max_k else min(most, usual))
    points, lopsided = positions, False
    adapting = settings.adaptation and threshold is None and _can_adapt(view, k)
    if adapting and (adapted := adapt(view, k, settings.adaptation)):
        points, positions, lopsided = adapted.points, adapted.positions, adapted.lopsided
        offsets = None

    tree = linkage(positions, settings.linkage, offsets=offsets)
    if threshold is not None:
        k = int(np.clip(1 + np.sum(tree[:, 2] > threshold), fewest, most))
    labels, points = cut(tree, k), _principal(points, _MOST_REFINED)
    if settings.refine and 1 < k <= _MOST_REFINED:
        labels = _refine(points, labels, lopsided)
    labels = _largest_first(labels)
    confidence, typicality = rate_members(points, labels)
    hints = _hints(view, labels)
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


def _estimate(view: View, positions: Array, fewest: int, most: int) -> int:
    chosen = view.distinct()
    counts = range(fewest, min(most, len(chosen) // 2) + 1)
    if len(counts) < 2:
        return fewest
    if view.space.scaling is None:  # only the shrunk PLDA knows a class's variance in new speakers
        return count_without_units(_principal(positions[chosen], _MAP_DIMENSIONS), counts)
    points = view.points[chosen]
    return count_in_units(points, view.space.emphasise(points), counts)


def _can_adapt(view: View, k: int) -> bool:
    if view.space.transform is None or not 1 < k <= _MOST_REFINED:
        return False
    varied = bool(np.ptp(view.points, axis=0).any())
    return varied and len(view.distinct()) >= _ITEMS_PER_CLUSTER * k


def _principal(positions: Array, rank: int) -> Array:
    """The positions about their mean, along their principal axes."""
    sample = positions[:: -(-len(positions) // SAMPLE)]
    mean = sample.mean(axis=0)
    axes = principal_axes(sample - mean, rank)[1].astype(positions.dtype)
    if not axes.size:
        return np.zeros((len(positions), 1))
    return (positions @ axes - mean @ axes).astype(np.float64)


def _refine(points: Array, labels: Array, lopsided: bool) -> Array:
    scores = fit_mixture(points, one_hot(labels), 10, LOPSIDED if lopsided else EVEN).scores(points)
    refined = scores.argmax(axis=1)
    # A cluster that lost every member gets back its likeliest one, so that the count holds.
    for empty in np.setdiff1d(labels, refined):
        spare = np.flatnonzero(np.bincount(refined)[refined] > 1)
        refined[spare[softmax(scores[spare])[:, empty].argmax()]] = empty
    return refined


def _largest_first(labels: Array) -> Array:
    _, first, sizes = np.unique(labels, return_index=True, return_counts=True)
    return np.argsort(np.lexsort([first, -sizes]))[labels]


def _hints(view: View, labels: Array) -> Array:
    """Centring moved all clusters by a shift that is part emotion, part language and microphone.

    As much of it goes back in as brings the clusters nearest to the training classes.
    """
    space = view.space
    if space.class_scores is None or space.class_means is None:
        return np.full(labels.max() + 1, "")
    shift = space.project(space.standardise(view.centre[None], space.mean))
    means, sizes = group_means(view.points, labels), np.bincount(labels)
    class_means = space.class_means

    def misfit(share: float) -> float:
        moved = means + share * shift
        nearest = (np.vecdot(class_means, class_means) - 2 * moved @ class_means.T).min(axis=1)
        return sizes @ (nearest + np.vecdot(moved, moved))

    means += min(_SHIFTS, key=misfit) * shift
    return space.classes[(means @ space.class_scores).argmax(axis=1)]
