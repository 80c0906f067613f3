"""Agglomerative clustering under d(i, j) = |pᵢ − pⱼ|² + oᵢ + oⱼ, for points p and offsets o.

A PLDA distance has this form. Ward and average linkage then need only each cluster's mean, size
and offset, so no N × N matrix is made. Both are reducible: clusters that are each other's nearest
can merge at once, in any order, and the tree is the one that merging a pair at a time gives.
"""

from collections.abc import Iterator
from typing import Literal, NamedTuple

import numpy as np

from pmer.arrays import Array
from pmer.errors import PmerError
from pmer.parallel import one_blas_thread

Method = Literal["ward", "average", "complete"]

EXACT_LIMIT = 200_000
COMPLETE_LIMIT = 20_000
ANCHORS = 20_000
_PANEL = 512  # targets that are searched together
_TILE_BYTES = 2**19  # so that a tile of distances stays in the processor's cache
_SCREENED_AT_ONCE = 16_384
_FEWEST_SEARCHES, _SEARCHES_A_MERGE = 128, 5  # in one round
_WORTH_FOLDING = 64  # queries of one size


def linkage(points: Array, method: Method = "ward", *, offsets: Array | None = None) -> Array:
    """The tree in SciPy's format; exact up to `EXACT_LIMIT` points.

    Ward takes d as a squared distance, so its heights are SciPy's on √d; the others' are on d.
    With offsets, d may be negative, and the heights are those of d − min d.
    """
    count = len(points)
    if count < 2:
        return np.empty((0, 4))
    centred = np.asarray(points, np.float64) - np.mean(points, 0, np.float64)
    own = np.zeros(count) if offsets is None else np.array(offsets, np.float64)
    with one_blas_thread():  # threads would share each small tile, which takes twice as long
        if method == "complete":
            tree = _complete(centred, own)
        elif count <= EXACT_LIMIT:
            tree = _tree(*_Clusters(centred, np.ones(count), own, method == "ward").merge_all())
        else:
            tree = _through_anchors(centred, own, method == "ward")
    if offsets is not None:
        tree[:, 2] -= tree[0, 2]
    if method == "ward":
        tree[:, 2] = np.sqrt(tree[:, 2])
    return tree


def cut(tree: Array, k: int) -> Array:
    """Labels from 0 for exactly `k` clusters, even where heights tie."""
    count = len(tree) + 1
    if not 1 <= k <= count:
        raise PmerError(f"cannot make {k} clusters of {count} items")
    parent = np.arange(2 * count - 1)
    parent[tree[: count - k, :2].astype(np.intp)] = np.arange(count, 2 * count - k)[:, None]
    while not np.array_equal(grandparent := parent[parent], parent):
        parent = grandparent
    return np.unique(parent[:count], return_inverse=True)[1]


class _Clusters:
    """The clusters still to be merged; each is named by one of its members."""

    def __init__(self, means: Array, sizes: Array, offsets: Array, ward: bool) -> None:
        self.means, self.sizes, self.offsets, self.ward = means, sizes, offsets, ward

    def merge_all(self) -> tuple[Array, Array]:
        """The pairs of names that merge, children before parents, and their heights."""
        count = len(self.sizes)
        names, stale = np.arange(count), np.ones(count, bool)
        nearest, cost = np.zeros(count, np.intp), np.full(count, -np.inf)
        formed_at = np.full(count, -np.inf)
        pairs, heights, merged = [], [], count
        while len(names) > 1:
            # Many clusters can wait on one that keeps merging. Their stale costs are lower bounds,
            # so those with the highest need no new search yet.
            due, batch = np.flatnonzero(stale), max(_FEWEST_SEARCHES, _SEARCHES_A_MERGE * merged)
            if len(due) > batch:
                due = np.sort(due[np.argpartition(cost[due], batch)[:batch]])
            nearest[due] = self._nearest(due)
            cost[due] = self._cost(due, nearest[due])
            stale[due] = False
            kept, gone = self._mutual_pairs(nearest, cost, stale)
            # Rounding must not put a parent below its child.
            formed_at[kept] = np.maximum(cost[kept], np.maximum(formed_at[kept], formed_at[gone]))
            pairs.append(np.column_stack([names[kept], names[gone]]))
            heights.append(formed_at[kept])
            alive, merged = self._merge(kept, gone), len(kept)
            changed = ~alive
            changed[kept] = True
            stale = (stale | changed | changed[nearest])[alive]
            nearest = (alive.cumsum() - 1)[nearest[alive]]
            names, cost, formed_at = names[alive], cost[alive], formed_at[alive]
        return np.concatenate(pairs), np.concatenate(heights)

    def _cost(self, a: Array, b: Array) -> Array:
        gap = self.means[a] - self.means[b]
        cost = np.einsum("ij,ij->i", gap, gap) + (self.offsets[a] + self.offsets[b])
        return cost * 2 / (1 / self.sizes[a] + 1 / self.sizes[b]) if self.ward else cost

    def _nearest(self, rows: Array) -> Array:
        norms = np.einsum("ij,ij->i", self.means, self.means) + self.offsets
        queries = np.column_stack([self.means[rows], norms[rows], np.ones(len(rows))])
        targets = np.column_stack([-2 * self.means, np.ones(len(norms)), norms])
        if not self.ward:
            return _Search(queries, targets, rows).nearest()
        # Queries of one size share Ward's weights, which then fold into the matrix product.
        inverse, nearest = 1 / self.sizes, np.empty(len(rows), np.intp)
        sizes, counts = np.unique(inverse[rows], return_counts=True)
        rest = np.ones(len(rows), bool)
        for size in sizes[counts >= _WORTH_FOLDING]:
            same = inverse[rows] == size
            weighted = targets / (inverse + size)[:, None]
            nearest[same] = _Search(queries[same], weighted, rows[same]).nearest()
            rest &= ~same
        nearest[rest] = _Search(queries[rest], targets, rows[rest], inverse).nearest()
        return nearest

    def _mutual_pairs(self, nearest: Array, cost: Array, stale: Array) -> tuple[Array, Array]:
        index = np.arange(len(nearest))
        known = ~(stale | stale[nearest])
        mutual = known & (nearest[nearest] == index)
        kept = np.flatnonzero(mutual & (index < nearest))
        if not len(kept) and not stale.any():  # ties can leave only cycles
            kept = np.array([cost.argmin()])
            return kept, nearest[kept]
        # Copies of one point all name the same neighbour, and would merge one pair a round.
        tied = np.flatnonzero(known & ~mutual & (cost == cost[nearest]))
        if len(tied) < 2:
            return kept, nearest[kept]
        tied = tied[np.argsort(nearest[tied], kind="stable")]
        a, b = tied[:-1:2], tied[1::2]
        close = self._cost(a, b) <= np.minimum(cost[a], cost[b])
        return np.concatenate([kept, a[close]]), np.concatenate([nearest[kept], b[close]])

    def _merge(self, kept: Array, gone: Array) -> Array:
        share = self.sizes[gone] / (self.sizes[kept] + self.sizes[gone])
        gap = self.means[gone] - self.means[kept]
        first, second = self.offsets[kept], self.offsets[gone]
        if self.ward:
            self.offsets[kept] = (1 - share) ** 2 * first + share**2 * second
        else:
            spread = share * (1 - share) * np.einsum("ij,ij->i", gap, gap)
            self.offsets[kept] = first + share * (second - first) + spread
        self.means[kept] += share[:, None] * gap
        self.sizes[kept] += self.sizes[gone]
        alive = np.ones(len(self.sizes), bool)
        alive[gone] = False
        self.means, self.sizes = self.means[alive], self.sizes[alive]
        self.offsets = self.offsets[alive]
        return alive


class _Search(NamedTuple):
    """For each query, the target with the smallest inner product, other than its `own`.

    With `inverse_sizes`, each product is divided by the sum of the query's and the target's.
    """

    queries: Array
    targets: Array
    own: Array | None = None
    inverse_sizes: Array | None = None

    def nearest(self) -> Array:
        count = len(self.queries)
        nearest, lowest = np.zeros(count, np.intp), np.full(count, np.inf)
        for left, rows in self._contenders():
            for part, tile in self._tiles(left, rows, self.queries[rows]):
                best = tile.argmin(1)
                value = tile[np.arange(len(tile)), best]
                better = value < lowest[rows[part]]
                improved = rows[part][better]
                nearest[improved], lowest[improved] = best[better] + left, value[better]
        return nearest

    def _contenders(self) -> Iterator[tuple[int, Array]]:
        """Each panel of targets, with the queries whose answer may lie in it.

        float32 is twice as fast, but alone it would change the tree. So it only rules out the
        panels that lose by more than its rounding error can account for.
        """
        lefts, everyone = range(0, len(self.targets), _PANEL), np.arange(len(self.queries))
        if len(lefts) < 4:
            yield from ((left, everyone) for left in lefts)
            return
        rounding = (self.targets.shape[1] + 6) * 2.0**-23
        slack = rounding * (np.abs(self.queries) @ np.abs(self.targets).max(0)) + 1e-30
        if self.inverse_sizes is not None:
            slack /= self.inverse_sizes[self.own]
        for first in range(0, len(everyone), _SCREENED_AT_ONCE):
            rows = everyone[first : first + _SCREENED_AT_ONCE]
            lows = np.empty((len(lefts), len(rows)), np.float32)
            with np.errstate(all="ignore"):  # an overflow gives NaN, which rules nothing out
                rough = self.queries[rows].astype(np.float32)
                for low, left in zip(lows, lefts, strict=True):
                    for part, tile in self._tiles(left, rows, rough):
                        low[part] = tile[np.arange(len(tile)), tile.argmin(1)]
                beaten = lows > lows.min(0) + slack[rows]
            yield from ((left, rows[~out]) for left, out in zip(lefts, beaten, strict=True))

    def _tiles(self, left: int, rows: Array, queries: Array) -> Iterator[tuple[slice, Array]]:
        """The products of some queries with one panel, a cache's worth at a time."""
        panel = np.ascontiguousarray(self.targets[left : left + _PANEL].T, queries.dtype)
        height = max(_TILE_BYTES // panel[0].nbytes, 2 * len(panel))
        for top in range(0, len(rows), height):
            part = slice(top, top + height)
            tile = queries[part] @ panel
            if self.own is not None:
                own = self.own[rows[part]]
                if (sizes := self.inverse_sizes) is not None:
                    tile /= np.add.outer(sizes[own], sizes[left : left + _PANEL], dtype=tile.dtype)
                if own[0] < left + _PANEL and own[-1] >= left:  # `own` is sorted
                    here = np.flatnonzero(own // _PANEL == left // _PANEL)
                    tile[here, own[here] - left] = np.inf
            yield part, tile


def _tree(pairs: Array, heights: Array) -> Array:
    """Sort the merges by height, and number the clusters as SciPy does."""
    count = len(heights) + 1
    order = np.argsort(heights, kind="stable")
    node, size = list(range(count)), [1] * count
    firsts, seconds, sizes = [], [], []
    for number, kept, gone in zip(range(count, 2 * count), *pairs[order].T.tolist(), strict=False):
        size[kept] += size[gone]
        firsts.append(node[kept])
        seconds.append(node[gone])
        sizes.append(size[kept])
        node[kept] = number
    return np.column_stack([np.sort([firsts, seconds], axis=0).T, heights[order], sizes])


def _through_anchors(points: Array, offsets: Array, ward: bool) -> Array:
    """Group the points around a sample of them, then build the exact tree of the groups."""
    anchors = points[np.random.default_rng(0).permutation(len(points))[:ANCHORS]]
    targets = np.column_stack([-2 * anchors, (anchors**2).sum(1)])
    nearest = _Search(np.column_stack([points, np.ones(len(points))]), targets).nearest()
    _, first, group, sizes = np.unique(
        nearest, return_index=True, return_inverse=True, return_counts=True
    )
    means = np.column_stack([np.bincount(group, column) for column in points.T]) / sizes[:, None]
    if ward:
        own = np.bincount(group, offsets) / sizes**2
    else:
        own = np.bincount(group, offsets + ((points - means[group]) ** 2).sum(1)) / sizes
    pairs, heights = _Clusters(means, sizes.astype(float), own, ward).merge_all()
    members = np.flatnonzero(first[group] != np.arange(len(points)))
    return _tree(
        np.concatenate([np.column_stack([first[group[members]], members]), first[pairs]]),
        np.concatenate([np.full(len(members), heights.min()), heights]),
    )


def _complete(points: Array, offsets: Array) -> Array:
    from scipy.cluster import hierarchy
    from scipy.spatial.distance import pdist

    count = len(points)
    if count > COMPLETE_LIMIT:
        raise PmerError(
            f"complete linkage holds every pair, and takes at most {COMPLETE_LIMIT:,} items, "
            f"not {count:,}: use Ward or average linkage"
        )
    distances, start = pdist(points, "sqeuclidean"), 0
    for row in range(count - 1):
        distances[start : start + count - row - 1] += offsets[row] + offsets[row + 1 :]
        start += count - row - 1
    lowest = distances.min()
    distances -= lowest
    tree = hierarchy.linkage(distances, "complete")
    tree[:, 2] += lowest
    return tree
