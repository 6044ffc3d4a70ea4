"""A year of weekly price lists in CMS's layout. They list the deliveries' drugs, and others."""

import shutil
from pathlib import Path

import duckdb

from benchmarks.data.deliveries import NATIONAL

WEEKS = 52
_SQL = Path(__file__).parent / "sql"


def weekly_files(drugs: int, cache: Path) -> Path:
    """Their folder in the cache, written unless it is there."""
    folder, partial = cache / f"nadac-{drugs}", cache / "nadac-partial"
    if not folder.exists():
        shutil.rmtree(partial, ignore_errors=True)
        partial.mkdir(parents=True)
        sizes = {"drugs": drugs, "claimed": NATIONAL.drugs}
        with duckdb.connect() as db:
            db.execute((_SQL / "ndc.sql").read_text())
            for week in range(WEEKS):
                rows = db.sql((_SQL / "nadac.sql").read_text(), params=sizes | {"week": week})
                rows.write_csv(str(partial / f"week-{week:02}.csv"), date_format="%m/%d/%Y")
        partial.rename(folder)
    return folder
