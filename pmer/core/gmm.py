"""Diagonal Gaussian mixtures: EM on statistics that add, and MAP mean supervectors."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from pmer.arrays import Array
from pmer.errors import PmerError

VARIANCE_FLOOR = 1e-3  # as a share of each dimension's overall variance
_BLOCK_FRAMES = 2000
_SEEDING_FRAMES = 10_000
# Lower log-odds would give subnormal floats, on which matrix products crawl.
_LOWEST_LOG_ODDS = np.float32(-50)


@dataclass(frozen=True)
class Statistics:
    """Posterior-weighted sums of [z, z², 1] over frames z in the mixture's standard units."""

    sums: Array  # components × (2 dimensions + 1)
    log_likelihood: float

    def __add__(self, other: Statistics) -> Statistics:
        return Statistics(self.sums + other.sums, self.log_likelihood + other.log_likelihood)

    @property
    def counts(self) -> Array:
        return self.sums[:, -1]


@dataclass(frozen=True)
class Gmm:
    """A mixture kept in standard units, z = (x − centre) / scale, where float32 is enough."""

    TAG = "gmm"

    centre: Array  # dimensions
    scale: Array  # dimensions
    weights: Array  # components
    means: Array  # components × dimensions
    variances: Array  # components × dimensions
    history: tuple[float, ...] = ()  # mean log-likelihood of a frame before each EM step

    @cached_property
    def _coefficients(self) -> Array:
        """Each component's log-density as a linear function of [z, z², 1]."""
        precisions = 1 / self.variances
        constant = np.log(self.weights) - np.log(self.scale).sum()
        constant -= (np.log(2 * np.pi * self.variances) + self.means**2 * precisions).sum(1) / 2
        parts = np.column_stack([self.means * precisions, -precisions / 2, constant])
        # BLAS is a quarter faster on whole registers of 16.
        return np.pad(parts, ((0, 0), (0, -parts.shape[1] % 16))).astype(np.float32)

    def _blocks(self, frames: Array, power: float = 1) -> Iterator[tuple[Array, Array, Array]]:
        """Per block, with frames as columns: [z, z², 1], the components' odds, their log scale."""
        width = len(self.centre)
        centre, gain = self.centre[:, None], 1 / self.scale[:, None]
        coefficients = self._coefficients if power == 1 else self._coefficients * np.float32(power)
        for start in range(0, len(frames), _BLOCK_FRAMES):
            block = frames[start : start + _BLOCK_FRAMES].T
            terms = np.empty((coefficients.shape[1], block.shape[1]), np.float32)
            linear = terms[:width]
            np.subtract(block, centre, out=linear)
            linear *= gain
            np.square(linear, out=terms[width : 2 * width])
            terms[2 * width :] = 1
            odds = coefficients @ terms
            peak = odds.max(0)
            odds -= peak
            np.maximum(odds, np.full(len(peak), _LOWEST_LOG_ODDS), out=odds)
            yield terms, np.exp(odds, out=odds), peak

    def posteriors(self, frames: Array, *, power: float = 1) -> Array:
        """Frames × components. A `power` below 1 scales the log-likelihoods, and so softens."""
        return np.concatenate(
            [(odds / odds.sum(0)).T for _, odds, _ in self._blocks(frames, power)]
        )

    def statistics(self, frames: Array) -> Statistics:
        """The E step."""
        sums = np.zeros(self._coefficients.shape)
        log_likelihood = 0.0
        for terms, odds, peak in self._blocks(frames):
            total = np.ones(len(odds), np.float32) @ odds
            log_likelihood += float((peak + np.log(total)).sum(dtype=np.float64))
            smaller = terms if len(terms) < len(odds) else odds
            smaller *= 1 / total
            sums += odds @ terms.T
        return Statistics(sums[:, : 2 * len(self.centre) + 1], log_likelihood)

    def maximise(self, statistics: Statistics) -> Gmm:
        """The M step. A component that no frame chose stays where it was."""
        counts = statistics.counts
        moments = statistics.sums[:, :-1] / np.maximum(counts, 1e-6)[:, None]
        means, squares = np.hsplit(moments, 2)
        used = (counts > 1e-6)[:, None]
        weights = np.maximum(counts / counts.sum(), 1e-10)
        return replace(
            self,
            weights=weights / weights.sum(),
            means=np.where(used, means, self.means),
            variances=np.where(
                used, np.maximum(squares - means**2, VARIANCE_FLOOR), self.variances
            ),
            history=(*self.history, statistics.log_likelihood / counts.sum()),
        )

    def supervector(self, frames: Array, relevance: float) -> Array:
        """The MAP-adapted means, less the mixture's, times √weight / deviation, stacked."""
        sums = self.statistics(frames).sums
        counts = sums[:, -1:]
        shift = (sums[:, : len(self.centre)] - counts * self.means) / (counts + relevance)
        return (shift * self._supervector_gain).astype(np.float32).ravel()

    @cached_property
    def _supervector_gain(self) -> Array:
        return np.sqrt(self.weights[:, None] / self.variances)


def train_gmm(frames: Array, components: int, iterations: int, *, seed: int = 0) -> Gmm:
    """Start from k-means on `frames`, then run EM."""
    gmm = _from_kmeans(frames, components, np.random.default_rng(seed))
    for _ in range(iterations):
        gmm = gmm.maximise(gmm.statistics(frames))
    return gmm


def _from_kmeans(frames: Array, components: int, rng: np.random.Generator) -> Gmm:
    size = max(_SEEDING_FRAMES, 20 * components)
    sample = frames[rng.permutation(len(frames))[:size]].astype(np.float64)
    centre, scale = sample.mean(0).astype("f4"), sample.std(0).astype("f4")
    scale[scale <= 1e-6 * np.abs(centre)] = 1  # a constant column
    points = ((sample - centre) / scale).astype(np.float32)
    means = _spread_seeds(points, components, rng)
    # k-means is EM with equal weights and equal, small variances.
    hard = Gmm(
        centre, scale, np.full(components, 1 / components), means, np.full(means.shape, 0.01)
    )
    sample = sample.astype(np.float32)
    for _ in range(5):
        fitted = hard.maximise(hard.statistics(sample))
        hard = replace(hard, means=fitted.means)
    pooled = fitted.weights @ fitted.variances
    return replace(fitted, variances=(fitted.variances + pooled) / 2, history=())


def _spread_seeds(points: Array, count: int, rng: np.random.Generator) -> Array:
    """k-means++."""
    norms = np.einsum("ij,ij->i", points, points)
    gaps = np.full(len(points), np.inf, np.float32)
    chosen = [0]
    while len(chosen) < count:
        last = chosen[-1]
        np.minimum(gaps, norms + norms[last] - 2 * (points @ points[last]), out=gaps)
        gaps[gaps <= 1e-5 * norms] = 0  # rounding error on a repeated frame
        cumulative = gaps.cumsum(dtype=np.float64)
        if cumulative[-1] == 0:
            raise PmerError(
                f"a mixture of {count} components needs as many distinct frames, and the training "
                f"data has {len(chosen)}: give more data or lower `components`"
            )
        chosen.append(int(np.searchsorted(cumulative, rng.random() * cumulative[-1], "right")))
    return points[chosen].astype(np.float64)
