import gc
import multiprocessing
import os
import signal
import threading
import time

import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from pmer.errors import PmerError
from pmer.io.rows import spooled
from pmer.parallel import Workers


@pytest.fixture(params=["fork", "spawn"])
def start_method(request, monkeypatch):
    monkeypatch.setattr(multiprocessing, "get_start_method", lambda **_: request.param)
    return request.param


@pytest.mark.parametrize("threads", [False, True])
def test_results_come_in_order_from_one_blas_thread_each(start_method, threads):
    def work(number):
        blas = {each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas"}
        return np.int64(number), blas, os.getpid()

    with threadpool_limits(2):
        results = list(Workers(2).map(work, np.arange(12), threads=threads))
    assert [each[:2] for each in results] == [(number, {1}) for number in range(12)]
    assert (os.getpid() in {each[2] for each in results}) == threads
    assert not multiprocessing.active_children()


@pytest.mark.parametrize("delay", [0, 0.02])
def test_a_worker_killed_at_work_or_while_it_replies_ends_the_run(start_method, delay):
    def work(number):
        if number:
            time.sleep(600)
        threading.Timer(delay, os.kill, (os.getpid(), signal.SIGKILL)).start()
        return bytes(2**27)

    before = signal.signal(signal.SIGTERM, signal.default_int_handler)  # as the command line does
    try:
        with pytest.raises(PmerError, match="worker was killed"):
            list(Workers(2).map(work, range(4)))
    finally:
        signal.signal(signal.SIGTERM, before)
    assert not multiprocessing.active_children()


def test_a_forked_worker_leaves_its_parents_garbage_alone():
    class Cycle:
        def __del__(self):
            if os.getpid() != parent:
                os._exit(1)

    parent, garbage = os.getpid(), Cycle()
    garbage.itself = garbage
    gc.collect()  # now it is old, and waits for a full collection
    del garbage
    assert len(list(Workers(2).map(gc.collect, [2, 2]))) == 2


def test_a_workers_error_reaches_the_caller(start_method):
    with pytest.raises(ZeroDivisionError):
        list(Workers(2).map(lambda number: 1 / number, [1, 0]))


def test_rows_on_disk_are_read_without_posix_calls(monkeypatch):
    monkeypatch.setattr(multiprocessing, "get_start_method", lambda **_: "spawn")
    monkeypatch.delattr(os, "preadv")
    rows = spooled([np.arange(400.0).reshape(200, 2)])
    firsts = Workers(2).map(lambda n: rows[n : n + 1][0, 0], range(200))
    assert list(firsts) == list(range(0, 400, 2))


@pytest.mark.parametrize("count", [0, -1, 1.5, "2", True, float("nan"), float("inf")])
def test_a_count_must_be_whole(count):
    with pytest.raises(PmerError, match="jobs must be a whole number"):
        Workers(count)
    assert Workers(2.0).count == 2
