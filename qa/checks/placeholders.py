"""Rates that stand for "no price", such as 0.01, 999999.99 or -1."""

import numpy as np

from qa.checks.comparison import prices
from qa.checks.locate import flag_rows
from qa.checks.scan import Scan
from qa.config import BRIT, RAW
from qa.results import Result


def check_placeholders(scan: Scan, result: Result) -> None:
    """The main columns are counted in every row. Another is, once the sample shows a placeholder in it."""
    others, sample = [], scan.samples.own
    if sample and scan.stage in (RAW, BRIT):
        rates = {name: sample.values(name) for name in sample.rate_columns if name not in scan.main_columns}
        others = [name for name, values in rates.items() if (np.isnan(prices(scan, values)) & ~np.isnan(values)).any()]
    condition = scan.placeholder([*scan.main_columns, *others])
    if condition and (others or _too_many_in_a_network(scan)):
        flag_rows(scan, result, "placeholder_rate", "a placeholder rate", condition, tolerated="placeholder_share")


def _too_many_in_a_network(scan: Scan) -> bool:
    rows = scan.networks.by_pair()
    return any(
        count > scan.config.thresholds_for(*scan.names.of_payer(pair[0])).placeholder_share * rows[pair]
        for pair, count in scan.networks.by_pair("placeholder").items()
    )
