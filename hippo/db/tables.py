"""The tables that can be recomputed from the journal and the retained files. `verify` and the grants use this list."""

from typing import NamedTuple


class Derived(NamedTuple):
    name: str
    key: tuple[str, ...]  # what names a row in a message
    ranged: bool = False  # has from_revision and to_revision


DERIVED = (
    Derived("evidence.files", ("sha256",)),
    Derived("evidence.file_counts", ("file_id", "code")),
    Derived("evidence.pharmacy_records", ("file_id", "position")),
    Derived("evidence.invalid_records", ("file_id", "position")),
    Derived("evidence.repeats", ("file_id", "of_file_id", "block")),
    Derived("evidence.superseded_rows", ("id",)),
    Derived("evidence.file_totals", ("file_id", "amount")),
    Derived("evidence.nadac_records", ("revision", "ndc", "effective_date")),
    Derived("ledger.revisions", ("revision",)),
    Derived("ledger.admissions", ("file_id",), ranged=True),
    Derived("ledger.counted_files", ("file_id",), ranged=True),
    Derived("ledger.withdrawals", ("sha256",), ranged=True),
    Derived("ledger.purges", ("sha256",)),
    Derived("ledger.resolutions", ("id",), ranged=True),
    Derived("ledger.closes", ("month",), ranged=True),
    Derived("ledger.snapshots", ("revision", "file_id")),
    Derived("ledger.pharmacies", ("npi",), ranged=True),
    Derived("ledger.records", ("id",), ranged=True),
    Derived("ledger.disputes", ("id",), ranged=True),
    Derived("ledger.drugs", ("ndc",), ranged=True),
    Derived("ledger.nadac_rates", ("ndc", "effective_date"), ranged=True),
    Derived("ledger.changed_months", ("revision", "month")),
    Derived("ledger.nadac_movements", ("revision", "month")),
    Derived("ledger.movements", ("revision", "claim_date", "cause")),
    Derived("ledger.restatements", ("revision", "id")),
    Derived("ledger.balances", ("revision", "file_id", "term")),
    Derived("ledger.unlisted_movements", ("revision", "npi")),
    Derived("ledger.revert_movements", ("revision", "target")),
)

# Run history, which the journal doesn't hold. An upgrade copies these tables, each after those that it refers to.
OF_RUNS = (
    "ledger.runs",
    "ledger.run_files",
    "ledger.unreadable_files",
    "ledger.publications",
    "ledger.paths",
    "ledger.feed_files",
    "ledger.seen_sources",
    "ledger.orphaned_files",
)
