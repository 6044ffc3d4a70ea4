"""Wherever Hippo runs, two deliveries and a decision give the same bytes."""

import os
import shutil
import socket
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4

import psycopg
import pytest
from psycopg import pq
from psycopg.conninfo import conninfo_to_dict, make_conninfo

from hippo.db import binaries, cluster
from hippo.settings import Settings
from tests.support.command import HIPPO, environment_of, run_here
from tests.support.faults import private_home
from tests.support.ledger import uuid
from tests.support.postgres_programs import programs_of
from tests.support.scenarios import first_delivery, outcome, second_delivery

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("environments")]
NEWEST_MAJOR = 18
ODD_DEFAULTS = {
    "TimeZone": "Pacific/Kiritimati",
    "DateStyle": "SQL, DMY",
    "IntervalStyle": "sql_standard",
    "search_path": "nowhere",
    "default_transaction_isolation": "serializable",
    "client_encoding": "LATIN1",
    "standard_conforming_strings": "off",
    "extra_float_digits": "-15",
    "bytea_output": "escape",
    "array_nulls": "off",
    "transform_null_equals": "on",
    "check_function_bodies": "off",
}


def history(settings, folder, run=run_here):
    def succeed(*arguments):
        result = run(arguments, environment_of(settings))
        assert result[0] == 0, result

    succeed(*first_delivery(folder))
    succeed(*first_delivery(folder), *second_delivery(folder))
    succeed("resolve", uuid(5), "--keep=2", "--reason=O'Neil's \\ choice")
    succeed("metrics")
    return outcome(settings)


def as_admin(server, *statements, database="postgres"):
    with psycopg.connect(server.url("admin", database), autocommit=True) as admin:
        for statement in statements:
            admin.execute(statement)


def external_database(server, home, options=""):
    """What an administrator hands out: a database, and one ordinary role that owns it."""
    name = f"team_{uuid4().hex}"
    as_admin(server, f"CREATE ROLE {name} LOGIN PASSWORD 'secret'", f"CREATE DATABASE {name} OWNER {name} {options}")
    return name, Settings(
        home=home, database_url=make_conninfo(server.url("admin", name), user=name, password="secret")
    )


@pytest.fixture(scope="module")
def usual(test_cluster, tmp_path_factory):
    """The outcome for one role without privileges, on an external database."""
    folder = tmp_path_factory.mktemp("usual")
    return history(external_database(test_cluster, folder / "home")[1], folder)


def test_the_usual_outcome_is_right(usual):
    revisions, exports, _, _ = usual
    assert [(cause, claims, str(value)) for _, cause, claims, value, *_ in revisions] == [
        ("run", 8, "50.250000"),
        ("run", 8, "57.750000"),
        ("resolve", 9, "68.750000"),
    ]
    assert "2024-01-02,2000000002,Émile,1,0,1,3.000000,".encode() in exports["1/pharmacy_daily.csv"]
    assert b"2024-03-31,0123456789,saint,1,0,1,10.000000," in exports["1/pharmacy_daily.csv"]


def test_under_odd_defaults_of_the_role_and_a_collation_other_than_c(test_cluster, tmp_path, usual):
    options = "TEMPLATE template0 LOCALE_PROVIDER icu ICU_LOCALE 'tr-TR-u-kn'"
    role, settings = external_database(test_cluster, tmp_path / "home", options)
    as_admin(test_cluster, *(f"ALTER ROLE {role} SET {name} = '{value}'" for name, value in ODD_DEFAULTS.items()))
    assert history(settings, tmp_path) == usual


def test_under_an_ascii_locale_and_a_far_time_zone(settings, tmp_path, usual):
    odd = {"LC_ALL": "POSIX", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0", "TZ": "America/St_Johns"}
    odd |= {"PGTZ": "Asia/Kathmandu", "PGDATESTYLE": "German", "PGCLIENTENCODING": "SQL_ASCII"}

    def run(arguments, environment):
        result = subprocess.run([*HIPPO, *arguments], env=os.environ | environment | odd, capture_output=True)
        return result.returncode, result.stderr

    assert history(settings, tmp_path, run) == usual
    code, stderr = run(["run", "--direct", "--claim-dir=entrée"], environment_of(settings))
    assert (code, b"use a UTF-8 locale" in stderr) == (2, True)


def use_major_version(major, home):
    (home / "postgres").mkdir(parents=True)
    if programs := programs_of(major):
        (home / "postgres" / f"programs-{major}").symlink_to(programs.parent)
    else:
        binaries.find_or_install(home / "postgres", major, {})


def test_postgresql_13_is_refused_by_its_version_and_not_by_a_setting_that_it_lacks(tmp_path, monkeypatch):
    # For the private server, which stands in for a team's. Its usual settings are too new as well.
    monkeypatch.setattr(binaries, "OLDEST_MAJOR", 13)
    configuration = "listen_addresses = ''\nunix_socket_directories = '.'\npassword_encryption = scram-sha-256\n"
    monkeypatch.setattr("hippo.db.server.packaged", lambda name: configuration)
    with private_home() as own:
        use_major_version(13, own.home)
        _, settings = external_database(cluster.ensure_running(own), tmp_path / "home")
        assert (own.home / "postgres/data/PG_VERSION").read_text().strip() == "13"

        results = [run_here(it, environment_of(settings)) for it in (first_delivery(tmp_path), ["db", "migrate"])]

    refusal = "Error: Hippo needs PostgreSQL 15 or later. Point HIPPO_DATABASE_URL at one.\n"
    assert [(result.code, result.stderr) for result in results] == [(2, refusal)] * 2


@pytest.mark.parametrize("major", [binaries.OLDEST_MAJOR, NEWEST_MAJOR])
def test_with_the_three_roles_of_db_grants_on_the_oldest_and_newest_postgresql(major, tmp_path, usual):
    with private_home() as own:
        use_major_version(major, own.home)
        server = cluster.ensure_running(own)
        assert (own.home / "postgres/data/PG_VERSION").read_text().strip() == str(major)
        roles = {"migration_url": "hippo_owner", "database_url": "hippo_writer", "reader_url": "hippo_reader"}
        as_admin(
            server, "DROP DATABASE hippo", "DROP ROLE hippo_analyst", *(f"DROP ROLE {role}" for role in roles.values())
        )

        roles_part, rights_part = run_here(["db", "grants", "--database=claims"], {}).stdout.split("-- Part 2")
        passwords = (f"ALTER ROLE {role} PASSWORD 'secret'" for role in roles.values())
        as_admin(server, "CREATE DATABASE claims", roles_part, *passwords)
        url = server.url("admin", "claims")
        urls = {name: make_conninfo(url, user=role, password="secret") for name, role in roles.items()}
        settings = Settings(home=tmp_path / "home", **urls)
        assert history(settings, tmp_path) == usual

        as_admin(server, f"--{rights_part}", database="claims")
        with psycopg.connect(urls["reader_url"]) as reader:
            assert reader.execute("SELECT count(*) FROM analytics.claims").fetchone() == (9,)


@contextmanager
def pgbouncer(url):
    """In transaction mode, handing out its two sessions in turn. Yields the URL through it."""
    if not (program := shutil.which("pgbouncer", path=f"{os.environ['PATH']}:/usr/sbin")):
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("pgbouncer is not installed")
    target = conninfo_to_dict(url)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with private_home() as own:
        own.home.mkdir(mode=0o755)
        (own.home / "users").write_text('"{user}" "{password}"\n'.format(**target))
        (own.home / "ini").write_text(
            "[databases]\n* = host={host} port={port}\n".format(**target)
            + f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n"
            + f"auth_type = scram-sha-256\nauth_file = {own.home}/users\n"
            + "pool_mode = transaction\ndefault_pool_size = 2\nserver_round_robin = 1\n"
        )
        # Only the server's own account may use its socket.
        account = {"user": Path(target["host"]).stat().st_uid} if os.geteuid() == 0 else {}
        with subprocess.Popen([program, "--quiet", own.home / "ini"], cwd="/", **account) as process:
            try:
                pooled = make_conninfo(url, host="127.0.0.1", port=port)
                while pq.PGconn.ping(pooled.encode()) != pq.Ping.OK:
                    assert process.poll() is None
                    time.sleep(0.02)
                yield pooled
            finally:
                process.kill()


def test_behind_pgbouncer_which_gets_its_sessions_back_as_they_were(test_cluster, tmp_path, usual):
    _, direct = external_database(test_cluster, tmp_path / "home")
    with pgbouncer(direct.database_url.get_secret_value()) as url:
        assert history(Settings(home=direct.home, database_url=url), tmp_path) == usual
        with psycopg.connect(url, autocommit=True) as db:
            left = """
                SELECT name FROM pg_settings WHERE source = 'session' AND name <> 'application_name'
                UNION ALL SELECT name FROM pg_prepared_statements
                UNION ALL SELECT locktype FROM pg_locks JOIN pg_database ON oid = database
                    WHERE locktype = 'advisory' AND datname = current_database()
                UNION ALL SELECT relname FROM pg_class WHERE relpersistence = 't'
            """
            assert [db.execute(left).fetchall() for _ in range(2)] == [[], []]
