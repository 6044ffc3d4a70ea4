"""Duplicates, conflicts and invalid records, as real feeds have. There are too few to make a run stop for review."""

from datetime import UTC, datetime, timedelta, timezone
from decimal import Decimal

from hippo.sample.market import Market, Record

NOT_OBJECTS = ["null", '"end of batch"']
_INVALID_VALUES = [
    ("id", '"pending"'),
    ("npi", "9123456789"),
    ("npi", '"91234"'),
    ("npi", r'"91234\u00006789"'),
    ("ndc", '"0123456789"'),
    ("ndc", r'"\ud83d"'),
    ("price", '"12.50"'),
    ("price", "null"),
    ("price", "-18.4"),
    ("price", "10.1234567"),
    ("price", "1e400"),
    ("quantity", "0"),
    ("quantity", "true"),
    ("timestamp", '"02/03/2025 10:15"'),
    ("timestamp", '"2025-02-30T10:15:00"'),
]


def resent(claims: list[Record]) -> list[Record]:
    """Claims sent again: most the same, some in another spelling, a few with another price."""
    return [
        *claims[5::160],
        *(spelling for claim in claims[7::2000] for spelling in _respellings(claim)),
        *(claim | {"price": str(Decimal(claim["price"]) + 5)} for claim in claims[11::3500]),
    ]


def damaged(market: Market, claims: list[Record]) -> list[Record]:
    """Invalid records. Those that share an ID with a good claim put it in conflict."""
    return [
        *(market.claim(day) | {field: value} for day, (field, value) in enumerate(_INVALID_VALUES * 2, start=40)),
        *({field: value for field, value in claim.items() if field != "quantity"} for claim in claims[13::10_000]),
    ]


def odd_reverts(market: Market, claims: list[Record], reverts: list[Record]) -> list[Record]:
    repeated = reverts[3::60]
    second_reverts = [market.revert(revert["claim_id"], day=180) for revert in reverts[5::150]]
    orphans = [market.revert(market.new_id(), day) for day in range(20, 180, 20)]
    before_their_claim = [market.revert(claim["id"], day=2) for claim in claims[2000::8000]]
    of_conflicted_claims = [market.revert(claims[11]["id"], day=3)]
    conflicting = [revert | {"timestamp": '"2025-06-30"'} for revert in reverts[7::600]]
    invalid = [market.revert('"unknown"', day=90), market.revert(claims[17]["id"], day=4) | {"timestamp": "null"}]
    return repeated + second_reverts + orphans + before_their_claim + of_conflicted_claims + conflicting + invalid


def _respellings(claim: Record) -> list[Record]:
    ndc = claim["ndc"].strip('"')
    labeler, product, package = ndc[:5], ndc[5:9], ndc[9:]
    hyphenated = [
        f"{labeler[1:]}-{product}-{package}",
        f"{labeler}-{product[1:]}-{package}",
        f"{labeler}-{product}-{package[1:]}",
        f"{labeler}-{product}-{package}",
        f"0{labeler}-{product}-{package}",
    ]
    moment = datetime.fromisoformat(claim["timestamp"].strip('"')).replace(tzinfo=UTC)
    eastern = moment.astimezone(timezone(timedelta(hours=-5)))
    return [
        *(claim | {"ndc": f'"{form}"'} for form in hyphenated),
        claim | {"timestamp": f'"{eastern.isoformat(" ", "milliseconds")}"'},
        claim | {"id": claim["id"].upper(), "npi": claim["npi"].replace('"', '" ', 1), "channel": '"retail"'},
        {field.upper(): value for field, value in claim.items()},
    ]
