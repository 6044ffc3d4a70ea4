import socket

import psycopg
import pytest
from psycopg.conninfo import conninfo_to_dict, make_conninfo

from hippo.db import cluster
from hippo.db.migrate import ready_url
from hippo.errors import ConfigError
from tests.support.faults import private_home
from tests.support.ledger import PHARMACIES, Ledger, claim
from tests.support.stack import free_port

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("analysts")]


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    with private_home() as settings:
        Ledger(settings, tmp_path_factory.mktemp("input")).deliver(PHARMACIES, [claim(1)])
        yield settings


def run(url, statement):
    with psycopg.connect(url, autocommit=True) as db:
        cursor = db.execute(statement)
        return cursor.fetchall() if cursor.description else None


def test_a_running_cluster_of_an_earlier_release_gains_the_analyst(home):
    admin = cluster.ensure_running(home).url("admin")
    run(admin, "DROP OWNED BY hippo_analyst CASCADE; DROP ROLE hippo_analyst")
    (home.home / "postgres" / "ready").write_text("")

    analyst = ready_url(home, "analyst")

    run(analyst, "CREATE TEMP TABLE new AS SELECT npi FROM analytics.claims; CREATE TABLE models.npis AS TABLE new")
    assert run(analyst, "SELECT count(*) FROM models.npis") == [(1,)]


@pytest.mark.parametrize(
    "statement",
    [
        "SELECT * FROM ledger.revisions",
        "SELECT * FROM evidence.files",
        "SELECT * FROM quality.conflicts",
        "CREATE TABLE analytics.mine ()",
        "CREATE SCHEMA mine",
        "SELECT pg_advisory_lock(1)",
    ],
)
def test_the_analyst_may_do_no_more(home, statement):
    with pytest.raises(psycopg.errors.InsufficientPrivilege):
        run(ready_url(home, "analyst"), statement)


def test_the_port_is_off_until_set_and_admits_no_writer(home, capsys):
    server, port = cluster.ensure_running(home), free_port()
    writer = server.url("writer")
    assert run(writer, "SHOW listen_addresses") == [("",)]

    cluster.set_tcp_port(home, port)
    cluster.stop(home)

    for role in ("reader", "analyst"):
        assert conninfo_to_dict(url := ready_url(home, role))["port"] == str(port)
        assert run(url, "SELECT host(inet_server_addr()), count(*) FROM analytics.claims") == [("127.0.0.1", 1)]
    assert run(writer, "SHOW listen_addresses") == [("127.0.0.1",)]
    for role in ("writer", "owner", "admin"):
        with pytest.raises(psycopg.OperationalError, match=r"no pg_hba\.conf entry"):
            run(make_conninfo(server.url(role), host="127.0.0.1", port=port), "SELECT 1")

    cluster.stop(home)
    with socket.create_server(("127.0.0.1", port)):
        assert run(ready_url(home, "reader"), "SHOW listen_addresses") == [("",)]
        assert f"Port {port} is taken" in capsys.readouterr().err
        with pytest.raises(ConfigError, match="is taken"):
            cluster.set_tcp_port(home, port)

    cluster.set_tcp_port(home, port)
    cluster.set_tcp_port(home, None)
    assert run(writer, "SHOW listen_addresses") == [("",)]
