"""Each row has a `roid` of its own, a provider and a whole billing code."""

import pyarrow.compute as pc

from qa.checks.locate import flag_rows
from qa.checks.scan import Scan
from qa.results import Result
from qa.sql import render, term

_IDENTIFIERS = {"roid": "no roid", "provider_id": "no provider ID", "billing_code": "no billing code"}


def check_keys(scan: Scan, result: Result) -> None:
    roid = scan.optional("roid", "duplicate_key")
    if not (scan.key_proof and scan.key_proof(scan.networks.total())):
        here, elsewhere = (term("repeated", roid, table) for table in (scan.table.reference, scan.shape.source))
        flag_rows(scan, result, "duplicate_key", "a repeated roid", here, query=elsewhere)


def check_identifiers(scan: Scan, result: Result) -> None:
    blanks = []
    for role, name in scan.shape.roles.items():
        if role in _IDENTIFIERS:
            tests = ["IS NULL", "= ''"] if scan.shape.type_of(name) == "text" else ["IS NULL"]
            blanks += [(role, f"{scan.shape.quoted(name)} {test}") for test in tests]
    if not blanks:
        return
    query = render("count_blanks", table=scan.table.reference, conditions=[condition for _, condition in blanks])
    found = {blanks[row["place"]][0] for row in scan.table.fetch(query) if row["row_count"]}
    for role in filter(found.__contains__, _IDENTIFIERS):
        either = " OR ".join(condition for own, condition in blanks if own == role)
        flag_rows(scan, result, "null_id", _IDENTIFIERS[role], f"({either})")


def check_code_lengths(scan: Scan, result: Result) -> None:
    """The sample shows whether there are short codes, and only then is the table read for them."""
    sample = scan.samples.own
    if not sample or not {"billing_code", "billing_code_type"} <= set(sample.labels.roles):
        return
    codes, types = sample.table["billing_code"], sample.table["billing_code_type"]
    lengths, digits = pc.utf8_length(codes), pc.ascii_is_decimal(codes)
    code, conditions = scan.table.as_text(scan.shape.roles["billing_code"]), []
    for kind, length in scan.config.code_lengths.items():
        if pc.any(pc.and_(pc.equal(types, kind), pc.and_(digits, pc.less(lengths, length)))).as_py():
            is_of_type = scan.shape.matching([{scan.shape.roles["billing_code_type"]: kind}])
            conditions.append(term("short_code", code, is_of_type, length))
    if conditions:
        flag_rows(scan, result, "short_code", "a code that lost its leading zeros", f"({' OR '.join(conditions)})")
