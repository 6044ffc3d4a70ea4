"""Worker processes that end quietly with the process that started them."""

import os
import signal
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from multiprocessing import resource_tracker
from typing import TypeVar

from hippo.errors import TransientError

Work = TypeVar("Work")
Result = TypeVar("Result")


def map_in_workers(function: Callable[[Work], Result], work: Iterable[Work], workers: int) -> list[Result]:
    if workers < 2:
        return [function(each) for each in work]

    import loky  # unlike multiprocessing, it neither forks an orchestrator's threads nor reruns its main module

    pool = loky.ProcessPoolExecutor(workers, initializer=_end_with, initargs=(os.getpid(),))
    try:
        with _children_deaf_to_ctrl_c():
            results = pool.map(function, work)
        return list(results)
    except loky.BrokenProcessPool:
        raise TransientError("A staging worker was killed, perhaps for lack of memory. Run again.") from None
    finally:
        pool.shutdown(kill_workers=True)


@contextmanager
def _children_deaf_to_ctrl_c() -> Iterator[None]:
    """A terminal interrupts them too, and each would print a traceback. They inherit the blocked signal."""
    resource_tracker.ensure_running()  # starting it later would unblock the signal
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _end_with(parent: int) -> None:
    """A killed parent can't stop its workers, which would keep their row locks and its terminal."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
