"""The benchmark's PostgreSQL, set up like a server of one's own and not like Hippo's private one."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import Event, Thread
from typing import Any

import psutil
import psycopg
from psycopg import sql

from benchmarks.measure import Timing
from hippo.db import cluster
from hippo.settings import Settings

# PostgreSQL's defaults wherever the private cluster departs from them, but for the first two.
SETTINGS = {
    "shared_buffers": "512MB",
    "max_wal_size": "4GB",
    "wal_level": "replica",
    "max_wal_senders": "10",
    "wal_buffers": "-1",
    "checkpoint_timeout": "5min",
    "maintenance_work_mem": "64MB",
    "jit": "on",
    "random_page_cost": "4",
}


class Server:
    def __init__(self, settings: Settings) -> None:
        self.cluster = cluster.ensure_running(settings)
        if self.rows("postgres", "SHOW wal_level") != [("replica",)]:
            for name, value in SETTINGS.items():
                self.rows("postgres", sql.SQL("ALTER SYSTEM SET {} = {}").format(sql.Identifier(name), value))
            cluster.stop(settings)
            self.cluster = cluster.ensure_running(settings)
        ((pid_file,),) = self.rows("postgres", "SELECT pg_read_file('postmaster.pid')")
        self._postmaster = psutil.Process(int(pid_file.split()[0]))

    def rows(self, database: str, query: Any) -> list[tuple[Any, ...]]:
        with psycopg.connect(self.cluster.url("admin", database), autocommit=True) as db:
            cursor = db.execute(query)
            return cursor.fetchall() if cursor.description else []

    def drop(self, database: str) -> None:
        self.rows("postgres", sql.SQL("DROP DATABASE IF EXISTS {} WITH (FORCE)").format(sql.Identifier(database)))

    def observe(self, measure: Callable[[], Timing]) -> Timing:
        """The measurement, with the server's processor time added, and the private memory of its largest process."""
        self.rows("postgres", "CHECKPOINT")  # so that no measurement pays for the writes of the one before
        done, peaks = Event(), [0]

        def sample() -> None:
            while not done.wait(0.25):
                memories = self._of_each_process(psutil.Process.memory_info)
                peaks.extend(memory.rss - getattr(memory, "shared", 0) for memory in memories)

        sampler, cpu_before = Thread(target=sample), self._cpu_seconds()
        sampler.start()
        try:
            timing = measure()
        finally:
            done.set()
            sampler.join()
        cpu_seconds = timing.cpu_seconds + self._cpu_seconds() - cpu_before
        return timing._replace(cpu_seconds=cpu_seconds, server_megabytes=max(peaks) / 10**6)

    def _cpu_seconds(self) -> float:
        return sum(sum(times[:4]) for times in self._of_each_process(psutil.Process.cpu_times))

    def _of_each_process(self, ask: Callable[[psutil.Process], Any]) -> Iterator[Any]:
        for process in (*self._postmaster.children(), self._postmaster):
            with suppress(psutil.NoSuchProcess):
                yield ask(process)


@contextmanager
def running_server(home: Path) -> Iterator[Server]:
    settings = Settings(home=home)
    try:
        yield Server(settings)
    finally:
        cluster.stop(settings)
