"""EM on more frames than memory holds, spread over workers."""

from collections.abc import Callable, Sequence
from functools import partial, reduce
from operator import add
from typing import Any

import numpy as np

from pmer.arrays import Array
from pmer.core.gmm import Gmm, Statistics, train_gmm
from pmer.parallel import Workers, progress

_SAMPLE_ROWS = 20_000  # from which EM starts


def train_streamed_gmm(
    shards: Sequence[Any],
    read: Callable[[Any], Array],
    components: int,
    iterations: int,
    seed: int,
    workers: Workers,
) -> Gmm:
    """`read` gives a shard's rows."""

    def start() -> Gmm:
        share = -(-max(_SAMPLE_ROWS, 40 * components) // len(shards))
        sample = [rows[:: max(1, len(rows) // share)].copy() for rows in map(read, shards)]
        return train_gmm(np.concatenate(sample), components, 0, seed=seed)

    gmm = workers.call(start)
    with progress("EM", iterations) as bar:
        for _ in range(iterations):
            parts = workers.map(partial(_statistics, gmm, read), shards, threads=True)
            gmm = gmm.maximise(reduce(add, parts))
            bar.update()
    return gmm


def _statistics(gmm: Gmm, read: Callable[[Any], Array], shard: Any) -> Statistics:
    return gmm.statistics(read(shard))
