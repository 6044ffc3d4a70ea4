"""The checks of each stage of a build."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial

from hippo.settings import Settings
from qa.checks.drift import check_drift, check_totals
from qa.checks.identity import check_is_new, check_keys_match, check_labels_kept, check_samples_exist
from qa.checks.keys import check_code_lengths, check_identifiers, check_keys
from qa.checks.networks import check_networks_have_rates, check_payers, note_newcomers, record_networks
from qa.checks.new_rates import check_new_rates
from qa.checks.placeholders import check_placeholders
from qa.checks.rate_shift import check_rate_shift
from qa.checks.rates import check_rates
from qa.checks.scan import Scan
from qa.checks.schema import check_schema
from qa.checks.scores import check_rates_are_valid, check_scores
from qa.checks.shares import check_shares
from qa.checks.spine import check_spine
from qa.config import BRIT, RAW, SCORED, SPINE, Config
from qa.flags import Flag, Segment
from qa.history import Baselines
from qa.kinds import KINDS
from qa.request import QaRequest
from qa.results import Result
from qa.sample import Sample
from qa.suite import Check, run_checks, run_each
from qa.tables import open_table
from qa.tables.base import TableProblem

_RATES: list[Check[Scan]] = [check_rates, record_networks]
_SCORES: list[Check[Scan]] = [
    *(check_scores, record_networks, check_shares),
    *(check_networks_have_rates, check_rates_are_valid),
]
_BY_STAGE: dict[str, list[Check[Scan]]] = {
    SPINE: [check_spine, record_networks],
    RAW: _RATES,
    BRIT: _RATES,
    **dict.fromkeys(SCORED, _SCORES),
}
_ON_THE_TABLE: list[Check[Scan]] = [
    *(check_identifiers, check_code_lengths, check_placeholders),
    *(check_payers, note_newcomers, check_schema, check_keys),
]
# These send no query, so they run while the engine works on the others.
_ON_THE_SAMPLES: list[Check[Scan]] = [
    *(check_samples_exist, check_is_new, check_keys_match, check_labels_kept),
    *(check_rate_shift, check_new_rates, check_drift),
]


def check_table(
    settings: Settings, config: Config, request: QaRequest, checkpoint: str, baselines: Baselines
) -> tuple[Result, Sample | None]:
    """A table that is missing, empty or short of a column gives a failed result, with all that could be computed."""
    definition = config.checkpoint(checkpoint)
    described = definition.model_dump(include={"like", "description", "same_rows", "same_rates"})
    result = Result(checkpoint=checkpoint, required=config.required_checkpoints, **described)
    failures, scan, sample = [], None, None
    try:
        with open_table(settings, request, checkpoint) as table:
            result.header["Table"] = table.name
            scan = Scan(table, config, request, result.stage, baselines)
            result.table, result.row_count = scan.shape, scan.networks.total()
            on_the_table = [*_BY_STAGE.get(result.stage, [record_networks]), *_ON_THE_TABLE]
            run_checks([partial(_run_in_parallel, on_the_table), check_totals], scan, result, baselines.nearest)
            sample = scan.samples.own
    except TableProblem as problem:
        failures.append(Flag(code=problem.code, message=str(problem)))
    if result.row_count == 0:
        failures.append(Flag(code="empty_table", message=f"{result.header['Table']} has no rows."))
    if scan and scan.missing:
        failures += [_missing_column(name, near) for name, near in scan.missing.items()]
        result.notes.append("Figures that need a missing column are left out. HIPPO_QA_CONFIG can rename columns.")
    result.flags[:0] = failures
    return result, sample


def _run_in_parallel(on_the_table: list[Check[Scan]], scan: Scan, result: Result) -> None:
    compared = Result(checkpoint=result.checkpoint, row_count=result.row_count)
    scan.prepare_comparisons()
    with ThreadPoolExecutor(1) as thread:
        comparing = thread.submit(run_each, _ON_THE_SAMPLES, scan, compared)
        run_each(on_the_table, scan, result)
        comparing.result()
    result.flags += compared.flags
    result.notes += compared.notes
    result.events += compared.events
    thresholds = scan.config.thresholds.model_dump()
    codes = (
        "placeholder_rate",
        "implausible_rate",
        *(("keys_changed", "rate_shift", "drift") if scan.baseline else ()),
    )
    result.rules += [f"{code}: {KINDS[code].rule(thresholds).replace('`', '')}." for code in codes]
    result.unchanged, result.no_baseline = compared.unchanged, compared.no_baseline


def _missing_column(name: str, near: str) -> Flag:
    segment = Segment(name=name, finding="no such column", place={"column": name})
    return Flag(code="missing_column", message=f"No column {name}.{near}", segments=[segment])
