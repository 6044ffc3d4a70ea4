"""Parquet files of the large `analytics` views, one for each month, and what DuckDB computes from them.

files.py     which files a revision needs, and whether they are intact
months.py    compute a month's files from the ledger
tables.py    the files as tables in DuckDB
answers.py   a user's query on those tables
catalog.py   commit the files to an Iceberg catalog
iceberg.py   one table of that catalog
prune.py     free the files that nothing needs
verify.py    hold the files to the ledger
"""

from typing import TYPE_CHECKING

from hippo.settings import Settings

if TYPE_CHECKING:
    import pyarrow as pa


def sql(settings: Settings, query: str, revision: int | None = None) -> "pa.Table":
    """One SELECT, in DuckDB's dialect, on tables named like the `analytics` views."""
    from hippo.lake.answers import answer  # DuckDB is slow to import

    with answer(settings, query, revision) as found:
        return found.arrow()
