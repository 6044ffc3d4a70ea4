"""The ledger's rules a second time, in plain Python. It imports nothing from the product and recomputes everything."""

import csv
import hashlib
import json
import re
from collections import defaultdict
from dataclasses import dataclass, field
from datetime import UTC, date, datetime
from decimal import Decimal
from fractions import Fraction
from typing import NamedTuple
from uuid import UUID

from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

from tests.support.oracle_netting import net
from tests.support.oracle_state import State, if_readable, rounded

SECRET = b"the secret of the ledgers that the oracle follows"
_CIPHER = Cipher(algorithms.AES(hashlib.sha256(SECRET).digest()), modes.ECB())


class Claim(NamedTuple):
    npi: str
    ndc: str
    price: Fraction
    quantity: Fraction
    timestamp: datetime
    feed: str = "default"
    attributes: tuple = ()
    prescription: tuple | None = None  # these three only where reversals don't name their claim
    rules: str | None = None
    order: datetime | int | None = None
    paid_date: date | None = None
    plan_paid: Fraction | None = None


class Revert(NamedTuple):
    claim_id: UUID | None  # None until it is matched
    timestamp: datetime
    order: datetime | int
    feed: str = "default"
    prescription: tuple | None = None
    rules: str | None = None
    action: str = "reversal"
    price: Fraction | None = None
    filled: date | None = None
    paid_date: date | None = None
    plan_paid: Fraction | None = None


@dataclass(frozen=True)
class Invalid:
    text: str
    # As far as they can be read.
    price: Fraction | None = field(default=None, compare=False)
    plan_paid: Fraction | None = field(default=None, compare=False)
    filled: date | None = field(default=None, compare=False)
    paid_date: date | None = field(default=None, compare=False)


class Ignored(NamedTuple):
    price: Fraction | None
    plan_paid: Fraction | None
    filled: date | None
    paid_date: date | None


def keyed(digest):
    return UUID(bytes=_CIPHER.encryptor().update(digest))


def unkeyed(identity):
    return _CIPHER.decryptor().update(identity.bytes)


def _matching(pattern, value):
    if not isinstance(value, str) or not re.fullmatch(pattern, value.strip(), re.ASCII):
        raise ValueError
    return value.strip()


def _uuid(value):
    return UUID(_matching(r"(?i)[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", value))


def _ndc(value):
    code = _matching(r"0?\d{11}|\d{4}-\d{4}-\d\d|\d{5}-\d{3}-\d\d|\d{5}-\d{4}-\d\d?|0\d{5}-\d{4}-\d\d", value)
    if "-" not in code:
        return code[-11:]
    labeler, product, package = map(int, code.split("-"))
    return f"{labeler:05}{product:04}{package:02}"


def _amount(value):
    if not isinstance(value, Decimal) or value < 0:
        raise ValueError
    nearest = rounded(Fraction(value))
    if abs(Fraction(value) - nearest) >= Fraction(1, 10**8) or nearest >= 10**14:
        raise ValueError
    return nearest


def _timestamp(value):
    moment = datetime.fromisoformat(_matching(r"\d{4}-\d\d-\d\d([T ].+)?", value).replace(" UTC", "Z"))
    moment = moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    if not 1990 <= moment.year <= 2099:
        raise ValueError
    return moment


def judge(kind, record):
    """A record's ID, if it has a usable one, and its normal form."""
    fields = defaultdict(type(None))
    if isinstance(record, dict):
        fields.update((name.lower(), value) for name, value in record.items())
    identity = None
    try:
        identity = _uuid(fields["id"])
        if kind == "reverts":
            return identity, Revert(_uuid(fields["claim_id"]), *[_timestamp(fields["timestamp"])] * 2)
        if _amount(fields["quantity"]) == 0:
            raise ValueError
        amounts = _amount(fields["price"]), _amount(fields["quantity"])
        npi, ndc = _matching(r"\d{10}", fields["npi"]), _ndc(fields["ndc"])
        return identity, Claim(npi, ndc, *amounts, _timestamp(fields["timestamp"]))
    except ValueError:
        moment = if_readable(_timestamp, fields["timestamp"]) if kind == "claims" else None
        day = moment and moment.date()
        return identity, Invalid(repr(record), if_readable(_amount, fields["price"]), None, day, day)


def parse(content):
    def loads(text):
        return json.loads(text, parse_float=Decimal, parse_int=Decimal)

    try:
        whole = loads(content)
    except ValueError:
        return [loads(line) for line in content.splitlines() if line.strip()]
    return whole if isinstance(whole, list) else [whole]


@dataclass
class Oracle:
    """What was delivered and decided. A file is known by its source, which is a kind or a feed, and its bytes."""

    chains: dict = field(default_factory=dict)  # by NPI: a chain, or periods of a first day, a last day and a chain
    files: dict = field(default_factory=dict)
    withdrawn: set = field(default_factory=set)
    resolutions: dict = field(default_factory=dict)
    definitions: dict = field(default_factory=dict)  # under which each file of a feed is read
    names: dict = field(default_factory=dict)  # of the files that replace each other, with when each last came
    first_read: dict = field(default_factory=dict)  # each row of a feed, and the file and definition that first gave it
    same_rows: set = field(default_factory=set)  # a row, and the reading of it by another definition that it yields to
    readings: set = field(default_factory=set)

    def admit(self, kind, content):
        if (kind, content) not in self.withdrawn:
            self.files[kind, content] = [(kind, *judge(kind, record)) for record in parse(content)]

    def admit_folder(self, feed, contents, reread=False):
        """`feed` is an `oracle_feeds.Feed`. A file stays under the definition that admitted it, unless it is reread."""
        files = {
            name: file for name, content in contents.items() if (file := (feed.name, content)) not in self.withdrawn
        }
        counted = {self.names[file][0]: file for file in self.counted() & self.names.keys() if file[0] == feed.name}
        for name, file in files.items() if feed.replaces else ():
            is_back = (
                not reread and file in self.names and self.names[file][0] == name and counted.get(name, file) != file
            )
            if file not in self.files or is_back:
                self.names[file] = name, self._next_turn()
        known = [file for file in self.files if file[0] == feed.name and file not in self.withdrawn] if reread else []
        self._read(
            feed, [content for _, content in [*known, *(file for file in files.values() if file not in self.files)]]
        )

    def reinstate(self, file):
        self.withdrawn.remove(file)
        if file in self.names:
            self.names[file] = self.names[file][0], self._next_turn()

    def _next_turn(self):
        return 1 + max((turn for _, turn in self.names.values()), default=0)

    def _read(self, feed, contents):
        for content in contents:
            self.files[feed.name, content], self.definitions[feed.name, content] = feed.read(content), feed
        counting = set(self.records())
        for content in contents:
            if (content, feed) not in self.readings:
                self.readings.add((content, feed))
                for cells, record in zip(feed.rows(content), self.files[feed.name, content], strict=True):
                    self._meet(feed, content, cells, record, counting)

    def _meet(self, feed, content, cells, new, counting):
        """A row that another definition read before doesn't conflict with that reading."""
        kind, identity, row = new
        earlier = self.first_read.get((kind, identity), {})
        if not identity or (row in earlier and not isinstance(row, Invalid)):
            return
        _, considered, *_ = self.resolutions.get((kind, identity), (None, ()))
        for old, origins in earlier.items():
            for file, definition in origins:
                current = self.definitions[file] == definition
                may_count = current or ((kind, identity, old) in counting and not isinstance(old, Invalid))
                if definition == feed or not (may_count or old in considered) or old == row:
                    continue
                if _agree(old, row) or definition.judge(cells) == (kind, identity, old):
                    pair = (row, old) if isinstance(row, Invalid) else (old, row)
                    self.same_rows.add(tuple((kind, identity, it) for it in pair))
        origins = (*earlier.get(row, ()), ((feed.name, content), feed))
        self.first_read[kind, identity] = earlier | {row: origins}

    def counted(self):
        """Of the files whose names start alike, up to the underscore, only that with the highest number."""
        admitted, groups = self.files.keys() - self.withdrawn, defaultdict(list)
        for file in admitted & self.names.keys():
            name, turn = self.names[file]
            group, number = name.removesuffix(".txt").split("_")
            groups[file[0], group].append((int(number), turn, file))
        return admitted - {file for files in groups.values() for *_, file in sorted(files)[:-1]}

    def admit_folders(self, root):
        for path in root.glob("pharmacies/*.csv"):
            self.chains |= {row["npi"]: row["chain"] for row in csv.DictReader(path.read_text().splitlines())}
        for kind in ("claims", "reverts"):
            for path in (root / kind).rglob("*.*json*"):
                self.admit(kind, path.read_bytes())

    def resolve(self, kind, identity, kept):
        known = {record for records in self.files.values() for record in records}
        self.resolutions[kind, identity] = kept, self.variants()[kind, identity], frozenset(self.files), known

    def records(self):
        counted = self.counted()
        for file, records in self.files.items():
            if file in counted:
                yield from (record for record in records if not isinstance(record[2], Ignored))

    def variants(self):
        found = defaultdict(set)
        for kind, identity, variant in self.records():
            if identity:
                found[kind, identity].add(variant)
        return found

    def _decided(self, kind, identity):
        """The variants that an operator kept and considered, with their readings by other definitions."""
        if (kind, identity) not in self.resolutions:
            return set(), set()
        kept, considered, *_ = self.resolutions[kind, identity]
        pairs = [(one[2], other[2]) for one, other in self.same_rows if one[:2] == (kind, identity)]
        pairs += [(other, one) for one, other in pairs]
        also_kept = {row for row, other in pairs if other == kept and not isinstance(row, Invalid)}
        also_considered = {
            row
            for row, other in pairs
            if other in considered and (isinstance(row, Invalid) or not isinstance(other, Invalid))
        }
        return {kept, *also_kept}, {*considered, *also_considered}

    def state(self):
        present = set(self.records())
        superseded = {row for row, other in self.same_rows if other in present}
        canonical, conflicts, unsettled = {"claims": {}, "reverts": {}}, {}, set()
        disputed = []
        for (kind, identity), every in self.variants().items():
            variants = {variant for variant in every if (kind, identity, variant) not in superseded}
            kept, considered = self._decided(kind, identity)
            trusted = kept & variants if len(kept & variants) == 1 and variants <= considered else variants
            valid = [variant for variant in trusted if not isinstance(variant, Invalid)]
            if len(valid) == len(trusted) == 1:
                canonical[kind][identity] = valid[0]
            elif trusted:
                unsettled.add((kind, identity))
                disputed += [(identity, it) for it in valid if kind == "claims" and it.rules == "versions"]
                conflicts |= {(kind, identity): [it for it in every if not isinstance(it, Invalid)]} if valid else {}
        claims = canonical["claims"]

        def is_preferred(identity, rivals):
            _, _, files, known = self.resolutions.get(("claims", identity), (None, None, (), ()))
            known = {*known, *(record for file in files for record in self.files[file])}
            kept, _ = self._decided("claims", identity)
            return claims[identity] in kept and all(("claims", *rival) in known for rival in rivals)

        netted = net(claims, canonical["reverts"], disputed, is_preferred, unkeyed)
        for identity in (identity for identity, outcome in netted.of_claim.items() if outcome == "tied"):
            conflicts["claims", identity] = [
                it for kind, of, it in present if (kind, of) == ("claims", identity) and not isinstance(it, Invalid)
            ]
            unsettled.add(("claims", identity))
        counted = self.counted()
        files = [(file[0], file in counted, rows) for file, rows in self.files.items() if file not in self.withdrawn]
        invalid = sum(isinstance(variant, Invalid) for _, _, variant in self.records())
        return State(dict(self.chains), netted, conflicts, unsettled, superseded, invalid, files)


def _agree(one, other):
    """Whether two valid rows are the same in all that both of their definitions read."""
    if type(one) is not type(other) or isinstance(one, Invalid):
        return False
    unshared = {name: None for name in ("plan_paid", "paid_date") if None in (getattr(one, name), getattr(other, name))}
    if isinstance(one, Claim):
        ours, theirs = dict(one.attributes), dict(other.attributes)
        if any(ours[name] != theirs[name] for name in ours.keys() & theirs.keys()):
            return False
        unshared["attributes"] = None
    return one._replace(**unshared) == other._replace(**unshared)
