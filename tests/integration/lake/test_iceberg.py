"""The lake as Iceberg tables, in pyiceberg's SQL catalog on PostgreSQL."""

import os
import signal
import subprocess
import sys
from decimal import Decimal

import pyarrow.compute as pc
import pytest
from psycopg.conninfo import conninfo_to_dict
from pyiceberg import catalog as catalogs
from pyiceberg.catalog.sql import SqlCatalog
from pyiceberg.utils.config import Config

from hippo import audit
from hippo.errors import ConfigError, TransientError
from hippo.lake.files import TABLES
from tests.support import trino_server
from tests.support.command import environment_of
from tests.support.lake import month_files
from tests.support.ledger import NDC, NPI, OTHER_NPI, PHARMACIES, Ledger, claim, revert, uuid
from tests.support.nadac import price_list, rate
from tests.support.proxies import postgres_proxy
from tests.support.qa_fixtures import TRINO

QUARTER = [claim(1, timestamp="2024-01-15"), claim(2, timestamp="2024-02-15", npi=OTHER_NPI), claim(3, price=10.000001)]
VALUES = {"transactions": "price", "pharmacy_daily": "non_reversed_value", "ndc_pricing": "total_price"}
# Kills the command at its n-th step. There is one before and one after each move of files, and each Iceberg commit.
KILLED = """
import itertools, os, signal, sys
from pyiceberg.catalog.sql import SqlCatalog
from hippo.storage.folder import FolderStore
from hippo.storage.s3 import S3Store
from hippo_cli.main import main
steps, last = itertools.count(1), int(sys.argv.pop(1))
def step():
    if next(steps) == last:
        os.kill(os.getpid(), signal.SIGKILL)
def around(function):
    return lambda *arguments: (step(), function(*arguments), step())[1]
SqlCatalog.commit_table = around(SqlCatalog.commit_table)
FolderStore.move_in, S3Store.move_in = around(FolderStore.move_in), around(S3Store.move_in)
main()
"""


@pytest.fixture(scope="module")
def catalog_login(databases):
    """A database for the catalog, at a TCP port, since Trino knows no sockets."""
    name = databases.empty()
    with postgres_proxy({"url": databases.urls(name)["migration_url"]}, lambda _: None) as urls:
        yield conninfo_to_dict(urls["url"])
    databases.drop(name)


@pytest.fixture(params=["folder", "s3"])
def ledger(request, new_settings, tmp_path, catalog_login, s3_endpoint, monkeypatch):
    properties = {
        "TYPE": "sql",
        "URI": "postgresql+psycopg2://{user}:{password}@{host}:{port}/{dbname}?sslmode=disable",
    }
    properties |= {"S3__ENDPOINT": s3_endpoint, "S3__REGION": "us-east-1"}
    for name, value in properties.items():
        monkeypatch.setenv(f"PYICEBERG_CATALOG__LAKE__{name}", value.format(**catalog_login))
    monkeypatch.setattr(catalogs, "_ENV_CONFIG", Config())  # it reads the environment once
    lake_url = request.getfixturevalue("s3_url") if request.param == "s3" else None
    settings = new_settings(lake_url=lake_url, iceberg_catalog="lake", iceberg_namespace=f"n{os.urandom(4).hex()}")
    return Ledger(settings, tmp_path / "input")


def table(ledger, name):
    with catalogs.load_catalog("lake") as catalog:
        return catalog.load_table((ledger.settings.iceberg_namespace, name))


def values(ledger, tag="main"):
    """The net value, by each table that has it."""
    tables = {column: table(ledger, name) for name, column in VALUES.items()}
    return {
        pc.sum(it.scan(snapshot_id=it.refs()[tag].snapshot_id).to_arrow()[column], min_count=0).as_py()
        for column, it in tables.items()
    }


def tags(ledger):
    (found,) = {frozenset(table(ledger, name).refs()) for name in TABLES}
    return found - {"main"}


def live(ledger):
    """Revision 2 closes March, and has no export of its own. Returns the net values of revisions 1 to 4."""
    ledger.deliver(PHARMACIES, QUARTER, nadac=price_list(rate("2024-01-01", "2024-03-20", 1)), export=True)
    audit.close(ledger.settings, "2024-03", "signed off")
    ledger.deliver(claims=[claim(4, price=5)], reverts=[revert(100, 1)], export=True, lake_only=True)
    ledger.deliver(claims=[claim(2, price=11)], export=True)  # a conflict leaves February empty
    return [Decimal(value) + Decimal("0.000001") for value in (30, 30, 25, 15)]


@pytest.mark.slow
def test_each_export_and_close_has_its_tag_and_prune_breaks_none_that_remains(ledger):
    settings, (first, closed, third, latest) = ledger.settings, live(ledger)
    assert tags(ledger) == {"r1", "r2", "r3", "r4", "close_2024_03"}
    assert [values(ledger, tag) for tag in ("r1", "close_2024_03", "r3", "main")] == [
        {first},
        {closed},
        {third},
        {latest},
    ]
    data_files = {task.file.file_path for name in TABLES for task in table(ledger, name).scan().plan_files()}
    assert {"/".join(path.split("/")[-3:]) for path in data_files} < month_files(settings)

    with pytest.raises(ConfigError, match="No file of the lake was deleted"):
        audit.prune(settings.model_copy(update={"iceberg_catalog": None}), keep=1)
    for name in VALUES:
        (own := table(ledger, name)).manage_snapshots().create_tag(own.refs()["r3"].snapshot_id, "audit").commit()
    before = month_files(settings)
    audit.prune(settings, keep=1)
    assert {key.split("/")[2].split("-")[0] for key in before - month_files(settings)} <= {"claims", "nadac_margins"}
    assert set(table(ledger, "claims").refs()) == {"main", "r2", "r4", "close_2024_03"}
    assert len(table(ledger, "claims").snapshots()) == 2
    assert [values(ledger, tag) for tag in ("close_2024_03", "audit", "main")] == [{closed}, {third}, {latest}]

    audit.metrics(settings, 3)
    assert (values(ledger, "r3"), values(ledger)) == ({third}, {latest})
    assert len(table(ledger, "claims").scan().to_arrow()) == 3
    audit.close(settings, "2024-03", "too early", undo=True)
    audit.metrics(settings)
    assert "close_2024_03" not in table(ledger, "claims").refs()
    assert audit.verify(settings)["ok"]


@pytest.mark.slow
@pytest.mark.parametrize("ledger", ["folder"], indirect=True)
def test_a_failed_commit_leaves_the_revision_and_the_next_export_catches_up(
    ledger, monkeypatch, new_settings, tmp_path
):
    def fail(*_):
        raise RuntimeError("password=secret")

    ledger.deliver(PHARMACIES, [claim(1)], export=True)
    with monkeypatch.context() as patch, pytest.raises(TransientError, match="Revision 2 is published") as raised:
        patch.setattr(SqlCatalog, "commit_table", fail)
        ledger.deliver(claims=[claim(2, timestamp="2024-04-01")], export=True)
    assert "secret" not in str(raised.value)
    assert (values(ledger), len(ledger.exported(2))) == ({10}, 4)

    ledger.settings.lake_store().write(
        min(key for key in month_files(ledger.settings) if "/transactions" in key), b"edited"
    )
    ledger.deliver(claims=[claim(3, timestamp="2024-05-01")], export=True)
    assert values(ledger) == {30}

    with pytest.raises(ConfigError, match="use this lake"):
        audit.metrics(ledger.settings.model_copy(update={"iceberg_namespace": "second"}))
    with catalogs.load_catalog("lake") as catalog:
        catalog.drop_table((ledger.settings.iceberg_namespace, "claims"))
    with pytest.raises(ConfigError, match="claims is missing"):
        audit.prune(ledger.settings, keep=1)

    other = new_settings(iceberg_catalog="lake", iceberg_namespace=ledger.settings.iceberg_namespace)
    with pytest.raises(ConfigError, match="isn't this ledger's"):
        Ledger(other, tmp_path / "other").deliver(PHARMACIES, [claim(9)], export=True)
    with pytest.raises(ConfigError, match=r"\.pyiceberg\.yaml"):
        audit.metrics(other.model_copy(update={"iceberg_catalog": "unknown"}))


@pytest.mark.slow
@pytest.mark.parametrize("steps", [(2, 9), pytest.param(range(1, 15), marks=pytest.mark.sweep)])
def test_a_kill_during_the_export_or_the_commit_loses_and_doubles_nothing(ledger, steps):
    settings = ledger.settings
    ledger.deliver(PHARMACIES, [claim(1), claim(2, timestamp="2024-04-01")], export=True)
    environment = os.environ | environment_of(settings) | {"HIPPO_ICEBERG_CATALOG": "lake"}
    environment |= {"HIPPO_ICEBERG_NAMESPACE": settings.iceberg_namespace, "HIPPO_LAKE_URL": settings.lake_url or ""}
    for number, step in enumerate(steps, 1):
        ledger.deliver(claims=[claim(10 + number), claim(100 + number, timestamp="2024-04-01")])
        killed = subprocess.run(
            [sys.executable, "-c", KILLED, str(step), "metrics"], env=environment, capture_output=True
        )
        assert killed.returncode == -signal.SIGKILL, killed.stderr
        assert values(ledger) <= {20 * number, 20 * number + 20}

        audit.metrics(settings)
        audit.prune(settings, keep=1)
        assert values(ledger) == values(ledger, f"r{number + 1}") == {20 * number + 20}
        assert len(month_files(settings)) == 8
    assert audit.verify(settings)["ok"]


class TestTrino:
    pytestmark = TRINO

    @pytest.fixture(scope="class")
    def trino(self, tmp_path_factory, catalog_login, s3_endpoint):
        trino_server.require_installed()
        properties = {
            "iceberg.catalog.type": "jdbc",
            "iceberg.jdbc-catalog.catalog-name": "lake",
            "iceberg.jdbc-catalog.driver-class": "org.postgresql.Driver",
            "iceberg.jdbc-catalog.connection-url": "jdbc:postgresql://{host}:{port}/{dbname}?sslmode=disable".format(
                **catalog_login
            ),
            "iceberg.jdbc-catalog.connection-user": catalog_login["user"],
            "iceberg.jdbc-catalog.connection-password": catalog_login["password"],
            "iceberg.jdbc-catalog.default-warehouse-dir": "file:///unused",
            "hive.s3.endpoint": s3_endpoint,
            "hive.s3.path-style-access": "true",
            "hive.s3.aws-access-key": "testing",
            "hive.s3.aws-secret-key": "testing",
        }
        with trino_server.running_trino(tmp_path_factory.mktemp("trino"), iceberg=properties) as server:
            yield server

    def test_reads_the_latest_and_by_tag_with_the_ledgers_sums(self, ledger, trino):
        live(ledger)
        audit.prune(ledger.settings, keep=2)
        audit.metrics(ledger.settings, 1)
        schema = f"iceberg.{ledger.settings.iceberg_namespace}"
        sums = {"claims": "unit_price", "nadac_margins": "margin", **VALUES}

        for revision, tag in ((4, ""), (3, "r3"), (2, "close_2024_03"), (1, "r1")):
            for name, column in sums.items():
                query = f"SELECT count(*), sum({column}) FROM"
                as_of = tag and f"FOR VERSION AS OF '{tag}'"
                found = trino.query(f"{query} {schema}.{name} {as_of}")
                assert [tuple(row) for row in found] == ledger.rows(f"{query} analytics.{name}", revision), (name, tag)
        query = f"SELECT CAST(id AS varchar), npi, ndc, price FROM {schema}.claims"
        assert trino.query(f"{query} WHERE claim_date >= DATE '2024-03-01' AND id = UUID '{uuid(3)}'") == [
            [uuid(3), NPI, NDC, Decimal("10.000001")]
        ]
