"""Soda Core on one Parquet table. It runs in an environment of its own, and prints the seconds that its checks took.

It reads through a view, which is its quickest way: given a Parquet file as its database, it first copies every row.
"""

import json
import os
import sys
import time
from pathlib import Path

os.environ["SODA_CORE_TELEMETRY_ENABLED"] = "false"

import duckdb
from soda_core.contracts import verify_contract_locally
from soda_duckdb import DuckDBDataSource

CONTRACT = Path(__file__).with_name("qa_soda.yaml")


def main(file: str) -> None:
    start = time.perf_counter()
    db = duckdb.connect()
    db.execute("SET enable_progress_bar = false")
    db.read_parquet(file).create_view("rates")
    source = DuckDBDataSource.from_existing_cursor(db, name="duckdb")
    verified = verify_contract_locally(data_sources=[source], contract_file_path=str(CONTRACT))
    seconds = time.perf_counter() - start
    outcomes = [check.outcome.name for each in verified.contract_verification_results for check in each.check_results]
    if not outcomes or set(outcomes) != {"PASSED"}:
        raise SystemExit(f"Soda's checks gave {outcomes}. {verified.get_errors_str()}")
    print(json.dumps({"seconds": seconds, "checks": len(outcomes)}))


if __name__ == "__main__":
    main(sys.argv[1])
