"""Workers on a Dask cluster: the user's own, or one that pmer submits to Slurm or SGE."""

import logging
import math
import os
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from pmer.errors import PmerError, uninterrupted
from pmer.parallel import Workers, in_order, on_one_thread, tls

_GRACE_SECONDS = 10  # in which a worker that Dask restarts is back
_WAIT_MINUTES = 60
_PRIVATE_ADDRESS = "127.0.0.1:0"  # even with no dashboard, Dask serves status pages


class DaskWorkers(Workers):
    """They see the same files at the same paths as the driver."""

    remote = True

    def __init__(self, client: Any, count: int | None, cluster: Any = None) -> None:
        super().__init__(count)
        self.client, self._cluster = client, cluster
        self._progressed = self._started = False  # since the jobs were last submitted
        try:
            self._minutes = float(os.environ.get("PMER_WAIT_MINUTES", _WAIT_MINUTES))
        except ValueError:
            raise PmerError("PMER_WAIT_MINUTES must be a number") from None

    def call[Result](self, function: Callable[[], Result]) -> Result:
        return self._submit(function)()

    def _results[Shard, Result](
        self, function: Callable[[Shard], Result], shards: Sequence[Shard], threads: bool
    ) -> Iterator[Result]:
        count = max(self.count, sum(self.client.nthreads().values()))
        return in_order(partial(self._submit, function), shards, count)

    def _submit[Result](self, function: Callable[..., Result], *shard: Any) -> Callable[[], Result]:
        return partial(self._await, self.client.submit(on_one_thread, function, *shard, pure=False))

    def _await(self, future: Any) -> Any:
        """The result, however long it takes while there are workers, but not without any."""
        from distributed import wait

        log, staffed, reminder = logging.getLogger("pmer"), time.monotonic(), _GRACE_SECONDS
        while True:
            with suppress(TimeoutError):
                wait(future, timeout=1)
                result = future.result(timeout=60)  # its worker may have gone since
                self._progressed = self._started = True
                return result
            idle = time.monotonic() - staffed
            if self.client.nthreads():
                staffed, reminder, self._started = time.monotonic(), _GRACE_SECONDS, True
            elif idle > 60 * self._minutes:
                raise PmerError(
                    f"no worker has started in {self._minutes:g} minutes: look at the queue and "
                    "the jobs' logs, or raise PMER_WAIT_MINUTES"
                )
            elif idle > reminder:
                if self._cluster and self._started:
                    self._resubmit()
                log.warning(f"Waiting for a worker to start, for {self._minutes:g} minutes at most")
                reminder *= 4

    def _resubmit(self) -> None:
        if not self._progressed:
            raise PmerError("the jobs ended before they finished a step: raise their walltime")
        logging.getLogger("pmer").warning("The jobs ended, perhaps at their walltime: resubmitting")
        self._progressed = self._started = False
        _submit_jobs(self._cluster, self.count)


@contextmanager
def open_cluster(scheduler: str, count: int | None) -> Iterator[DaskWorkers]:
    tls.dask_setup()
    with ExitStack() as stack:
        cluster = None
        try:
            from distributed import Client, KilledWorker

            if scheduler in ("slurm", "sge"):
                count = count or 1
                cluster = stack.enter_context(_job_queue(scheduler))
                _submit_jobs(cluster, count)
            client = stack.enter_context(Client(cluster or scheduler))
        except ImportError:
            raise PmerError(
                '--scheduler needs Dask: run `pip install ".[cluster]"` in your clone of pmer'
            ) from None
        except (OSError, ValueError, RuntimeError) as error:
            hint = "; describe the jobs in ~/.config/dask/jobqueue.yaml" * (":" not in scheduler)
            cause = str(error).partition(", for example")[0]
            raise PmerError(f"cannot use the scheduler {scheduler}: {cause}{hint}") from None
        try:
            yield DaskWorkers(client, count, cluster)
        except KilledWorker as error:
            raise PmerError(f"a job kept killing its workers: {error}") from None
        except CancelledError, ConnectionError:
            raise PmerError(f"the scheduler {scheduler} was lost") from None


def _submit_jobs(cluster: Any, count: int) -> None:
    """In place of any earlier ones. `scale` alone would only log the queue's refusal."""

    async def submit() -> None:
        for number in (0, count):
            cluster.scale(number)
            await cluster

    try:
        cluster.sync(submit)
    except (OSError, RuntimeError, ValueError) as error:
        raise PmerError(f"cannot submit the jobs: {' '.join(str(error).split())}") from None


@contextmanager
def _job_queue(name: str) -> Iterator[Any]:
    """A cluster that takes only those who hold this run's TLS key."""
    import dask.config

    with uninterrupted():  # this import would make Ctrl-C exit as if all were well
        from dask_jobqueue import SGECluster, SLURMCluster

    own = dask.config.get(f"jobqueue.{name}")
    shared = Path(os.path.expandvars(own.get("shared-temp-directory") or ".")).expanduser()
    private = {"dashboard": False, "dashboard_address": _PRIVATE_ADDRESS}
    options: dict[str, Any] = {
        "security": True,
        "scheduler_options": (own.get("scheduler-options") or {}) | private,
        "worker_extra_args": [
            *(own.get("worker-extra-args") or ()),
            *("--no-dashboard", "--dashboard-address", _PRIVATE_ADDRESS),
            *("--preload", tls.__name__, "--preload-nanny", tls.__name__),
        ],
    }
    if name == "sge":
        options["job_extra_directives"] = _sge_directives(own)
    loop_log = logging.getLogger("tornado.application")  # it repeats a refusal as a traceback
    kind = SLURMCluster if name == "slurm" else SGECluster
    # Dask itself may leave the keys behind.
    with TemporaryDirectory(prefix=".pmer-keys-", dir=shared.resolve()) as keys:
        cluster = kind(shared_temp_directory=keys, **options)
        loop_log.disabled = True
        try:
            yield cluster
        finally:
            with suppress(AssertionError):  # Dask's, about a job that the queue refused
                cluster.close()
            loop_log.disabled = False


def _sge_directives(own: dict[str, Any]) -> list[str]:
    """Dask asks SGE for neither cores nor memory. A site's own names for them come first."""
    from dask.utils import parse_bytes

    directives, cores = list(own.get("job-extra-directives") or ()), own.get("cores") or 1
    asked = " ".join([*directives, own.get("resource-spec") or ""])
    if cores > 1 and "-pe " not in asked:
        directives.append(f"-pe smp {cores}")
    if own.get("memory") and "mem" not in asked:  # SGE counts it for each core
        directives.append(f"-l mem_free={math.ceil(parse_bytes(own['memory']) / cores / 2**20)}M")
    return directives
