"""A real one-node Trino server on loopback, for tests and benchmarks. Run this module to install it."""

import asyncio
import os
import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import duckdb
import trino

PREFIX = Path(__file__).parents[2] / ".tools" / "trino"
_SERVER = PREFIX / "opt" / "trino-server"
_INSTALLED = PREFIX / ".installed"
_START_SECONDS = 240


def is_installed() -> bool:
    return _INSTALLED.exists()


def require_installed() -> None:
    import pytest

    if not is_installed():
        (pytest.fail if os.environ.get("REQUIRE_TRINO") else pytest.skip)("Trino isn't installed: run `make trino`.")


async def install() -> None:
    import rattler

    packages = await rattler.solve(
        ["conda-forge"], ["trino-server 434.*"], virtual_packages=rattler.VirtualPackage.detect()
    )
    await rattler.install(packages, PREFIX, show_progress=False)
    _INSTALLED.touch()


@dataclass
class Trino:
    port: int

    @property
    def url(self) -> str:
        return f"trino://hippo@127.0.0.1:{self.port}"

    def query(self, sql: str) -> list[Any]:
        with trino.dbapi.connect("127.0.0.1", self.port, user="hippo", max_attempts=1) as connection:
            return connection.cursor().execute(sql).fetchall()

    def attach(self, schema: str, table: str, folder: Path) -> None:
        """Make a folder of Parquet files a table of the catalog `tq_dev`."""
        described = duckdb.execute("DESCRIBE FROM read_parquet(?)", [f"{folder}/*.parquet"]).fetchall()
        columns = ", ".join(f'"{name}" {"REAL" if kind == "FLOAT" else kind}' for name, kind, *_ in described)
        self.query(f"CREATE SCHEMA IF NOT EXISTS tq_dev.{schema}")
        self.query(
            f"CREATE TABLE tq_dev.{schema}.{table} ({columns})"
            f" WITH (format = 'PARQUET', external_location = '{folder.as_uri()}')"
        )


@contextmanager
def running_trino(folder: Path, iceberg: dict[str, str] | None = None) -> Iterator[Trino]:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        server = Trino(probe.getsockname()[1])
    _configure(folder, server.port)
    if iceberg:
        (folder / "plugin" / "iceberg").symlink_to(_SERVER / "plugin" / "iceberg")
        lines = (f"{name}={value}\n" for name, value in ({"connector.name": "iceberg"} | iceberg).items())
        (folder / "etc" / "catalog" / "iceberg.properties").write_text("".join(lines))
    command = [
        str(PREFIX / "bin" / "java"),
        *("-Xmx2G", "-Djdk.attach.allowAttachSelf=true", "-Dconfig=etc/config.properties"),
        *("-cp", f"{_SERVER}/lib/*", "io.trino.server.TrinoServer"),
    ]
    # The Hive connector loads an AWS SDK, which must not go looking for credentials.
    no_aws = {"AWS_ACCESS_KEY_ID": "test", "AWS_SECRET_ACCESS_KEY": "test", "AWS_EC2_METADATA_DISABLED": "true"}
    log = folder / "server.log"
    with (
        log.open("wb") as output,
        subprocess.Popen(command, cwd=folder, env=os.environ | no_aws, stdout=output, stderr=output) as process,
    ):
        try:
            deadline = time.monotonic() + _START_SECONDS
            while not _answers(server):
                if process.poll() is not None or time.monotonic() > deadline:
                    raise RuntimeError(f"Trino didn't start:\n{log.read_text()[-3000:]}")
                time.sleep(0.5)
            yield server
        finally:
            process.kill()


def _configure(folder: Path, port: int) -> None:
    (folder / "etc" / "catalog").mkdir(parents=True)
    (folder / "plugin").mkdir()
    (folder / "plugin" / "hive").symlink_to(_SERVER / "plugin" / "hive")
    (folder / "etc" / "config.properties").write_text(
        "node.environment=test\nnode.bind-ip=127.0.0.1\nnode.internal-address=127.0.0.1\n"
        f"http-server.http.port={port}\ndiscovery.uri=http://127.0.0.1:{port}\nplugin.dir={folder}/plugin\n"
    )
    (folder / "etc" / "catalog" / "tq_dev.properties").write_text(
        "connector.name=hive\nhive.metastore=file\nhive.security=allow-all\n"
        f"hive.metastore.catalog.dir={folder.as_uri()}/meta\n"
    )


def _answers(server: Trino) -> bool:
    """`SELECT 1` succeeds before the node can read a table."""
    try:
        server.query("CREATE SCHEMA IF NOT EXISTS tq_dev.ready")
        server.query("CREATE TABLE IF NOT EXISTS tq_dev.ready.probe AS SELECT 1 AS one")
        return bool(server.query("SELECT one FROM tq_dev.ready.probe"))
    except (trino.exceptions.Error, trino.exceptions.HttpError):
        return False


if __name__ == "__main__" and not is_installed():
    asyncio.run(install())
