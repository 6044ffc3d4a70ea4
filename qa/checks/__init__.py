"""The checks of each checkpoint."""

from hippo.settings import Settings
from qa.checks.rates import check_rates
from qa.checks.scan import Scan
from qa.checks.scores import check_scores
from qa.checks.spine import check_spine
from qa.config import Config
from qa.flags import Flag
from qa.request import QaRequest
from qa.results import Result
from qa.tables import open_table
from qa.tables.base import TableProblem

_CHECKS = {
    "rate_object_space": check_spine,
    "int_combined_raw": check_rates,
    "int_combined_brit": check_rates,
    "int_combined_no_whisp": check_scores,
    "int_combined": check_scores,
}


def check_table(settings: Settings, config: Config, request: QaRequest, checkpoint: str) -> Result:
    """A table that is missing, empty or short of a column gives a failed result, with all that could be computed."""
    result = Result(checkpoint=checkpoint)
    failures, missing = [], {}
    try:
        with open_table(settings, request, checkpoint) as table:
            result.header["Table"] = table.name
            scan = Scan(table, config)
            missing = scan.missing
            _CHECKS[checkpoint](scan, request, result)
    except TableProblem as problem:
        failures.append(Flag(code=problem.code, message=str(problem)))
    if result.row_count == 0:
        failures.append(Flag(code="empty_table", message=f"{result.header['Table']} has no rows."))
    failures += [Flag(code="missing_column", message=f"No column {name}.{near}") for name, near in missing.items()]
    if missing:
        result.notes.append("Figures that need a missing column are left out. HIPPO_QA_CONFIG can rename columns.")
    result.flags[:0] = failures
    return result
