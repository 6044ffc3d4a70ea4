import os
import pwd
import signal
import stat
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil
import psycopg
import pytest

from hippo.db import binaries, cluster
from hippo.errors import ConfigError, TransientError
from tests.support.faults import private_home

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("private_cluster")]
as_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root runs the server under another account")

CONNECT = """
import psycopg
from hippo.db import cluster
from hippo.settings import Settings
url = cluster.ensure_running(Settings.load()).url("writer")
print(psycopg.connect(url).execute("SELECT pg_postmaster_start_time()").fetchone()[0], flush=True)
{ending}
"""


@pytest.fixture
def empty():
    with private_home() as settings:
        yield settings


@pytest.fixture(scope="module")
def shared():
    with private_home() as settings:
        yield settings


def client(settings, ending="", **options):
    return subprocess.Popen(
        [sys.executable, "-c", CONNECT.format(ending=ending)],
        env={**os.environ, "HIPPO_HOME": str(settings.home)},
        stdout=subprocess.PIPE,
        text=True,
        **options,
    )


def run(settings, role, *statements):
    with psycopg.connect(cluster.ensure_running(settings).url(role), autocommit=True) as connection:
        for statement in statements:
            cursor = connection.execute(statement)
        return cursor.fetchone()[0] if cursor.description else None


def postmaster(settings):
    return psutil.Process(int((settings.home / "postgres/data/postmaster.pid").read_text().split()[0]))


def test_eight_first_starts_share_one_server(empty):
    clients = [client(empty) for _ in range(8)]
    started_at = {process.communicate()[0] for process in clients}
    assert [process.returncode for process in clients] == [0] * 8
    assert len(started_at) == 1


@pytest.mark.parametrize(
    "moment", ["unfinished-*/base/1/*", "data/postmaster.pid", "data/base/163*"], ids=["initdb", "start", "set-up"]
)
def test_a_killed_first_start_is_completed(empty, moment):
    with client(empty) as process:
        while process.poll() is None and not any(empty.home.glob(f"postgres/{moment}")):
            time.sleep(0.002)
        process.kill()
    assert process.returncode == -signal.SIGKILL
    assert run(empty, "reader", "SELECT has_function_privilege('lo_create(oid)', 'EXECUTE')") is False


def test_committed_rows_survive_a_crash_that_leaves_the_pid_to_another_program(shared):
    run(shared, "owner", "CREATE TABLE survivor AS SELECT 7 AS n")
    server = postmaster(shared)
    account = server.uids().real
    for process in (server, *server.children()):
        with suppress(psutil.NoSuchProcess):
            process.kill()
    with subprocess.Popen(["sleep", "60"], user=account) as bystander:
        for name in ("postmaster.pid", ".s.PGSQL.5432.lock"):
            stale = shared.home / "postgres/data" / name
            stale.write_text(stale.read_text().replace(str(server.pid), str(bystander.pid), 1))
        assert run(shared, "owner", "SELECT n FROM survivor") == 7
        assert bystander.poll() is None
        bystander.kill()


def test_the_server_outlives_ctrl_c_and_keeps_no_pipe_or_secret_of_its_caller(shared, monkeypatch):
    cluster.ensure_running(shared)
    cluster.stop(shared)
    assert not cluster.is_running(shared)
    monkeypatch.setenv("SOME_TOKEN", "secret")
    process = client(shared, ending="import time; time.sleep(60)", start_new_session=True, stderr=subprocess.PIPE)
    assert process.stdout.readline()
    os.killpg(process.pid, signal.SIGINT)
    process.communicate(timeout=30)
    assert cluster.is_running(shared)
    with suppress(psutil.AccessDenied):
        assert "SOME_TOKEN" not in postmaster(shared).environ()


def test_asking_and_stopping_create_nothing(empty):
    cluster.stop(empty)
    assert not cluster.is_running(empty)
    assert not empty.home.exists()


def test_it_is_durable_private_and_needs_a_password(shared):
    settings = ("listen_addresses", "fsync", "synchronous_commit", "server_encoding")
    assert [run(shared, "admin", f"SHOW {name}") for name in settings] == ["", "on", "on", "UTF8"]
    with pytest.raises(psycopg.OperationalError, match="password authentication failed"):
        psycopg.connect(cluster.ensure_running(shared).url("reader"), user="hippo_admin")
    for name in ("data", "data/hippo.secret", "server.log"):
        assert stat.S_IMODE((shared.home / "postgres" / name).stat().st_mode) & 0o077 == 0


@pytest.mark.parametrize(
    "statement",
    [
        "CREATE TABLE public.t ()",
        "CREATE TEMPORARY TABLE t ()",
        "CREATE SCHEMA s",
        "SELECT lo_create(0)",
        "SELECT lo_creat(-1)",
        "SELECT lo_from_bytea(0, 'x')",
        "SELECT pg_logical_emit_message(false, 'x', 'x')",
        "SELECT pg_advisory_lock(1)",
        "SELECT pg_try_advisory_xact_lock_shared(1, 1)",
        "SET ROLE hippo_writer",
    ],
)
def test_the_reader_cannot_write_after_changing_its_session(shared, statement):
    with pytest.raises(psycopg.errors.InsufficientPrivilege):
        run(shared, "reader", "SET default_transaction_read_only = off", statement)


def test_each_role_can_do_its_job(shared):
    assert run(shared, "reader", "SHOW transaction_read_only") == "on"
    assert run(shared, "reader", "SHOW statement_timeout") == "1min"
    assert run(shared, "writer", "CREATE TEMPORARY TABLE t ()", "SELECT pg_try_advisory_xact_lock(1)")
    assert run(shared, "owner", "CREATE SCHEMA owned", "SELECT pg_try_advisory_xact_lock(1)")
    with pytest.raises(psycopg.errors.InsufficientPrivilege):
        run(shared, "writer", "CREATE SCHEMA s")


def test_a_service_keeps_its_database_and_reaches_no_other(shared):
    running = cluster.ensure_running(shared)
    with psycopg.connect(running.service_database("prefect")) as connection:
        connection.execute("CREATE TABLE flow_run AS SELECT pg_try_advisory_lock(1) AS locked")
    url = running.service_database("prefect")
    with psycopg.connect(url) as connection:
        assert connection.execute("SELECT locked FROM flow_run").fetchone() == (True,)
    for who, database in [(url, "hippo"), (url, "postgres"), (running.url("reader"), "prefect")]:
        with pytest.raises(psycopg.OperationalError, match="permission denied"):
            psycopg.connect(who, dbname=database)


def test_a_dropped_database_comes_back_with_its_privileges(shared):
    running = cluster.ensure_running(shared)
    with psycopg.connect(running.url("admin", "postgres"), autocommit=True) as connection:
        connection.execute("DROP DATABASE hippo WITH (FORCE)")
    running.ensure_database()
    assert run(shared, "reader", "SELECT has_function_privilege('lo_create(oid)', 'EXECUTE')") is False


def test_the_log_holds_no_record_content(shared):
    with pytest.raises(psycopg.errors.InvalidTextRepresentation, match="Jane Doe"):
        run(shared, "writer", "SELECT 'Jane Doe'::uuid")
    log = (shared.home / "postgres/server.log").read_text()
    assert "ready to accept connections" in log
    assert "Jane Doe" not in log


def test_a_long_home_with_odd_characters_under_a_strict_umask():
    with private_home("Zoë's files, 100% $HOME/" + "x" * 120) as settings:
        process = client(settings, umask=0o077)
        assert process.communicate()[0]
        url = cluster.ensure_running(settings).url("reader")
        psql = [cluster.program(settings, "psql"), url, "-XAtc", "SELECT current_user"]
        assert subprocess.check_output(psql, text=True) == "hippo_reader\n"


@as_root
def test_a_home_that_the_server_cannot_reach_is_refused_and_stays_private(empty):
    empty.home.mkdir(mode=0o700)
    with pytest.raises(ConfigError, match=f"may not enter {empty.home}. Set HIPPO_HOME"):
        cluster.ensure_running(empty)
    assert stat.S_IMODE(empty.home.stat().st_mode) == 0o700


@as_root
def test_root_needs_no_postgres_account(empty, monkeypatch):
    accounts = {"nobody": pwd.getpwnam("nobody")}
    monkeypatch.setattr(pwd, "getpwnam", accounts.__getitem__)
    assert run(empty, "owner", "SELECT 1") == 1
    assert postmaster(empty).username() == "nobody"


def test_a_cluster_gets_programs_of_its_own_major_version(tmp_path, monkeypatch):
    for major in (14, 16, 18):
        (tmp_path / str(major)).mkdir()
        for name in ("postgres", "initdb", "pg_ctl", "psql"):
            (tmp_path / str(major) / name).write_text(f"#!/bin/sh\necho 'postgres (PostgreSQL) {major}.1'\n")
            (tmp_path / str(major) / name).chmod(0o755)
    monkeypatch.setattr(binaries, "_machine_folders", lambda: sorted(tmp_path.iterdir()))
    monkeypatch.setattr(binaries, "_install", lambda folder, major: Path(f"installed-{major}"))
    found = [binaries.find_or_install(tmp_path, major, {}).name for major in (None, 18, 15)]
    assert found == ["16", "18", "installed-15"]


@pytest.mark.sweep
def test_a_machine_without_postgresql_installs_it_once(empty, monkeypatch, capsys):
    monkeypatch.setattr(binaries, "_machine_folders", list)
    assert run(empty, "owner", "SHOW server_version").startswith("17.")
    cluster.stop(empty)
    assert run(empty, "owner", "SELECT 1") == 1
    assert capsys.readouterr().err.count("Installing") == 1


@pytest.mark.sweep
def test_a_version_that_cannot_be_installed_names_the_ways_out(tmp_path):
    with pytest.raises(TransientError, match="install PostgreSQL 99 yourself, or set HIPPO_DATABASE_URL"):
        binaries.find_or_install(tmp_path, 99, {})
    assert not any(tmp_path.iterdir())
