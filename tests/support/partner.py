"""A partner's feed in few words: rows are strings such as `T1 P 100 rx=7 at=10`."""

from decimal import Decimal

from tests.support.ledger import NDC, NPI, PHARMACIES, write

USUAL = {
    "rx": "1",
    "at": "9",
    "seq": "1",
    "original": "",
    "filled": "2024-01-10",
    "paid_on": "2024-01-15",
    "plan": "gold",
    "npi": NPI,
    "ndc": NDC,
    "qty": "2",
    "copay": "",
}
FIELDS = "fields: {npi: NPI, ndc: NDC, price: PAID, quantity: QTY, timestamp: FILLED}\n"
STATUS = "status: {column: CODE, paid: [P, B1, B3], reversal: [R, B2], adjustment: [A], ignore: [J]}\n"
SIGNED = "status: negative_price\n"
VERSIONS = STATUS + "versions: {match: [RX], order: [{column: SEQ, number: true}]}\n"
MATCHED = STATUS + "reversals: {match: [RX], order: AT}\n"


def extract(*rows):
    """Each row is its ID, status and amount (`-` for none), then any cells that differ from the usual."""
    lines = [",".join(["TXN", "CODE", "PAID", *map(str.upper, USUAL)])]
    for row in rows:
        txn, code, amount, *others = row.split()
        cells = USUAL | dict(other.split("=") for other in others)
        if cells["at"].isdigit():
            cells["at"] = f"2024-01-12 {int(cells['at']):02}:00"
        lines.append(",".join([txn, code, "" if amount == "-" else amount, *cells.values()]))
    return "\n".join(lines) + "\n"


def definition(rest, name="acme", fields=FIELDS, ids="TXN"):
    return f"name: {name}\nfiles: {name}\nid: [{ids}]\n{fields}{rest}"


class Partner:
    def __init__(self, ledger, rest="", name="acme", **parts):
        self.ledger, self.name = ledger, name
        self.define(rest, **parts)

    def define(self, rest="", **parts):
        self.path = write(self.ledger.folder / f"{self.name}.yaml", definition(rest, self.name, **parts))

    def send(self, name=None, *rows, pharmacies=PHARMACIES, **options):
        """Returns what `hippo run --json` prints."""
        if name:
            write(self.ledger.folder / self.name / name, extract(*rows))
        return self.ledger.deliver(pharmacies, into="lists", feeds=[str(self.path)], **options)

    def net(self, *arguments, **options):
        return Decimal(self.send(*arguments, **options)["non_reversed_value"])
