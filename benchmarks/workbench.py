"""Ledgers and peers to measure: each a database and a home of its own, driven through whole processes."""

import hashlib
import json
import os
import shutil
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import Any

import psycopg
from psycopg.conninfo import conninfo_to_dict

from benchmarks.data import Delivery, Expected, cached
from benchmarks.measure import Failed, Timing, timed
from benchmarks.server import Server
from hippo.db.cluster import Role

LOAD_ONLY = ("--direct", "--no-export")
_NOT_INHERITED = ("HIPPO_", "PREFECT_", "PYTHONDONTWRITEBYTECODE")  # an installed package has its bytecode
_DBT = Path(__file__).parents[1] / ".tools" / "dbt" / "bin" / "dbt"  # `make benchmark` installs it
SCRATCH = "scratch"  # starts the name of each database and home that the next run removes


@dataclass(eq=False)
class Bench:
    server: Server
    folder: Path
    hippo: Path
    baseline: Path | None
    claims: int  # the usual size; a large ledger has ten times as many
    rounds: int
    _numbers: Iterator[int] = field(default_factory=count)

    def files(self, delivery: Delivery) -> tuple[Path, Expected]:
        return cached(delivery, self.folder / "data")

    def new_ledger(self, executable: Path | None = None) -> "Ledger":
        return Ledger(self, f"{SCRATCH}_{next(self._numbers)}", executable or self.hippo)

    @contextmanager
    def ledger(self, executable: Path | None = None) -> Iterator["Ledger"]:
        ledger = self.new_ledger(executable)
        try:
            yield ledger
        finally:
            ledger.remove()

    def remove_scratch(self) -> None:
        for home in self.folder.glob(f"homes/{SCRATCH}_*"):
            Ledger(self, home.name, self.hippo).remove()


class Ledger:
    def __init__(self, bench: Bench, name: str, executable: Path) -> None:
        self.bench, self.name, self.executable = bench, name, executable
        self.home = bench.folder / "homes" / name
        self.home.mkdir(parents=True, exist_ok=True)
        self.environment: dict[str, str] = {}
        bench.server.cluster.ensure_database(name)

    def remove(self) -> None:
        self.bench.server.drop(self.name)
        shutil.rmtree(self.home, ignore_errors=True)

    def hippo(self, *arguments: object, **limits: Any) -> Timing:
        roles: dict[str, Role] = {"DATABASE": "writer", "MIGRATION": "owner", "READER": "reader"}
        urls = {f"HIPPO_{name}_URL": self._url(role) for name, role in roles.items()}
        return self._timed([self.executable, *arguments], urls | {"HIPPO_HOME": str(self.home)}, **limits)

    def load(self, delivery: Delivery, *options: str) -> Timing:
        """Run the delivery with all those before it, as a folder that keeps its old files would, and check it."""
        history = [delivery]
        while earlier := history[0].follows:
            history.insert(0, earlier)
        folders, added = zip(*map(self.bench.files, history), strict=True)
        sources = {"--claim-dir": "claims", "--revert-dir": "reverts", "--feed": "feed.yaml"}
        paths = [(option, folder / name) for folder in folders for option, name in sources.items()]
        named = [part for pair in paths if pair[1].exists() for part in pair]
        timing = self.hippo("run", "--json", "--pharmacy-dir", folders[0] / "pharmacies", *named, *options)
        expected = sum(added, Expected()).figures() | {"invalid_records": 0, "conflicted_ids": 0}
        if (figures := {name: timing.result[name] for name in expected}) != expected:
            raise Failed(f"Wrong figures: expected {expected}, got {figures}")
        return timing

    def query(self, text: str) -> Timing:
        """As the reader, on an open connection, with the rows as output."""

        def measure() -> Timing:
            with psycopg.connect(self._url("reader"), options="-c statement_timeout=0") as db:
                start = time.perf_counter()
                rows = db.execute(text).fetchall()
                return Timing(time.perf_counter() - start, 0, 0, json.dumps(rows, default=str))

        return self.bench.server.observe(measure)

    def query_as_csv(self, text: str, path: Path) -> Timing:
        """As the reader, on an open connection."""

        def measure() -> Timing:
            with psycopg.connect(self._url("reader"), options="-c statement_timeout=0") as db, path.open("wb") as file:
                start = time.perf_counter()
                with db.cursor().copy(f"COPY ({text}) TO STDOUT (FORMAT csv, HEADER)".encode()) as copy:
                    file.writelines(copy)
                return Timing(time.perf_counter() - start, 0, 0, "")

        return self.bench.server.observe(measure)

    def dlt(self, delivery: Delivery, path: str) -> Timing:
        return self._peer(delivery, "dlt_load", path)

    def dlt_with_dbt(self, delivery: Delivery) -> Timing:
        (output := self.home / "output" / "1").mkdir(parents=True)
        return self._peer(delivery, "dlt_with_dbt", output, _DBT)

    def _peer(self, delivery: Delivery, module: str, *arguments: object) -> Timing:
        login = conninfo_to_dict(self._url("owner"))
        credentials = {"HOST": "localhost", "DATABASE": self.name, "USERNAME": login["user"]}
        credentials |= {"PASSWORD": login["password"], "QUERY": json.dumps({"host": login["host"]})}
        environment = {f"DESTINATION__POSTGRES__CREDENTIALS__{name}": str(value) for name, value in credentials.items()}
        environment |= {f"PG{name.upper()}": str(login[name]) for name in ("host", "user", "password")}
        environment |= {"PGDATABASE": self.name, "DLT_DATA_DIR": str(self.home)}
        folder, expected = self.bench.files(delivery)
        timing = self._timed(
            [sys.executable, "-m", f"benchmarks.peers.{module}", folder, self.home, *arguments], environment
        )
        counts = self.as_admin("SELECT count(*), (SELECT count(*) FROM peer.reverts) FROM peer.claims")
        if counts != [(expected.claims, expected.reversed_claims)]:
            raise Failed(f"dlt loaded {counts} claims and reverts, and not {expected}.")
        return timing

    def duckdb_script(self, delivery: Delivery) -> Timing:
        (output := self.home / "output" / "1").mkdir(parents=True)
        return self._timed(
            [sys.executable, "-m", "benchmarks.peers.duckdb_script", self.bench.files(delivery)[0], output]
        )

    def first_csvs(self) -> dict[str, str]:
        """The hashes of revision 1's two CSVs."""
        hashes = {}
        for name in ("pharmacy_daily.csv", "ndc_pricing.csv"):
            with (self.home / "output" / "1" / name).open("rb") as file:
                hashes[name] = hashlib.file_digest(file, "sha256").hexdigest()
        return hashes

    def megabytes(self, folder: str) -> float:
        return sum(path.stat().st_size for path in (self.home / folder).rglob("*") if path.is_file()) / 10**6

    def database_megabytes(self) -> float:
        return self.as_admin("SELECT pg_database_size(current_database())")[0][0] / 10**6

    def as_admin(self, query: str) -> list[tuple[Any, ...]]:
        return self.bench.server.rows(self.name, query)

    def _url(self, role: Role) -> str:
        return self.bench.server.cluster.url(role, self.name)

    def _timed(self, command: list[Any], environment: dict[str, str] | None = None, **limits: Any) -> Timing:
        """The command knows nothing of the caller's own ledger or Prefect."""
        inherited = {name: value for name, value in os.environ.items() if not name.startswith(_NOT_INHERITED)}
        variables = inherited | self.environment | (environment or {})
        return self.bench.server.observe(lambda: timed(command, variables, **limits))
