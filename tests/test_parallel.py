import os

import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from pmer.errors import PmerError
from pmer.parallel import Workers


@pytest.mark.parametrize("threads", [False, True])
def test_results_come_in_order_from_one_blas_thread_each(threads):
    def work(number):
        return number, {
            each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas"
        }

    with threadpool_limits(2):
        results = list(Workers(2).map(work, range(12), threads=threads))
    assert results == [(number, {1}) for number in range(12)]


@pytest.mark.skipif(os.uname().sysname != "Linux", reason="workers are processes on Linux alone")
def test_a_killed_worker_gives_a_clear_error():
    with pytest.raises(PmerError, match="worker was killed"):
        list(Workers(2).map(os._exit, [1, 1]))
