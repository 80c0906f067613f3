"""Jobs that pmer submits, through stand-ins for the queue's programs, all on 127.0.0.1."""

import os
import signal
import sys
from pathlib import Path

import pytest

from pmer.errors import PmerError, uninterrupted
from pmer.parallel import cluster, open_workers
from tests.support import write

with uninterrupted():  # the import takes over Ctrl-C
    pytest.importorskip("dask_jobqueue", reason="needs the cluster extra")

_START = f"""#!{sys.executable}
import subprocess as s, sys
job = s.Popen(["bash", sys.argv[1]], stdout=s.DEVNULL, stderr=s.DEVNULL, start_new_session=True)
print("Submitted batch job", job.pid, file=open("submitted", "a"))
print("Submitted batch job", job.pid)
__import__("time").sleep(0.5)
"""


@pytest.fixture
def queue(here, monkeypatch):
    import dask

    write("bin/sbatch", _START).chmod(0o755)
    write("bin/scancel", '#!/bin/bash\nkill -9 -- -"$1"; true\n').chmod(0o755)
    monkeypatch.setenv("PATH", f"{here / 'bin'}:{os.environ['PATH']}")
    monkeypatch.setattr(cluster, "_GRACE_SECONDS", 1)
    job = {
        "cores": 1,
        "memory": "2GB",
        "worker-extra-args": ["--host", "127.0.0.1"],
        "scheduler-options": {"host": "127.0.0.1"},
    }
    names = ("slurm", "sge")
    with dask.config.set({f"jobqueue.{n}.{key}": job[key] for n in names for key in job}):
        yield here


def test_a_cluster_is_private_and_resubmits_jobs_that_end(queue, caplog):
    import psutil
    from distributed import Client

    with open_workers(1, "slurm") as workers:
        job, worker = workers.call(os.getpgrp), workers.call(os.getpid)
        address = workers.client.scheduler.address
        for process in (psutil.Process(), psutil.Process(worker)):
            listening = {c.laddr.ip for c in process.net_connections() if c.status == "LISTEN"}
            assert listening == {"127.0.0.1"}
        assert address.startswith("tls://127.0.0.1:")
        with pytest.raises(OSError):
            Client(address.replace("tls:", "tcp:"), timeout=1, set_as_default=False)
        os.killpg(job, signal.SIGKILL)  # as at its walltime
        assert list(workers.map(abs, [-1, -2])) == [1, 2]
        assert "resubmitting" in caplog.text
    assert len(Path("submitted").read_text().splitlines()) == 2
    assert not list(queue.glob(".*")), "the keys are left behind"


def test_a_job_that_never_starts_is_said_and_ends_the_run(queue, monkeypatch, caplog):
    write("bin/sbatch", "#!/bin/sh\necho Submitted batch job 1\n")
    write("bin/scancel", "#!/bin/sh\n")
    monkeypatch.setenv("PMER_WAIT_MINUTES", "0.05")
    with pytest.raises(PmerError, match="no worker has started"), open_workers(1, "slurm") as few:
        few.call(os.getpid)
    assert "Waiting for a worker" in caplog.text


def test_a_refused_submission_ends_the_run(queue):
    write("bin/sbatch", "#!/bin/sh\necho invalid partition >&2; exit 1\n")
    with pytest.raises(PmerError, match="invalid partition"), open_workers(1, "slurm") as workers:
        workers.call(os.getpid)


def test_sge_jobs_ask_for_their_cores_and_memory(queue):
    import dask

    with dask.config.set({"jobqueue.sge.cores": 2}), cluster._job_queue("sge") as jobs:
        assert "#$ -pe smp 2\n#$ -l mem_free=954M" in jobs.job_script()
    own = {"cores": 2, "memory": "2GB", "resource-spec": "h_vmem=1G"}
    assert cluster._sge_directives(own | {"job-extra-directives": ["-pe mpi 2"]}) == ["-pe mpi 2"]
