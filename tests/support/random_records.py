"""Seeded records from a small world, so that repeats, conflicts, ties and peers are common."""

from datetime import UTC, date, datetime, timedelta, timezone
from decimal import Decimal
from uuid import UUID

NPIS = [f"{number:010}" for number in (7, 123456789, 1111111111, 2222222222, 3333333333, 9876543210, 9999999999)]
_CHAINS = ["saint", "Saint", "Émile", 'Smith, "Jr"', "a b"]
_NDCS = {
    "00002032301": ["0002-0323-01", "00002-323-01", "00002-0323-1", "00002-0323-01", "000002-0323-01", "000002032301"],
    "55154445200": ["55154-4452-00"],
}
_PRICES = ["0", "0.000001", "0.1", "1", "1", "2.5", "10", "33.333333", "64368", "1234567.654321"]
_QUANTITIES = ["0.5", "1", "2", "2", "3", "7", "30", "90.000001"]
_MOMENTS = [
    datetime.fromisoformat(text).replace(tzinfo=UTC)
    for text in ("2024-01-31", "2024-01-31T23:59:59.999999", "2024-01-15T12:00", "2024-02-01", "2024-02-29T03:30")
]
_FIRST_DAYS = [date(2024, 1, 15), date(2024, 1, 16), date(2024, 1, 31), date(2024, 2, 1), date(2024, 2, 2)]
_DAMAGE = {
    "claims": [("price", '"12.5"'), ("price", "1.00000001"), ("quantity", "0"), ("ndc", '"0000232301"'), ("npi", "7")],
    "reverts": [
        ("claim_id", '"none"'),
        ("timestamp", "null"),
        ("timestamp", '"2024-02-30"'),
        ("timestamp", '"1970-01-01"'),
    ],
}


def _json(pairs):
    return "{" + ", ".join(f'"{name}": {value}' for name, value in pairs) + "}"


class RandomRecords:
    def __init__(self, chance):
        self.chance = chance
        self.claim_ids = [UUID(int=chance.getrandbits(128)) for _ in range(110)]
        # Two reverts share their ID with a claim, which must not matter.
        revert_ids = [UUID(int=chance.getrandbits(128)) for _ in range(28)] + self.claim_ids[:2]
        self.versions = {
            "claims": {identity: self._versions(self._claim) for identity in self.claim_ids},
            "reverts": {identity: self._versions(self._revert) for identity in revert_ids},
        }

    def snapshot(self):
        """Some lists have dates. There a pharmacy may change its chain, or be unlisted for a time."""
        dated = self.chance.random() < 0.5
        npis = self.chance.sample(NPIS, self.chance.randint(3, 7))
        return {
            npi: self._periods() if dated and self.chance.random() < 0.7 else self.chance.choice(_CHAINS)
            for npi in npis
        }

    def _periods(self):
        starts = [None, *sorted(self.chance.sample(_FIRST_DAYS, self.chance.randint(1, 3)))]
        ends = [*(day - timedelta(1) for day in starts[1:]), None]
        periods = [(first, last, self.chance.choice(_CHAINS)) for first, last in zip(starts, ends, strict=True)]
        return tuple(
            sorted(self.chance.sample(periods, max(1, len(periods) - 1)), key=lambda period: period[0] or date.min)
        )

    def records(self, kind):
        """A file with nothing like a record would be refused whole."""
        records = [self._record(kind) for _ in range(self.chance.randint(1, 45 if kind == "claims" else 12))]
        return records if any("timestamp" in record.lower() for record in records) else self.records(kind)

    def variant(self, kind, identity):
        """Almost certainly one that hasn't been sent."""
        moment = _MOMENTS[0] + timedelta(seconds=self.chance.randrange(10**5))
        fields = {"id": identity} | self.versions[kind][identity][0] | {"timestamp": moment}
        return _json((name, self._spellings(value)[0]) for name, value in fields.items())

    def file(self, records):
        as_lines = len(records) > 1 and self.chance.random() < 0.5
        return ("\n".join(records) if as_lines else "[" + ",\n".join(records) + "]").encode()

    def _versions(self, draw):
        """The usual version, and two that differ from it in one field."""
        usual = draw()
        return [usual, *(usual | dict([self.chance.choice(list(draw().items()))]) for _ in range(2))]

    def _claim(self):
        pick = self.chance.choice
        amounts = {"price": Decimal(pick(_PRICES)), "quantity": Decimal(pick(_QUANTITIES))}
        return {"npi": pick(NPIS), "ndc": pick(list(_NDCS)), **amounts, "timestamp": pick(_MOMENTS)}

    def _revert(self):
        return {"claim_id": self.chance.choice(self.claim_ids[:35]), "timestamp": self.chance.choice(_MOMENTS)}

    def _record(self, kind):
        identity, versions = self.chance.choice(list(self.versions[kind].items()))
        luck = self.chance.random()
        if luck < 0.02:
            return self.chance.choice(["null", '{"id": "pending"}'])
        if luck < 0.08:
            # Always in one spelling, since an invalid record has no normal form.
            fields = {name: self._spellings(value)[0] for name, value in ({"id": identity} | versions[0]).items()}
            pairs = (fields | dict([self.chance.choice(_DAMAGE[kind])])).items()
        else:
            version = {"id": identity} | self.chance.choices(versions, weights=(8, 1, 1))[0]
            pairs = [(name, self.chance.choice(self._spellings(value))) for name, value in version.items()]
            if luck > 0.8:
                pairs = [(name.upper(), value) for name, value in reversed(pairs)] + [("batch", str(luck))]
        return _json(pairs)

    def _spellings(self, value):
        match value:
            case Decimal():
                return [f"{value:f}", f"{value:f}", f"{value:.9f}", f"{value:e}", f"{value + Decimal('9e-9'):f}"]
            case datetime():
                shifted = value.astimezone(timezone(timedelta(hours=-5, minutes=-30)))
                plain = value.replace(tzinfo=None).isoformat()
                texts = [plain, plain + "Z", plain + " UTC", shifted.isoformat(" "), plain.removesuffix("T00:00:00")]
            case _:
                texts = [str(value), str(value), str(value).upper(), f" {value} ", *_NDCS.get(value, [])]
        return [f'"{text}"' for text in texts]
