"""What a server's limits, its silence or its other clients do to Hippo."""

import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest
from psycopg.conninfo import make_conninfo
from pydantic import SecretStr

from hippo.db import idle, migrate
from hippo.db.connection import transaction
from hippo.errors import ConfigError, TransientError
from tests.support.ledger import PHARMACIES, claim
from tests.support.proxies import postgres_proxy
from tests.support.stack import wait_until

pytestmark = pytest.mark.slow
HOLD_A_LOCK = """
from hippo.db.connection import transaction
from hippo.settings import Settings
with transaction(Settings()) as db:
    db.execute("SELECT pg_advisory_xact_lock(7), pg_sleep(60)")
"""
READ = "SELECT count(*) FROM analytics.claims"


def as_started_with(settings, option):
    return make_conninfo(settings.database_url.get_secret_value(), options=f"-c {option}")


@pytest.fixture
def pending_migration(settings, monkeypatch):
    def update(db, settings):
        db.execute("ALTER VIEW analytics.claims RENAME COLUMN price TO amount")
        return ["9999_test"]

    migrate.migrate(settings)
    monkeypatch.setattr(migrate, "SCHEMA_VERSION", migrate.SCHEMA_VERSION + 1)
    monkeypatch.setattr(migrate, "_update_schema", update)


def test_a_migration_names_an_open_reader_and_lets_new_ones_pass(settings, pending_migration, capsys):
    url = settings.reader_url.get_secret_value()
    with ThreadPoolExecutor() as pool, psycopg.connect(url, application_name="dashboard") as reader:
        reader.execute(READ)
        migrating = pool.submit(migrate.migrate, settings)
        wait_until(lambda: reader.execute("SELECT FROM pg_locks WHERE NOT granted").rowcount, 20)
        with psycopg.connect(url, options="-c lock_timeout=10s") as later:
            assert later.execute(READ).fetchone() == (0,)
        blocker = f"process {reader.info.backend_pid} of hippo_reader ('dashboard')"
        wait_until(lambda: blocker in capsys.readouterr().err, 20)
        reader.rollback()
        assert migrating.result() == ["9999_test"]


def test_a_migration_gives_up_on_a_reader_that_stays(settings, pending_migration):
    with psycopg.connect(settings.reader_url.get_secret_value()) as reader:
        reader.execute(READ)
        with pytest.raises(TransientError, match=f"process {reader.info.backend_pid} of hippo_reader"):
            migrate.migrate(settings.model_copy(update={"lock_timeout_seconds": 1}))


@pytest.mark.parametrize(
    ("limit", "work"),
    [
        ("statement_timeout", "SELECT pg_sleep(5)"),
        ("temp_file_limit", "SELECT count(*) FROM generate_series(1, 1000000)"),
        ("idle_in_transaction_session_timeout", "SELECT 1"),
        # Servers before version 17 lack the setting, but can raise its error.
        ("transaction_timeout", "DO $$ BEGIN RAISE SQLSTATE '25P04'; END $$"),
    ],
)
def test_a_limit_of_the_server_is_named_and_not_retried(settings, test_cluster, limit, work):
    with transaction(settings) as db:
        name = db.info.dbname
    if limit != "transaction_timeout":
        with psycopg.connect(test_cluster.url("admin", name), autocommit=True) as admin:
            admin.execute(f"ALTER DATABASE {name} SET {limit} = 300")
        idle.close_all()  # only a new session gets the setting

    with pytest.raises(ConfigError, match=f"at its {limit}"), transaction(settings) as db:
        time.sleep(0.6 if limit.startswith("idle") else 0)
        db.execute(work)


@pytest.mark.skipif(sys.platform != "linux", reason="reads Linux's socket options")
def test_a_silent_server_is_probed_within_a_minute(settings):
    with postgres_proxy({"url": settings.database_url.get_secret_value()}, lambda _: None) as urls:
        over_tcp = settings.model_copy(update={"database_url": SecretStr(urls["url"])})
        with transaction(over_tcp) as db, socket.fromfd(db.fileno(), socket.AF_INET, socket.SOCK_STREAM) as link:
            assert link.getsockopt(socket.IPPROTO_TCP, socket.TCP_KEEPIDLE) <= 60
            assert 0 < link.getsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT) <= 120_000


def test_a_killed_client_loses_its_lock_on_a_server_with_stock_settings(settings):
    variables = {"HIPPO_DATABASE_URL": as_started_with(settings, "client_connection_check_interval=0")}
    held = "SELECT FROM pg_locks WHERE locktype = 'advisory' AND objid = 7"
    with psycopg.connect(settings.database_url.get_secret_value(), autocommit=True) as db:
        with subprocess.Popen([sys.executable, "-c", HOLD_A_LOCK], env=variables) as client:
            wait_until(lambda: db.execute(held).rowcount, 60)
            client.kill()
        wait_until(lambda: not db.execute(held).rowcount, 15)


def test_a_publication_does_not_wait_for_vacuum(ledger, settings):
    ledger.deliver(PHARMACIES, [claim(1)])
    with ThreadPoolExecutor() as pool, psycopg.connect(settings.migration_url.get_secret_value()) as vacuum:
        vacuum.execute("LOCK TABLE ledger.records IN SHARE UPDATE EXCLUSIVE MODE")  # as VACUUM does
        assert pool.submit(ledger.deliver, claims=[claim(2)]).result(timeout=120)["in_scope_claims"] == 2
