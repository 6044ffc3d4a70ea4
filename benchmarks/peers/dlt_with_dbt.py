"""The peer that does the whole job: dlt loads, dbt builds both tables, and PostgreSQL writes their CSVs.

Arguments: the delivery's folder, a working folder, the output folder and the `dbt` program. The credentials are in the
environment.
"""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psycopg

from benchmarks.peers import dlt_load

_PROJECT = Path(__file__).with_name("dbt")
_ORDER = {"pharmacy_daily": "claim_date, npi", "ndc_pricing": "month, ndc, npi"}


def main(folder: Path, work: Path, output: Path, dbt: Path) -> None:
    dlt_load.load(folder, str(work), dlt_load.FASTEST, with_pharmacies=True)
    with psycopg.connect() as db:
        db.execute("ANALYZE peer.claims, peer.reverts, peer.pharmacies")
    places = ("--project-dir", _PROJECT, "--profiles-dir", _PROJECT, "--target-path", work, "--log-path", work)
    subprocess.run([dbt, "run", "--quiet", *places], check=True)
    with ThreadPoolExecutor(len(_ORDER)) as threads:
        list(threads.map(lambda table: _write_csv(table, output), _ORDER))


def _write_csv(table: str, output: Path) -> None:
    with psycopg.connect(options="-c jit=off -c work_mem=256MB") as db, (output / f"{table}.csv").open("wb") as file:
        query = f"COPY (SELECT * FROM peer.{table} ORDER BY {_ORDER[table]}) TO STDOUT (FORMAT csv, HEADER)"
        with db.cursor().copy(query.encode()) as copy:
            file.writelines(copy)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
