"""Worker processes on this machine: forked on Linux, and spawned elsewhere."""

import gc
import multiprocessing
import os
import pickle
import signal
import sys
import threading
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import lru_cache, partial
from queue import SimpleQueue
from typing import Any

from pmer.errors import PmerError, uninterrupted

if hasattr(os, "register_at_fork"):
    # FFmpeg's objects among the parent's garbage wait, when freed, for threads that a fork lacks.
    os.register_at_fork(after_in_child=gc.freeze)


@contextmanager
def processes(
    function: Callable[[Any], Any], shards: Sequence[Any], count: int
) -> Iterator[Callable[[int], Any]]:
    """A function that has an idle process work on the shard of some number.

    Each process has a pipe of its own, which its death closes. The usual pools share one, and wait
    for ever if a worker is killed halfway through a message.
    """
    context, work, message = _transport(function, shards)
    idle: SimpleQueue[Any] = SimpleQueue()

    def run(number: int) -> Any:
        pipe = idle.get()
        try:
            pipe.send(message(number))
            result, error = pipe.recv()
        except EOFError, OSError:
            raise PmerError("a worker was killed, perhaps for lack of memory: lower --nj") from None
        finally:
            idle.put(pipe)
        if error:
            raise error
        return result

    with ExitStack() as stack:
        for _ in range(count):
            ours, theirs = context.Pipe()
            process = context.Process(target=_serve, args=(theirs, work), daemon=True)
            with uninterrupted(), theirs:
                process.start()
                stack.callback(_kill, process)
            idle.put(ours)
        yield run


def _transport(function: Callable[[Any], Any], shards: Sequence[Any]) -> tuple[Any, Any, Any]:
    """How to start a process, what it does with a message, and the message for a shard."""
    method = multiprocessing.get_start_method(allow_none=True)
    if sys.platform == "linux" and hasattr(os, "fork") and method != "spawn":
        return multiprocessing.get_context("fork"), lambda n: function(shards[n]), int
    # Unlike the standard library's, loky's processes do not run the user's script again.
    from cloudpickle import dumps
    from joblib.externals.loky.backend import get_context

    dumps(shards[0])
    return get_context("loky"), partial(_unpickled, dumps(function)), lambda n: dumps(shards[n])


_load_once = lru_cache(1)(lambda pickled: pickle.loads(pickled))


def _unpickled(function: bytes, shard: bytes) -> Any:
    return _load_once(function)(pickle.loads(shard))


def _serve(pipe: Any, work: Callable[[Any], Any]) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent ends the run
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # for a BLAS that is loaded later
    if (parent := multiprocessing.parent_process()) and parent.sentinel is not None:
        threading.Thread(target=_die_with, args=(parent,), daemon=True).start()
    with suppress(EOFError, OSError):
        while True:
            message = pipe.recv()
            try:
                outcome: Any = work(message), None
            except Exception as error:
                error.add_note(traceback.format_exc())
                outcome = None, error
            pipe.send(outcome)


def _die_with(parent: Any) -> None:
    parent.join()
    os._exit(1)


def _kill(process: Any) -> None:
    if process.is_alive():
        with suppress(OSError):
            os.kill(process.pid, getattr(signal, "SIGKILL", signal.SIGTERM))
    process.join()
