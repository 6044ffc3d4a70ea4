"""A partner's three claims, to be written in many ways."""

from decimal import Decimal

from tests.support.ledger import NDC, NPI
from tests.support.reading import feed_rules, read

HEADER = ["REF", "NPI", "NDC", "DAY", "UNITS", "COST"]
PRICES = ["12.50", "7.25", "130.00"]
ROWS = [[f"K{number}", NPI, NDC, "2024-03-01", "30", price] for number, price in enumerate(PRICES, start=1)]
TOTAL = Decimal("149.75")


def rules(more="", **fields):
    mapped = {"npi": "NPI", "ndc": "NDC", "price": "COST", "quantity": "UNITS", "timestamp": "DAY"} | fields
    lines = "".join(f"  {field}: {source}\n" for field, source in mapped.items())
    return feed_rules(f"name: acme\nfiles: .\nid: REF\nfields:\n{lines}{more}")


def table(**columns):
    """The header and the rows, with these columns replaced or added."""
    whole = dict(zip(HEADER, zip(*ROWS, strict=True), strict=True)) | columns
    return [list(whole), *map(list, zip(*whole.values(), strict=True))]


def text(rows=None, separator=",", **columns):
    return "".join(separator.join(row) + "\n" for row in rows or table(**columns))


def by_column(rows):
    return {name: list(cells) for name, *cells in zip(*rows, strict=True)}


def total(content, name="a.csv", under=None):
    """Of a file that has no invalid row."""
    rows = read(content, name=name, rules=under or rules()).rows
    assert [row["reason"] for row in rows if row["table"] == "invalid"] == []
    return sum(row["price"] for row in rows)


def reasons(content, name="a.csv", under=None):
    return [row.get("reason") for row in read(content, name=name, rules=under or rules()).rows]
