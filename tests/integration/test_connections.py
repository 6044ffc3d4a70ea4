"""A process's transactions share a login, but never a session that is busy, broken or another process's."""

import os
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import psycopg
import pytest
from pydantic import SecretStr

from hippo.db import idle
from hippo.db.connection import transaction
from hippo.errors import HippoError
from tests.support.ledger import PHARMACIES, Ledger, claim
from tests.support.proxies import postgres_proxy
from tests.support.stack import wait_until


@pytest.fixture(autouse=True)
def patient(monkeypatch):
    """So that a busy machine can't cause a second login."""
    monkeypatch.setattr(idle, "IDLE_SECONDS", 60)


@pytest.fixture
def admin(test_cluster):
    with psycopg.connect(test_cluster.url("admin", "postgres"), autocommit=True) as db:
        yield db


def session(settings, role="writer"):
    with transaction(settings, role) as db:
        return db.execute("SELECT pg_backend_pid() AS pid").fetchone()["pid"]


def test_a_run_logs_in_once(settings, tmp_path):
    operations, logins = [], []
    with postgres_proxy({"url": settings.database_url.get_secret_value()}, operations.append, logins) as urls:
        watched = settings.model_copy(update={"database_url": SecretStr(urls["url"])})
        assert Ledger(watched, tmp_path / "input").deliver(PHARMACIES, [claim(1)])["in_scope_claims"] == 1

    assert operations.count("COMMIT") > 5
    assert len(logins) == 1


def test_roles_and_ledgers_keep_to_their_own_sessions(settings, new_settings):
    users = [(settings, "writer"), (settings, "reader"), (settings, "owner"), (new_settings(), "writer")]
    first = [session(*user) for user in users]

    assert len(set(first)) == 4
    assert [session(*user) for user in users] == first


def test_a_transaction_inherits_neither_revision_nor_isolation(settings):
    query = """
        SELECT pg_backend_pid(), current_setting('hippo.revision') AS revision,
            current_setting('transaction_isolation') AS isolation
    """
    with transaction(settings, revision=7, snapshot=True) as db:
        pid, *first = db.execute(query).fetchone().values()
    with transaction(settings) as db:
        second = list(db.execute(query).fetchone().values())

    assert (first, second) == (["7", "repeatable read"], [pid, "", "read committed"])


def test_threads_never_share_a_session(settings):
    together = Barrier(4, timeout=30)

    def overlap(_):
        with transaction(settings) as db:
            together.wait()
            return db.info.backend_pid

    with ThreadPoolExecutor(4) as threads:
        first, second = (set(threads.map(overlap, range(4))) for _ in range(2))

    assert len(first) == 4
    assert second == first


@pytest.mark.filterwarnings("ignore:.*use of fork")
def test_a_forked_process_logs_in_itself(settings):
    before = session(settings)
    if not (child := os.fork()):
        code = 1
        try:
            code = int(session(settings) == before)
        finally:
            os._exit(code)

    assert os.waitpid(child, 0)[1] == 0
    assert session(settings) == session(settings)


def test_a_session_that_the_server_ended_is_replaced_without_an_error(settings, admin):
    ended = session(settings)
    assert admin.execute("SELECT pg_terminate_backend(%s, 30000)", [ended]).fetchone() == (True,)

    assert session(settings) != ended


@pytest.mark.parametrize("failure", [HippoError, KeyboardInterrupt])
def test_failed_work_is_not_committed_by_the_next_transaction(settings, failure):
    with pytest.raises(failure), transaction(settings, "owner") as db:
        db.execute("CREATE TABLE half_done ()")
        raise failure("stopped")

    with transaction(settings, "owner") as db:
        assert db.execute("SELECT to_regclass('half_done') AS found").fetchone() == {"found": None}


def test_a_quiet_process_gives_its_session_back(settings, admin, monkeypatch):
    monkeypatch.setattr(idle, "IDLE_SECONDS", 0.1)
    pid = session(settings)

    wait_until(lambda: not admin.execute("SELECT FROM pg_stat_activity WHERE pid = %s", [pid]).rowcount, 30)
