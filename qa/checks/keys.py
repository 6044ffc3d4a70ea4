"""Each `roid` occurs once."""

from qa.checks.networks import where_found
from qa.checks.scan import Scan
from qa.results import Result
from qa.sql import term
from qa.wording import listed, portion


def check_keys(scan: Scan, result: Result) -> None:
    roid, rows = scan.optional("roid", "duplicate_key"), scan.networks.total()
    if scan.key_proof and scan.key_proof(rows):
        return
    repeated = scan.tally(scan.pair_roles, where=term("repeated", roid, scan.table.reference))
    if repeated.total():
        segments = where_found(scan, repeated, "row_count", "a repeated roid")
        message = f"{portion(repeated.total(), rows)} share their roid with another. {listed(segments)}."
        result.flag("duplicate_key", message, segments, scan.shape.select(term("repeated", roid, scan.shape.source)))
