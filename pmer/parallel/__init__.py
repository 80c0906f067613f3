"""A map over shards, on this machine's cores or on a Dask cluster.

Shards never depend on the number of workers, each runs on one BLAS thread, and results come back
in order, so the outcome is the same wherever it runs.
"""

import multiprocessing
import os
import pickle
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from functools import lru_cache, partial
from typing import Any

from threadpoolctl import ThreadpoolController
from tqdm import tqdm

from pmer.errors import whole
from pmer.parallel.processes import processes

_LARGEST_BATCH = 128

tqdm.monitor_interval = 0  # its thread would be unsafe to fork
tqdm.set_lock(threading.RLock())  # its own would start a process that outlives the run


def progress(label: str | None, total: int) -> tqdm:
    """A bar on standard error, shown on a terminal once the work has lasted a second."""
    return tqdm(total=total, desc=label, delay=1, leave=False, disable=None if label else True)


class Workers:
    """Local workers; by default one for each core."""

    remote = False

    def __init__(self, count: int | None = None) -> None:
        self.count = whole(count, "jobs") or os.process_cpu_count() or 1

    def map[Shard, Result](
        self,
        function: Callable[[Shard], Result],
        shards: Sequence[Shard],
        label: str | None = None,
        *,
        threads: bool = False,
    ) -> Iterator[Result]:
        """`threads` suits work that is mostly matrix products, or that must not be forked."""
        with progress(label, len(shards)) as bar:
            for result in self._results(function, shards, threads):
                bar.update()
                yield result

    def map_in_batches[Shard, Result](
        self, function: Callable[[Shard], Result], items: Sequence[Shard], label: str
    ) -> list[Result]:
        """For jobs that may be too small to send one at a time."""
        size = max(1, min(_LARGEST_BATCH, len(items) // 16))
        batches = [items[start : start + size] for start in range(0, len(items), size)]
        done = self.map(lambda batch: [*map(function, batch)], batches, label)
        return [result for batch in done for result in batch]

    def call[Result](self, function: Callable[[], Result]) -> Result:
        """Run one job where the data is."""
        return on_one_thread(function)

    def _results[Shard, Result](
        self, function: Callable[[Shard], Result], shards: Sequence[Shard], threads: bool
    ) -> Iterator[Result]:
        count = min(self.count, len(shards))
        with one_blas_thread(), ExitStack() as stack:
            if count < 2:
                yield from map(function, shards)
                return
            pool, wait = ThreadPoolExecutor(count), True
            stack.callback(lambda: pool.shutdown(wait, cancel_futures=True))
            run: Callable[[int], Result] = lambda number: function(shards[number])  # noqa: E731
            if not threads and not multiprocessing.current_process().daemon:
                with suppress(pickle.PicklingError, TypeError):  # what cannot be sent stays here
                    run = stack.enter_context(
                        processes(partial(on_one_thread, function), shards, count)
                    )
            try:
                yield from in_order(lambda n: pool.submit(run, n).result, range(len(shards)), count)
            except GeneratorExit:  # the garbage collector may raise this in one of the threads
                wait = False
                raise


@contextmanager
def open_workers(count: int | None = None, scheduler: str | None = None) -> Iterator[Workers]:
    """`scheduler` is a Dask scheduler's address, or "slurm" or "sge" to submit `count` jobs."""
    if not scheduler:
        yield Workers(count)
        return
    from pmer.parallel.cluster import open_cluster

    with open_cluster(scheduler, count) as workers:
        yield workers


def in_order[Shard, Result](
    submit: Callable[[Shard], Callable[[], Result]], shards: Iterable[Shard], count: int
) -> Iterator[Result]:
    """Keep only a few results waiting, so that memory does not grow with the corpus."""
    waiting: deque[Callable[[], Result]] = deque()
    for shard in shards:
        waiting.append(submit(shard))
        if len(waiting) > 4 * count:
            yield waiting.popleft()()
    while waiting:
        yield waiting.popleft()()


def one_blas_thread() -> AbstractContextManager[Any]:
    return _controller(len(sys.modules)).limit(limits=1, user_api="blas")


def on_one_thread[Result](function: Callable[..., Result], *arguments: Any) -> Result:
    with one_blas_thread():
        return function(*arguments)


@lru_cache(1)
def _controller(modules_loaded: int) -> ThreadpoolController:
    """Finding the libraries takes milliseconds, and only an import can add one."""
    return ThreadpoolController()
