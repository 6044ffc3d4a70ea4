"""Worker processes that end quietly with the process that started them."""

import os
import signal
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from multiprocessing import resource_tracker
from typing import TypeVar

from hippo import interpreter
from hippo.errors import TransientError

Work = TypeVar("Work")
Result = TypeVar("Result")


def map_in_workers(function: Callable[[Work], Result], work: Sequence[Work], workers: int) -> list[Result]:
    """This process is one of the workers: it has its imports done, and would only wait."""
    if workers < 2:
        return [function(each) for each in work]

    import loky  # unlike multiprocessing, it neither forks an orchestrator's threads nor reruns its main module

    waiting, results = deque(enumerate(work)), {}

    def take_work(do: Callable[[Work], Result]) -> None:
        try:
            while item := take_next(waiting):
                results[item[0]] = do(item[1])
        finally:
            waiting.clear()  # after a failure, the others stop too

    pool = loky.ProcessPoolExecutor(workers - 1, initializer=_start_worker, initargs=(os.getpid(),))
    with ThreadPoolExecutor(workers - 1) as threads:
        try:
            with _children_ignore_ctrl_c():
                feeding = [
                    threads.submit(take_work, lambda each: pool.submit(function, each).result())
                    for _ in range(workers - 1)
                ]
            take_work(function)
            for each in feeding:
                each.result()
        except loky.BrokenProcessPool:
            raise TransientError(
                "A staging worker was killed, perhaps for lack of memory. Nothing was published; run the command again."
            ) from None
        finally:
            pool.shutdown(kill_workers=True)
    return [results[index] for index in range(len(work))]


def take_next(waiting: deque[Work]) -> Work | None:
    """None once it is empty. Several threads may share the queue."""
    try:
        return waiting.popleft()
    except IndexError:
        return None


@contextmanager
def _children_ignore_ctrl_c() -> Iterator[None]:
    """A terminal interrupts them too, and each would print a traceback. They inherit the blocked signal."""
    resource_tracker.ensure_running()  # starting it later would unblock the signal
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _start_worker(parent: int) -> None:
    interpreter.tune()
    _end_with(parent)


def _end_with(parent: int) -> None:
    """A killed parent can't stop its workers, which would keep their row locks and its terminal."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
