"""Enough of a scored table has a rate, and a good one."""

from collections.abc import Iterator

from qa.checks.scan import Scan
from qa.checks.tally import Tally
from qa.config import Thresholds
from qa.results import Result
from qa.wording import portion


def check_shares(scan: Scan, result: Result) -> None:
    if not scan.covered:
        return
    usual = scan.config.thresholds
    result.rules.append(
        f"no_rate_share: score 0 in more than {usual.no_rate_share:%} of rows. "
        f"non_outlier_share: non-outlier in less than {usual.non_outlier_share:%}."
    )
    for payer_id, tally, limits in _pools(scan, "no_rate_share"):
        if (count := tally.total("no_rate")) > limits.no_rate_share * tally.total():
            finding = f"no rate in {portion(count, tally.total())}, above {limits.no_rate_share:%}"
            _flag(scan, "no_rate_share", payer_id, finding, scan.faulty_rows["no_rate"], count, result)
    for payer_id, tally, limits in _pools(scan, "non_outlier_share"):
        if (count := tally.total("covered")) < limits.non_outlier_share * tally.total():
            finding = f"a non-outlier rate in only {portion(count, tally.total())}, below {limits.non_outlier_share:%}"
            others = f"NOT coalesce({scan.covered}, false)"
            _flag(scan, "non_outlier_share", payer_id, finding, others, tally.total() - count, result)


def _pools(scan: Scan, threshold: str) -> Iterator[tuple[str | None, Tally, Thresholds]]:
    """A payer with a threshold of its own is checked alone, and all others together."""
    rest = Tally(scan.networks.roles, [])
    for payer_id, part in scan.networks.split("payer_id").items():
        if threshold in scan.config.set_for(*scan.names.of_payer(payer_id)):
            yield payer_id, part, scan.config.thresholds_for(*scan.names.of_payer(payer_id))
        else:
            rest.groups.extend(part.groups)
    yield None, rest, scan.config.thresholds


def _flag(scan: Scan, code: str, payer_id: str | None, finding: str, condition: str, rows: int, result: Result) -> None:
    if payer_id is None:
        result.flag(code, f"{finding.capitalize()}.", query=scan.shape.select(condition), rows=rows)
    else:
        segment = scan.names.payer(payer_id, finding).model_copy(update={"rows": rows})
        result.flag(code, f"{segment}.", [segment], scan.shape.rows_in([segment], condition))
