"""Connections that wait briefly for this process's next transaction, which saves it a login and a cold session.

Unlike a pool, this sets no limit and never connects: a refused login reaches the caller at once, with its reason.
"""

import atexit
import os
import selectors
import threading
import time
from typing import NamedTuple

from hippo.db.statements import Connection

# Too short for a firewall to forget the connection, or for a quiet process to hold one of the server's slots.
IDLE_SECONDS = 2.0


class _Idle(NamedTuple):
    url: str
    db: Connection
    closes_at: float


_idle: list[_Idle] = []  # oldest first
_lock = threading.RLock()
_closer: threading.Thread | None = None


def take(url: str) -> Connection | None:
    """The caller gets the connection to itself."""
    with _lock:
        for idle in [idle for idle in reversed(_idle) if idle.url == url]:
            _idle.remove(idle)
            if time.monotonic() < idle.closes_at and not _was_cut(idle.db):
                return idle.db
            idle.db.close()
    return None


def keep(url: str, db: Connection) -> None:
    """For a connection that is in no transaction, and has nothing left in its session."""
    global _closer
    with _lock:
        _idle.append(_Idle(url, db, time.monotonic() + IDLE_SECONDS))
        if not (_closer and _closer.is_alive()):
            _closer = threading.Thread(target=_close_when_due, name="hippo-idle-connections", daemon=True)
            _closer.start()


def close_all() -> None:
    with _lock:
        while _idle:
            _idle.pop().db.close()


def _was_cut(db: Connection) -> bool:
    """Between transactions a server sends nothing, unless it is closing the connection."""
    with selectors.DefaultSelector() as selector:
        selector.register(db.fileno(), selectors.EVENT_READ)
        return bool(selector.select(timeout=0))


def _close_when_due() -> None:
    global _closer
    while True:
        time.sleep(0.5)
        with _lock:
            while _idle and _idle[0].closes_at <= time.monotonic():
                _idle.pop(0).db.close()
            if not _idle:
                _closer = None
                return


def _before_fork() -> None:
    """Two processes must never share a session."""
    _lock.acquire()
    close_all()


os.register_at_fork(before=_before_fork, after_in_parent=_lock.release, after_in_child=_lock.release)
atexit.register(close_all)
