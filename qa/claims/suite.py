"""Run the suite on one revision, and write its report."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

from hippo.db.connection import transaction
from hippo.db.statements import Statements
from hippo.ledger import summary
from hippo.settings import Settings
from qa.claims.exports import check_exports
from qa.claims.pharmacies import check_prices, check_reversals
from qa.claims.records import check_accounting, check_figures, check_new_records, check_shares
from qa.claims.revision import Revision
from qa.config import CLAIMS, load_config, report_store
from qa.outcome import Outcome, Summary, write_report
from qa.results import Result
from qa.suite import run_checks, run_each

SQL = Statements(__file__)
_ON_THE_DATABASE = (check_accounting, check_figures, check_shares, check_new_records)
_ON_THE_LAKE = (check_exports, check_reversals, check_prices)


def run_direct(settings: Settings, revision: int | None = None, strict: bool = False) -> Outcome:
    return Outcome(summaries=[check_revision(settings, revision)], strict=strict).checked()


def check_revision(settings: Settings, revision: int | None) -> Summary:
    config = load_config()
    revision = summary.existing_revision(settings, revision)
    with transaction(settings, revision=revision, snapshot=True) as db, ExitStack() as stack:
        identity = SQL.one(db, "identity", revision=revision)
        ledger = str(identity["ledger_id"])
        header = {"Revision": str(revision), "Ledger": ledger, "Fingerprint": identity["fingerprint"]}
        result = Result(checkpoint=CLAIMS, header=header)
        figures, findings = dict(summary.figures(db, revision)), summary.findings(db)
        run_checks([_check_side_by_side], Revision(settings, config, db, figures, findings, stack), result)
    return write_report(report_store(settings), f"claims_{ledger[:8]}_{revision}", result)


def _check_side_by_side(revision: Revision, result: Result) -> None:
    """PostgreSQL passes over the records while DuckDB reads the lake."""
    of_lake = Result(checkpoint=CLAIMS, header={})
    with ThreadPoolExecutor(1) as thread:
        done = thread.submit(run_each, _ON_THE_LAKE, revision, of_lake)
        run_each(_ON_THE_DATABASE, revision, result)
        done.result()
    for part in ("flags", "sections", "rules", "notes"):
        getattr(result, part).extend(getattr(of_lake, part))
