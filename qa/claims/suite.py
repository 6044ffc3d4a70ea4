"""Run the suite on one revision, and write its report."""

from hippo.db.connection import transaction
from hippo.db.statements import Statements
from hippo.ledger import summary
from hippo.settings import Settings
from qa.claims.exports import check_exports, check_views
from qa.claims.pharmacies import check_prices, check_reversals
from qa.claims.records import check_accounting, check_shares
from qa.config import load_config, report_store
from qa.outcome import Outcome, Summary, write_report
from qa.results import Result

SQL = Statements(__file__)


def run_direct(settings: Settings, revision: int | None = None, strict: bool = False) -> Outcome:
    return Outcome(summaries=[check_revision(settings, revision)], strict=strict).accepted()


def check_revision(settings: Settings, revision: int | None) -> Summary:
    thresholds = load_config().claims_thresholds
    revision = summary.existing_revision(settings, revision)
    with transaction(settings, revision=revision, snapshot=True) as db:
        identity, published = SQL.one(db, "identity", revision=revision), summary.figures(db, revision)
        findings = summary.findings(db)
        ledger = str(identity["ledger_id"])
        header = {"Revision": str(revision), "Ledger": ledger, "Fingerprint": identity["fingerprint"]}
        result = Result(checkpoint="claims", header=header)
        check_accounting(db, findings, result)
        check_views(db, published, result)
        check_exports(settings, db, published, findings, result)
        check_shares(published, findings, thresholds, result)
        check_reversals(db, thresholds, result)
        check_prices(db, thresholds, result)
    return write_report(report_store(settings), f"claims_{ledger[:8]}_{revision}", result)
