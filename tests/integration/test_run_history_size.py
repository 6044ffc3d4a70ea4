"""A daily run over a folder that keeps every old file stores what is new, and not the whole folder again."""

import pytest

from tests.support.ledger import PHARMACIES, Ledger, claim

TABLES = """
    SELECT oid::regclass::text FROM pg_class
    WHERE relkind = 'r' AND relnamespace::regnamespace::text NOT IN ('pg_catalog', 'information_schema')
"""


def stored_bytes(ledger):
    sizes = (f"SELECT sum(length(whole::text)) FROM {table} AS whole" for (table,) in ledger.rows(TABLES, role="owner"))
    in_database = sum(size or 0 for (size,) in ledger.rows(" UNION ALL ".join(sizes), role="owner"))
    entries = (ledger.settings.home / "retained").rglob("*")
    return in_database + sum(path.stat().st_size for path in entries if path.is_file())


def growth_over_three_days(ledger, old_files):
    ledger.deliver(PHARMACIES, {f"old-{n:03}.json": [claim(n)] for n in range(old_files)}, into="inbox")
    ledger.deliver(claims={"new-0.json": [claim(1000)]}, into="inbox")
    before = stored_bytes(ledger)
    for day in (1, 2, 3):
        ledger.deliver(claims={f"new-{day}.json": [claim(1000 + day)]}, into="inbox")
    files = ledger.rows("SELECT files FROM quality.run_summaries ORDER BY started_at")
    assert files == [(old_files + new,) for new in (1, 1, 2, 3, 4)]
    return stored_bytes(ledger) - before


@pytest.mark.slow
def test_a_run_stores_no_more_for_the_old_files_beside_its_new_one(new_settings, tmp_path):
    few, many = (growth_over_three_days(Ledger(new_settings(), tmp_path / f"{n:03}"), n) for n in (3, 400))
    assert many < 1.25 * few
