"""Look at the lake, and hold it to PostgreSQL's views."""

import json
from contextlib import contextmanager
from unittest import mock

from hippo.analytics.catalog import CATALOG
from hippo.db.engine import rows_of
from hippo.lake.files import TABLES
from hippo.lake.months import Month
from hippo.lake.tables import open_tables


def assert_same_as_views(ledger, revision, names=TABLES):
    with open_tables(ledger.settings, revision, names) as tables:
        for name in names:
            query = f"SELECT * FROM analytics.{name} ORDER BY {', '.join(CATALOG.views[name].key)}"
            rows = rows_of(tables.engine.execute(query))
            for row in (row for row in rows if row.get("attributes")):
                row["attributes"] = json.loads(row["attributes"])
            assert [tuple(row.values()) for row in rows] == ledger.rows(query, revision), name
            assert not rows or list(rows[0]) == list(CATALOG.views[name].columns)


def month_files(settings):
    return {item.key for item in settings.lake_store().list() if item.key.endswith(".parquet")}


@contextmanager
def files_computed():
    """Yields a set that gets the table and month of each file that is computed."""
    computed, write = set(), Month.write_files

    def noting(month):
        computed.update((file.name, f"{file.month:%Y-%m}") for file in month.files)
        return write(month)

    with mock.patch.object(Month, "write_files", noting):
        yield computed
