"""The checks of each stage of a build."""

from hippo.settings import Settings
from qa.checks.drift import check_drift
from qa.checks.keys import check_keys
from qa.checks.networks import check_networks_have_rates, check_payers, record_networks
from qa.checks.rate_shift import check_rate_shift
from qa.checks.rates import check_rates
from qa.checks.scan import BRIT, RAW, SCORED, SPINE, Scan
from qa.checks.schema import check_schema
from qa.checks.scores import check_rates_are_valid, check_scores
from qa.checks.shares import check_shares
from qa.checks.spine import check_spine
from qa.config import Config
from qa.flags import Flag, Segment
from qa.history import Baselines
from qa.request import QaRequest
from qa.results import Result
from qa.sample import Sample
from qa.suite import Check, run_checks
from qa.tables import open_table
from qa.tables.base import TableProblem

_RATES: list[Check[Scan]] = [check_rates, record_networks, check_rate_shift]
_SCORES: list[Check[Scan]] = [
    *(check_scores, record_networks, check_shares),
    *(check_networks_have_rates, check_rates_are_valid, check_rate_shift),
]
_OF_THE_STAGE: dict[str, list[Check[Scan]]] = {
    SPINE: [check_spine, record_networks],
    RAW: _RATES,
    BRIT: _RATES,
    **dict.fromkeys(SCORED, _SCORES),
}
# Drift comes last, because it compares the figures of the others.
_EVERYWHERE: list[Check[Scan]] = [check_keys, check_payers, check_schema, check_drift]


def check_table(
    settings: Settings, config: Config, request: QaRequest, checkpoint: str, baselines: Baselines
) -> tuple[Result, Sample | None]:
    """A table that is missing, empty or short of a column gives a failed result, with all that could be computed."""
    definition = config.checkpoint(checkpoint)
    result = Result(checkpoint=checkpoint, like=definition.like, same_rows=definition.same_rows)
    failures, scan = [], None
    try:
        with open_table(settings, request, checkpoint) as table:
            result.header["Table"] = table.name
            scan = Scan(table, config, request, result.stage, baselines)
            result.table, result.row_count = scan.shape, scan.networks.total()
            run_checks([*_OF_THE_STAGE[result.stage], *_EVERYWHERE], scan, result)
    except TableProblem as problem:
        failures.append(Flag(code=problem.code, message=str(problem)))
    if result.row_count == 0:
        failures.append(Flag(code="empty_table", message=f"{result.header['Table']} has no rows."))
    if scan and scan.missing:
        failures += [_missing_column(name, near) for name, near in scan.missing.items()]
        result.notes.append("Figures that need a missing column are left out. HIPPO_QA_CONFIG can rename columns.")
    result.flags[:0] = failures
    return result, scan.sample if scan else None


def _missing_column(name: str, near: str) -> Flag:
    segment = Segment(name=name, finding="no such column", place={"column": name})
    return Flag(code="missing_column", message=f"No column {name}.{near}", segments=[segment])
