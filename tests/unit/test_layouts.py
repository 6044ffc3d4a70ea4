"""Layouts and packings that a feed file can describe."""

import bz2
import gzip
import json
import random
from decimal import Decimal

import pyarrow as pa
import pytest

from hippo.errors import SourceError
from hippo.sources.formats import FORMATS, Format
from hippo.sources.readers import lines
from tests.support.ledger import NDC, NPI, claim
from tests.support.partner_files import HEADER, PRICES, ROWS, TOTAL, by_column, reasons, rules, table, text, total
from tests.support.reading import parquet, read, read_many, workbook, zipped

POSITIONS = "format: fixed\ncolumns: {REF: 1-4, NPI: 5-14, NDC: 15-25, DAY: 26-35, UNITS: 36-38, COST: 39-46}\n"
LINES = [f"{ref:4}{npi}{ndc}{day}{units:>3}{cost:>8}Secret  " for ref, npi, ndc, day, units, cost in ROWS]
FIXED = "".join(f"{line}\n" for line in LINES)
TRAILED = POSITIONS + "skip_rows: 1\ntrailer: {starts_with: TRL, count_field: 4-8, amount_field: 9-17}"
NAMED = f"columns: [{', '.join(HEADER)}]\n"
JSON = json.dumps([dict(zip(HEADER, row, strict=True)) for row in ROWS])


def zstd(content):
    return pa.compress(content.encode(), "zstd", asbytes=True)


READ = {
    "fixed": ("a", FIXED, POSITIONS),
    "fixed, from Windows": ("a", FIXED.replace("\n", "\r\n\r\n").encode("utf-8-sig") + b"\x1a", POSITIONS),
    "fixed, without a last line end": ("a", FIXED[:-1], POSITIONS),
    "fixed, with accents": ("a", FIXED.replace("K1 ", "Ké1"), POSITIONS),
    "fixed, counted in bytes": ("a", FIXED.replace("K1  ", "Ké1"), POSITIONS + "encoding: latin-1"),
    "fixed, in EBCDIC": ("a", FIXED.encode("cp037"), POSITIONS + "encoding: cp037"),
    "fixed and trimmed": ("a", FIXED.replace("Secret  ", "", 1), POSITIONS + "trimmed_lines: true"),
    "fixed, with a trailer": ("a", f"HDR\n{FIXED}TRL00003   149.75\n", TRAILED),
    "no header": ("a", text(ROWS, "*"), NAMED + 'delimiter: "*"'),
    "no header or delimiter": ("a", text(ROWS, "|"), NAMED),
    "a header after all": ("a", text(), NAMED),
    "a sheet without a header": ("a", workbook(A=ROWS), NAMED),
    "unquoted": ("a", text(separator="|", DRUG=['"Fine" pen', '1/2"', '"']), "quoting: none"),
    "backslashes": ("a", text(DRUG=[r'"5\" pen, fine"', r'"C:\\"', r"\N"]), "quoting: backslash"),
    "a long cell": ("a", text(NOTE=["", "", "x" * 300_000]), ""),
    "an alias": ("a", text().replace("COST", "Net Cost"), "aliases: {cost: [PAID, NET COST]}"),
    "an alias in JSON": ("a.json", JSON.replace("COST", "PAID", 1), "aliases: {COST: PAID}"),
    "an optional column": ("a", text(), "keep: {plan: PLAN}\noptional_columns: PLAN"),
    "bzip2": ("a.csv.bz2", bz2.compress(text()[:50].encode()) + bz2.compress(text()[50:].encode()), ""),
    "zstd": ("a.json.zst", zstd(JSON[:50]) + zstd(JSON[50:]), ""),
    "a zip": ("a.zip", zipped({"a.csv": text(), "__MACOSX/._a.csv": "x", "README.txt": "x", "d/": ""}), ""),
    "a zip by another name": ("a.dat", zipped({"a.csv.gz": gzip.compress(text().encode())}), ""),
}


@pytest.mark.parametrize("case", READ)
def test_a_layout_gives_the_same_claims(case):
    name, content, more = READ[case]
    assert total(content, name, rules(more)) == TOTAL


REFUSED = {
    "a shifted line": (FIXED.replace("K2 ", "K2"), POSITIONS, "line 2: it has 53 characters, .* trimmed_lines"),
    "bytes for characters": (FIXED.replace("K2  ", "Ké2"), POSITIONS, "line 2: .* encoding: latin-1"),
    "positions past the end": (FIXED, POSITIONS.replace("46", "99"), "columns end at 99"),
    "a cut line": (FIXED[:-12], POSITIONS + "trimmed_lines: true", "line 3: .* cut off"),
    "no line ends": ("".join(LINES), POSITIONS, "several records"),
    "nothing": ("\n", POSITIONS, "is empty"),
    "no trailer": (f"HDR\n{FIXED}", TRAILED, "doesn't end with a trailer"),
    "a wrong count": (f"HDR\n{FIXED}TRL00004   149.75\n", TRAILED, "line 5: the trailer counts 4"),
    "undeclared positions": (FIXED, "", "no header row.* columns, or use format: fixed"),
    "too few names": (text(table(NAME=["Secret"] * 3)[1:]), NAMED, "7 fields, not 6. Check that columns names"),
    "a leading quote": (text(separator="|", DRUG=["a", '"Secret" pen', "b"]), "", "line 3: .* quoting: none"),
    "a backslash": (text(DRUG=["a", r'"5\" Secret"', "b"]), "", "line 3: .* quoting: backslash"),
    "a renamed column": (text().replace("COST", "PAID"), "", "no column COST.* aliases"),
    "cut bzip2": (bz2.compress(text().encode())[:-5], "", "bzip2 data is damaged"),
    "cut zstd": (zstd(text())[:-5], "", "zstd data is damaged"),
    "a cut zip": (zipped({"b.csv": text()})[:-5], "", "zip data is damaged"),
    "an empty zip": (zipped({}), "", "holds no data file"),
    "a stray member": (zipped({"b.csv": text(), "c.txt": "Secret"}), "", "a/c.txt has no header row"),
    "a zip in a zip": (zipped({"b.zip": zipped({"c.csv": text()})}), "", "inside a zip"),
    "a zipped Delta table": (zipped({"_delta_log/0.json": "{}", "b.csv": text()}), "", "a Delta table"),
}


@pytest.mark.parametrize("case", REFUSED)
def test_a_refusal_names_the_cause_or_the_missing_key(case):
    content, more, cause = REFUSED[case]
    with pytest.raises(SourceError, match=cause) as refusal:
        read(content, name="a", rules=rules(more))
    assert "Secret" not in str(refusal.value)


@pytest.mark.parametrize(
    "pack", [zstd, lambda it: zipped({"a": it}), lambda it: zipped({"a": zstd(it)})], ids=["zstd", "zip", "both"]
)
def test_a_file_that_unpacks_too_far_is_refused(pack):
    with pytest.raises(SourceError, match="unpacks to over 200 times"):
        read(pack(text(NOTE=["x" * 2**19] * 3) * 16), name="a", rules=rules())


def test_a_damaged_zip_is_read_whole_or_refused():
    content, chance, damaged = zipped({"a.csv": text()}), random.Random(1), []
    for _ in range(300):
        damaged.append(bytearray(content))
        damaged[-1][chance.randrange(len(content))] ^= 1 << chance.randrange(8)
    for file in read_many(map(bytes, damaged), name="a.zip", rules=rules()):
        assert file.error or sum(row["price"] for row in file.rows) == TOTAL


def test_positions_run_on_through_a_zip_of_several_formats():
    members = {
        "b.json": json.dumps([claim(2), claim(3)]),
        "a.xlsx": workbook(A=[list(claim(1)), list(claim(1).values())]),
    }
    assert read(zipped(members), name="a.zip").values("position", "id") == [(str(n), claim(n)["id"]) for n in (1, 2, 3)]


def test_fixed_width_lines_keep_their_numbers_across_pieces(monkeypatch):
    monkeypatch.setattr(lines, "_READ_BYTES", 70)
    found = read(f"HDR\n{FIXED}\n\n{FIXED}TRL00006   299.50", name="a", rules=rules(TRAILED))
    assert found.values("position", "line") == list(zip("123456", "234789", strict=True))


def test_overpunched_amounts_carry_their_sign():
    content, cents = text(COST=["0125{", "072E", "13000"]), "{column: COST, implied_decimals: 2%s}"
    assert total(content, under=rules(price=cents % ", overpunch: true")) == TOTAL
    assert reasons(content, under=rules(price=cents % "")) == ["needs_overpunch", "needs_overpunch", None]
    signs = [[f"K{sign}", *ROWS[0][1:5], f"65{sign}", "9999"] for sign in "{ABCDEFGHI}JKLMNOPQR"]
    under = rules(price="{sum: [COST, BASE], overpunch: true}")
    prices = [row["price"] - 9999 for row in read(text([[*HEADER, "BASE"], *signs]), name="a", rules=under).rows]
    assert prices == [*range(650, 660), *range(-650, -660, -1)]


def test_a_word_for_nothing_is_empty_only_once_it_is_declared():
    content, summed = text(COPAY=["NULL", r"\N", "1"]), "{sum: [COST, COPAY], default: 0}"
    assert reasons(content, under=rules(price=summed)) == ["needs_empty_values", "needs_empty_values", None]
    assert total(content, under=rules(r"empty_values: [NULL, '\N']", price=summed)) == TOTAL + 1


@pytest.mark.parametrize("suffix", ["parquet", "csv", "json"])
def test_a_partition_folder_stands_for_a_column(suffix):
    rows = [[cell for name, cell in zip(HEADER, row, strict=True) if name != "DAY"] for row in table()]
    content = {"parquet": parquet(by_column(rows)), "csv": text(rows), "json": JSON.replace("DAY", "X")}[suffix]
    found = read(content, name=f"t/day=2024-05-06 07%3A00/part-0.{suffix}", rules=rules())
    assert set(found.values("timestamp")) == {("2024-05-06 07:00:00+00:00",)}
    null = f"t/DAY=__HIVE_DEFAULT_PARTITION__/part-0.{suffix}"
    assert reasons(content, null) == ["missing_field"] * 3


def test_codes_and_statuses_may_have_a_databases_zeros():
    columns = by_column(table()) | {"NPI": pa.array([Decimal(NPI)] * 3, pa.decimal128(38, 10))}
    columns["NDC"] = pa.array([Decimal(NDC)] * 3, pa.decimal128(20, 2))
    under = rules("", ndc="{column: NDC, pad: true}", npi="{column: NPI, pad: true}")
    assert set(read(parquet(columns), name="a", rules=under).values("npi", "ndc")) == {(NPI, NDC)}
    under = rules("status: {column: SIGN, paid: [1], reversal: [-1]}")
    found = read(text(SIGN=["1.0", "1.00", "-1.0"]), name="a", rules=under)
    assert [row.get("price") for row in found.rows[:2]] == list(map(Decimal, PRICES[:2]))
    assert found.rows[2]["table"] == "reverts"


def test_one_line_registers_a_format(monkeypatch):
    monkeypatch.setitem(FORMATS, "events", Format("json_cells:read_json", (".events",)))
    assert read([claim(1)], name="a.events.gz").values("id") == [(claim(1)["id"],)]
