"""A map over shards, on this machine's cores or on a Dask cluster.

Shards never depend on the number of workers, each runs on one BLAS thread, and results come back
in order, so the outcome is the same wherever it runs.
"""

import multiprocessing
import os
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, Future, ProcessPoolExecutor, ThreadPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import AbstractContextManager, contextmanager
from functools import lru_cache, partial
from typing import Any, TypeVar

from threadpoolctl import ThreadpoolController
from tqdm import tqdm

from pmer.errors import PmerError

Shard = TypeVar("Shard")
Result = TypeVar("Result")

_LARGEST_BATCH = 128

tqdm.monitor_interval = 0  # its thread would be unsafe to fork
_inherited: Any = None  # a forked worker's function and shards, which so need no pickling


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def progress(label: str | None, total: int) -> tqdm:
    """A bar on standard error, shown on a terminal once the work has lasted a second."""
    return tqdm(total=total, desc=label, delay=1, leave=False, disable=None if label else True)


class Workers:
    """Local workers; by default one for each core."""

    remote = False

    def __init__(self, count: int | None = None) -> None:
        self.count = count or usable_cores()

    def map(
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

    def map_in_batches(
        self, function: Callable[[Shard], Result], items: Sequence[Shard], label: str
    ) -> list[Result]:
        """For jobs that may be too small to send one at a time."""
        size = max(1, min(_LARGEST_BATCH, len(items) // 16))
        batches = [items[start : start + size] for start in range(0, len(items), size)]
        done = self.map(lambda batch: [*map(function, batch)], batches, label)
        return [result for batch in done for result in batch]

    def call(self, function: Callable[[], Result]) -> Result:
        """Run one job where the data is."""
        return _on_one_thread(function)

    def _results(
        self, function: Callable[[Shard], Result], shards: Sequence[Shard], threads: bool
    ) -> Iterator[Result]:
        count = min(self.count, len(shards))
        with one_blas_thread():
            if count < 2:
                yield from map(function, shards)
            elif threads or sys.platform != "linux" or multiprocessing.current_process().daemon:
                with _closing(ThreadPoolExecutor(count)) as pool:
                    yield from _in_order(lambda shard: pool.submit(function, shard), shards, count)
            else:
                fork = multiprocessing.get_context("fork")
                with _closing(ProcessPoolExecutor(count, fork, _adopt, (function, shards))) as pool:
                    yield from _in_order(lambda n: pool.submit(_run, n), range(len(shards)), count)


class DaskWorkers(Workers):
    """Workers of a Dask cluster. They see the same files at the same paths as the driver."""

    remote = True

    def __init__(self, client: Any, count: int | None) -> None:
        super().__init__(count)
        self.client = client

    def call(self, function: Callable[[], Result]) -> Result:
        return self.client.submit(_on_one_thread, function, pure=False).result()

    def _results(
        self, function: Callable[[Shard], Result], shards: Sequence[Shard], threads: bool
    ) -> Iterator[Result]:
        submit = partial(self.client.submit, _on_one_thread, function, pure=False)
        return _in_order(submit, shards, max(self.count, sum(self.client.nthreads().values())))


@contextmanager
def open_workers(count: int | None = None, scheduler: str | None = None) -> Iterator[Workers]:
    """`scheduler` is a Dask scheduler's address, or "slurm" or "sge" to submit `count` jobs."""
    if not scheduler:
        yield Workers(count)
        return
    try:
        import dask_jobqueue
        from distributed import Client, KilledWorker
    except ImportError:
        raise PmerError(
            '--scheduler needs Dask: run `pip install ".[cluster]"` in your clone of pmer'
        ) from None
    queues = {"slurm": dask_jobqueue.SLURMCluster, "sge": dask_jobqueue.SGECluster}
    try:
        cluster = queues[scheduler](n_workers=count or 1) if scheduler in queues else None
        client = Client(cluster or scheduler)
    except (OSError, ValueError, RuntimeError) as error:
        hint = "; describe the jobs in ~/.config/dask/jobqueue.yaml" * (scheduler in queues)
        cause = str(error).partition(", for example")[0]
        raise PmerError(f"cannot use the scheduler {scheduler}: {cause}{hint}") from None
    try:
        yield DaskWorkers(client, count)
    except KilledWorker as error:
        raise PmerError(f"a job kept killing its workers: {error}") from None
    finally:
        client.close()
        if cluster:
            cluster.close()


def _in_order(submit: Callable[[Any], Future], shards: Sequence[Any], count: int) -> Iterator[Any]:
    """Keep only a few results waiting, so that memory does not grow with the corpus."""
    waiting: deque[Future] = deque()
    for shard in shards:
        waiting.append(submit(shard))
        if len(waiting) > 4 * count:
            yield waiting.popleft().result()
    while waiting:
        yield waiting.popleft().result()


@contextmanager
def _closing(pool: Executor) -> Iterator[Executor]:
    abandoned = False
    try:
        yield pool
    except GeneratorExit:  # the garbage collector may raise this in one of the pool's own threads
        abandoned = True
        raise
    except BrokenProcessPool:
        raise PmerError("a worker was killed, perhaps for lack of memory: lower --nj") from None
    finally:
        pool.shutdown(wait=not abandoned, cancel_futures=True)


def one_blas_thread() -> AbstractContextManager[Any]:
    return _controller(len(sys.modules)).limit(limits=1, user_api="blas")


def _on_one_thread(function: Callable[..., Result], *arguments: Any) -> Result:
    with one_blas_thread():
        return function(*arguments)


@lru_cache(1)
def _controller(modules_loaded: int) -> ThreadpoolController:
    """Finding the libraries takes milliseconds, and only an import can add one."""
    return ThreadpoolController()


def _adopt(function: Callable[[Any], Any], shards: Sequence[Any]) -> None:
    global _inherited
    _inherited = function, shards
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent winds the pool down
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # for a BLAS that is loaded later
    threading.Thread(target=_die_with_parent, daemon=True).start()


def _die_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _run(index: int) -> Any:
    function, shards = _inherited
    return function(shards[index])
