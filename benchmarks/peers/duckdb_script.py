"""Run duckdb_script.sql. Arguments: the delivery's folder, and the folder for the two CSVs."""

import os
import sys
from pathlib import Path

import duckdb

if __name__ == "__main__":
    script = Path(__file__).with_suffix(".sql").read_text()
    with duckdb.connect() as db:
        db.execute("SET enable_progress_bar = false")
        db.execute("SET VARIABLE folder = ?", [str(Path(sys.argv[1]).resolve())])
        os.chdir(sys.argv[2])
        db.execute(script)
