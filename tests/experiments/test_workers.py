import os
import signal
import threading
import time

import pytest

from pmer.io.archive import read_header
from tests.support import MUSIC_STAGES, PROGRAM, SPEECH_STAGES, process, run_stages, write


def fingerprints(folder):
    return {path.name: read_header(path).fingerprint for path in folder.glob("*.h5")}


@pytest.fixture(params=["speech", "music"])
def run(request):
    stages = SPEECH_STAGES if request.param == "speech" else MUSIC_STAGES
    return stages, request.getfixturevalue(f"{request.param}_run")


def test_two_workers_give_the_result_of_one(run):
    expected = fingerprints(run[1])
    run_stages(*run, "--force", "--nj", 2)
    assert fingerprints(run[1]) == expected


def test_a_dask_cluster_that_loses_a_worker_gives_the_local_result(run):
    distributed = pytest.importorskip("distributed", reason="needs the cluster extra")
    expected, killed = fingerprints(run[1]), []
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with distributed.LocalCluster(n_workers=2, **options) as cluster:

        def kill_a_busy_worker():
            deadline = time.monotonic() + 60
            while not killed and time.monotonic() < deadline:
                for worker in list(cluster.scheduler.workers.values()):
                    if worker.processing and not killed:
                        killed.append(cluster.workers[worker.name].pid)
                        os.kill(killed[0], signal.SIGKILL)
                time.sleep(0.005)

        threading.Thread(target=kill_a_busy_worker, daemon=True).start()
        run_stages(*run, "--force", "--scheduler", cluster.scheduler_address)
    assert killed and fingerprints(run[1]) == expected


def test_slurm_through_a_stand_in_for_sbatch(speech_run):
    pytest.importorskip("dask_jobqueue", reason="needs the cluster extra")
    write(
        "bin/sbatch",
        '#!/bin/sh\nbash "$1" >/dev/null 2>&1 &\necho "Submitted batch job $!"\nsleep 1\n',
    ).chmod(0o755)
    write("bin/scancel", '#!/bin/sh\npkill -P "$1"; kill "$1"; true\n').chmod(0o755)
    queue = """jobqueue:
  slurm:
    cores: 1
    memory: 2GB
    death-timeout: 20
    worker-extra-args: [--host, 127.0.0.1]
    scheduler-options: {host: 127.0.0.1, dashboard_address: "127.0.0.1:0"}
"""
    environment = os.environ | {
        "PATH": f"{speech_run / 'bin'}:{os.environ['PATH']}",
        "DASK_CONFIG": str(write("dask.yaml", queue)),
    }
    process(
        *PROGRAM,
        "train-ubm",
        "data.h5",
        "feats.h5",
        "new.h5",
        "--scheduler",
        "slurm",
        env=environment,
        timeout=120,
    )
    found = fingerprints(speech_run)
    assert found["new.h5"] == found["ubm.h5"]
