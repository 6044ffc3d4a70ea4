"""Synthetic sample data: made-up pharmacies, drugs and claims, with the dirt that real feeds have.

The ledger knows the sample by its hashes, so the bytes must be the same everywhere. That rules out gzip, whose output
depends on the zlib build, and every method of `Random` but the two that read the generator directly.
"""

from collections.abc import Iterable
from itertools import groupby
from pathlib import Path

from hippo.errors import file_errors
from hippo.sample import dirt
from hippo.sample.market import Market, Record
from hippo.sample.price_list import price_list


def write_sample(folder: Path) -> None:
    """Write `pharmacies`, `claims`, `reverts` and `nadac` into the folder."""
    market = Market()
    claims = market.claims()
    reverts = market.reverts(claims)
    contents = pharmacy_list(market)
    for month, records in groupby(claims, key=lambda claim: claim["timestamp"][1:8]):
        contents[f"claims/{month}.json"] = "[\n" + ",\n".join(map(_json, records)) + "\n]\n"
    contents |= {
        "claims/partner/resent.jsonl": _lines(map(_json, dirt.resent(claims))),
        "claims/partner/damaged.jsonl": _lines([*map(_json, dirt.damaged(market, claims)), *dirt.NOT_OBJECTS]),
        "claims/partner/late.json": _json(market.claim(day=9)) + "\n",
        "claims/partner/_SUCCESS": "",
        "reverts/reverts.jsonl": _lines(map(_json, reverts)),
        "reverts/odd.ndjson": _lines(map(_json, dirt.odd_reverts(market, claims, reverts))),
        "nadac/synthetic-price-list.csv": _lines(price_list(market.drugs)),
    }
    write_files(folder, contents)


def pharmacy_list(market: Market) -> dict[str, str]:
    rows = [f"{pharmacy.npi},{pharmacy.chain}" for pharmacy in market.pharmacies if pharmacy.listed]
    return {"pharmacies/pharmacies.csv": _lines(["npi,chain", *rows])}


def write_files(folder: Path, contents: dict[str, str]) -> None:
    with file_errors():
        for name, content in contents.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content.encode())


def _json(record: Record) -> str:
    return "{" + ", ".join([f'"{field}": {value}' for field, value in record.items()]) + "}"


def _lines(lines: Iterable[str]) -> str:
    return "\n".join(lines) + "\n"
