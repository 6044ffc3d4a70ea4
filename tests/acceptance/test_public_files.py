"""Public files, in the formats and layouts that partners use. None is part of this repository."""

import csv
import io
import json
from datetime import datetime
from decimal import Decimal
from pathlib import Path

import pytest

from hippo.errors import SourceError
from tests.support.ledger import NPI, PHARMACIES, Ledger, write
from tests.support.reading import parquet, read, workbook

DATA = Path(__file__).parents[3] / "shared/data"
pytestmark = pytest.mark.skipif(not DATA.is_dir(), reason="the public data is not in ../shared/data")


def as_csv(columns):
    text = io.StringIO()
    csv.writer(text).writerows([columns, *zip(*columns.values(), strict=True)])
    return text.getvalue()


def with_dates(columns):
    return columns | {"timestamp": list(map(datetime.fromisoformat, columns["timestamp"]))}


SAVED_AS = {
    "csv": as_csv,
    "xlsx": lambda columns: workbook(Data=[list(columns), *zip(*with_dates(columns).values(), strict=True)]),
    "parquet": lambda columns: parquet(with_dates(columns)),
}


@pytest.mark.slow
def test_the_exercise_data_gives_the_same_exports_in_every_format(new_settings, tmp_path):
    folder = DATA / "hippo-exercise"
    pharmacies = next(folder.glob("pharmacies/*")).read_bytes()
    kinds = [{path.name: path.read_bytes() for path in folder.glob(f"{kind}/*")} for kind in ("claims", "reverts")]

    def published(name, files):
        ledger = Ledger(new_settings(), tmp_path / name)
        result = ledger.deliver(pharmacies, *files, export=True)
        exported = {name: content for name, content in ledger.exported(1).items() if name.endswith(".csv")}
        return exported, result["invalid_records"], result["conflicted_ids"], result["non_reversed_value"]

    def columns(files):
        records = [record for content in files.values() for record in json.loads(content)]
        return {field: [record.get(field) for record in records] for field in records[0]}

    expected = published("json", kinds)
    assert (len(expected[0]), *expected[1:]) == (2, 3, 3, "289225734.600000")
    for suffix, save in SAVED_AS.items():
        assert published(suffix, [{f"all.{suffix}": save(columns(files))} for files in kinds]) == expected, suffix


@pytest.mark.parametrize(
    ("preset", "name", "npi", "separator", "price", "quantity", "claims"),
    [
        ("tuva", "tuva-pharmacy-claim.csv", "default", ",", "allowed_amount", "quantity", 291),
        ("cms-pde", "cms-pde.csv", "constant", "|", "TOT_RX_CST_AMT", "QTY_DSPNSD_NUM", 983),
    ],
)
def test_a_public_layout_loads_by_its_preset(ledger, preset, name, npi, separator, price, quantity, claims):
    path = (DATA / "claim-layouts" / name).resolve()
    definition = f"name: public\nfiles: {path}\npreset: {preset}\nfields:\n  npi: {{{npi}: {NPI}}}\n"
    result = ledger.deliver(PHARMACIES, feeds=[str(write(ledger.folder / "feed.yaml", definition))])

    rows = list(csv.DictReader(path.read_text().splitlines(), delimiter=separator))
    prices = [Decimal(row[price]) for row in rows if Decimal(row[quantity])]
    assert (result["in_scope_claims"], Decimal(result["gross_value"])) == (len(prices), sum(prices))
    assert (len(prices), result["invalid_records"], result["conflicted_ids"]) == (claims, len(rows) - claims, 0)


AWKWARD = {
    "claims-by-column.json": "is saved by column",
    "claims-double-encoded.json": "it was encoded twice",
    "claims-joined.jsonl": 2,
    "claims-utc-suffix.jsonl": 3,
    "pharmacies-joined.csv": 6,
    "pharmacies-empty-fill.xlsx": 6,
    "pharmacies-no-shared-strings.xlsx": 6,
    "pharmacies-strict.xlsx": 6,
}


@pytest.mark.parametrize("name", AWKWARD)
def test_an_awkward_file_is_read_or_named_for_what_it_is(name):
    arguments = (DATA / "awkward" / name).read_bytes(), name.partition("-")[0], name
    if isinstance(expected := AWKWARD[name], int):
        assert [row["table"] for row in read(*arguments).rows] == [arguments[1]] * expected
    else:
        with pytest.raises(SourceError, match=expected):
            read(*arguments)
