"""The workbench of the claims benchmark: one private PostgreSQL, and whole processes timed against it."""

import json
import os
import shutil
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import Any

import psycopg
from psycopg import sql
from psycopg.conninfo import conninfo_to_dict

from benchmarks.claims_data import Expected
from benchmarks.measure import Timing, timed
from hippo.db import cluster
from hippo.settings import Settings

HIPPO = str(Path(sys.executable).with_name("hippo"))


def isolated(command: list[Any], environment: dict[str, str]) -> Timing:
    """Time a command that knows nothing of the caller's own ledger or Prefect."""
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(("HIPPO_", "PREFECT_"))}
    return timed(command, inherited | environment)


class Database:
    """An empty database, with a home of its own."""

    def __init__(self, server: cluster.Cluster, name: str, home: Path) -> None:
        self.server, self.name, self.home = server, name, home

    def url(self, role: cluster.Role) -> str:
        return self.server.url(role, self.name)

    def hippo(self, *arguments: Any) -> Timing:
        urls = {"DATABASE": self.url("writer"), "MIGRATION": self.url("owner"), "READER": self.url("reader")}
        self._checkpoint()
        return isolated(
            [HIPPO, *arguments], {"HIPPO_HOME": str(self.home)} | {f"HIPPO_{k}_URL": v for k, v in urls.items()}
        )

    def load(self, folder: Path, expected: Expected, *options: str) -> Timing:
        kinds = {"--pharmacy-dir": "pharmacies", "--claim-dir": "claims", "--revert-dir": "reverts"}
        folders = [part for option, kind in kinds.items() for part in (option, folder / kind)]
        timing = self.hippo("run", "--json", *folders, *options)
        if not expected.figures().items() <= timing.result.items():
            raise SystemExit(f"Wrong figures: expected {expected.figures()}, got {timing.result}")
        return timing

    def peer(self, folder: Path, claims: int, **tuning: str) -> Timing:
        login = conninfo_to_dict(self.url("owner"))
        credentials = {"HOST": "localhost", "DATABASE": self.name, "USERNAME": login["user"]}
        credentials |= {"PASSWORD": login["password"], "QUERY": json.dumps({"host": login["host"]})}
        environment = {f"DESTINATION__POSTGRES__CREDENTIALS__{name}": str(value) for name, value in credentials.items()}
        self._checkpoint()
        command = [sys.executable, "-m", "benchmarks.claims_peer", folder, self.home]
        timing = isolated(command, environment | tuning | {"DLT_DATA_DIR": str(self.home)})
        if self._scalar("SELECT count(*) FROM peer.claims") != claims:
            raise SystemExit("dlt didn't load every claim.")
        return timing

    def floor(self, folder: Path) -> float:
        """Seconds for a bare COPY of the claims, already parsed, into a table with a UUID key."""
        files = (json.loads(path.read_text(), parse_float=str) for path in (folder / "claims").iterdir())
        pieces = ["".join("\t".join(map(str, claim.values())) + "\n" for claim in file).encode() for file in files]
        self._checkpoint()
        with psycopg.connect(self.url("owner")) as db:
            db.execute(
                "CREATE TABLE claims (id uuid PRIMARY KEY, ndc text, npi text, "
                "quantity numeric(20, 6), price numeric(20, 6), timestamp timestamptz)"
            )
            db.commit()
            start = time.perf_counter()
            with db.cursor().copy("COPY claims FROM STDIN") as copy:
                for piece in pieces:
                    copy.write(piece)
            db.commit()
            return time.perf_counter() - start

    def stored_megabytes(self) -> tuple[float, float]:
        """In the database, and retained."""
        retained = sum(path.stat().st_size for path in (self.home / "retained").rglob("*") if path.is_file())
        return self._scalar("SELECT pg_database_size(current_database())") / 10**6, retained / 10**6

    def _scalar(self, query: str) -> Any:
        with psycopg.connect(self.url("admin")) as db:
            return next(db.execute(query))[0]

    def _checkpoint(self) -> None:
        """So that no measurement pays for the writes of the one before."""
        with psycopg.connect(self.url("admin")) as db:
            db.execute("CHECKPOINT")


class Bench:
    def __init__(self, folder: Path, server: cluster.Cluster) -> None:
        self.folder, self.server, self._numbers = folder, server, count()

    @contextmanager
    def database(self) -> Iterator[Database]:
        name = f"benchmark_{next(self._numbers)}"
        self.server.ensure_database(name)
        try:
            yield Database(self.server, name, self.folder / name)
        finally:
            with psycopg.connect(self.server.url("admin", "postgres"), autocommit=True) as db:
                db.execute(sql.SQL("DROP DATABASE {} WITH (FORCE)").format(sql.Identifier(name)))
            shutil.rmtree(self.folder / name, ignore_errors=True)


@contextmanager
def workbench() -> Iterator[Bench]:
    with tempfile.TemporaryDirectory(prefix="hippo-benchmark-") as name:
        folder = Path(name)
        folder.chmod(0o711)  # root's server runs as another user
        settings = Settings(home=folder / "server")
        try:
            yield Bench(folder, cluster.ensure_running(settings))
        finally:
            cluster.stop(settings)
