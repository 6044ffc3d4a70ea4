"""Run the suite on one revision, and write its report."""

from contextlib import ExitStack

from hippo.db.connection import transaction
from hippo.db.statements import Statements
from hippo.ledger import summary
from hippo.settings import Settings
from qa.claims.exports import check_figures
from qa.claims.pharmacies import check_prices, check_reversals
from qa.claims.records import check_accounting, check_new_records, check_shares
from qa.claims.revision import Revision
from qa.config import CLAIMS, load_config, report_store
from qa.outcome import Outcome, Summary, write_report
from qa.results import Result
from qa.suite import run_checks

SQL = Statements(__file__)
CHECKS = (check_accounting, check_figures, check_shares, check_new_records, check_reversals, check_prices)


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
        run_checks(
            CHECKS,
            Revision(settings, config, db, dict(summary.figures(db, revision)), summary.findings(db), stack),
            result,
        )
    return write_report(report_store(settings), f"claims_{ledger[:8]}_{revision}", result)
