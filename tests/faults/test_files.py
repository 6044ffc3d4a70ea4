"""Files as other systems and spreadsheets write them, through the real command."""

import gzip
import json
import os
import resource
import shutil
import subprocess

import pyarrow as pa
import pytest

from hippo import audit
from hippo.sources.contract import CONTRACT
from tests.support.command import HIPPO, run_here
from tests.support.ledger import NPI, OTHER_NPI, PHARMACIES, Ledger, claim, revert, write
from tests.support.reading import parquet, with_xml, workbook

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("faults")]


def lines(records, end="\n", **options):
    return "".join(json.dumps(record, **options) + end for record in records)


def halves(text):
    return gzip.compress(text[:50].encode()) + gzip.compress(text[50:].encode())


JSON_FORMS = {
    "plain.json": json.dumps,
    "compact.json": lambda records: json.dumps(records, separators=(",", ":")),
    "pretty.json": lambda records: json.dumps(records, indent="\t", sort_keys=True).replace("\n", "\r\n"),
    "bom.json": lambda records: json.dumps(records).encode("utf-8-sig"),
    "powershell.JSON": lambda records: json.dumps(records, indent=4).encode("utf-16"),
    "keys.json": lambda records: json.dumps([{key.upper(): it for key, it in one.items()} for one in records]),
    "escaped.json": lambda records: json.dumps(records).replace("-", "\\u002d"),
    "lines.json": lines,
    "blank-lines.ndjson": lambda records: "\r\n" + lines(records, "\r\n \r\n"),
    "no-last-newline.jsonl": lambda records: lines(records).strip(),
    "jq.json": lambda records: lines(records, indent=2),
    "array.json.gz": lambda records: gzip.compress(json.dumps(records).encode()),
    "two-members.jsonl.gz": lambda records: halves(lines(records)),
    "unpacked-by-a-browser.jsonl.gz": lines,
}


SHEETS = {
    "excel.csv": f"\ufeffMarch list;\r\n;\r\n Chain ;NPI\r\nsaint;{NPI}\r\n;\r\nhealth;{OTHER_NPI}\r\n",
    "unicode.txt": PHARMACIES.replace(",", "\t").encode("utf-16"),
    "list.csv.gz": gzip.compress(PHARMACIES.encode()),
    "list.xlsx": workbook(A=[["id", "chain", "city"], [NPI, "saint", "Reno"], [int(OTHER_NPI), "health"]]),
}


@pytest.fixture
def trial(scenarios):
    with scenarios("first_run").trial() as trial:
        yield trial


def test_every_form_of_a_file_gives_the_same_records(trial, tmp_path):
    claims = [claim(1, price=0.1), claim(2, price=1234.56, npi=OTHER_NPI), claim(3, quantity=0.5)]
    pharmacies = [{"npi": NPI, "chain": "saint"}, {"npi": OTHER_NPI, "chain": "health"}]
    files = [
        {name: form(records) for name, form in JSON_FORMS.items()}
        for records in (pharmacies, claims, [revert(8, 1), revert(9, 3)])
    ]
    ledger = Ledger(trial.settings, tmp_path)
    result = ledger.deliver(files[0] | SHEETS, *files[1:])
    assert (result["gross_value"], result["non_reversed_value"]) == ("1244.660000", "1234.560000")
    assert (result["invalid_records"], result["conflicted_ids"]) == (0, 0)
    counts = ledger.rows("SELECT DISTINCT kind, valid_records FROM evidence.files ORDER BY 1")
    assert counts == [("claims", 3), ("pharmacies", 2), ("reverts", 2)]


def test_odd_characters_in_invalid_records_reach_the_evidence(trial, tmp_path):
    ledger = Ledger(trial.settings, tmp_path)
    texts = ["\0", "\ud800", "a\tb\n\\.\n\\N", "😀" * 500]
    ledger.deliver(PHARMACIES, [claim(number, ndc=text, **{text: 1}) for number, text in enumerate(texts)])
    assert ledger.rows("SELECT position, field FROM quality.record_issues ORDER BY 1") == [
        (position, "ndc") for position in (1, 2, 3, 4)
    ]
    assert audit.verify(trial.settings)["ok"]


ONE = json.dumps([claim(1)])
REFUSALS = [
    ("pharmacy", "a.csv", PHARMACIES + "1.23457E+09,x\n", "row 4: a spreadsheet turned the NPI into scientific"),
    ("pharmacy", "a.csv", "npi;chain\n1,23457E+09;x\n", "row 2: a spreadsheet turned the NPI into scientific"),
    ("pharmacy", "a.csv", "npi,chain\n123456789,x\n", "row 2: the NPI has 9 digits, not 10; a spreadsheet may have"),
    ("pharmacy", "a.xlsx", workbook(A=[["npi", "chain"], [123456789, "x"]]), "stripped a leading zero"),
    ("pharmacy", "a.json", [{"npi": 1111111111, "chain": "x"}], "row 1: the npi is not a JSON string"),
    ("pharmacy", "a.csv", f"npi,chain\n{NPI},\n", "row 2: there is no chain"),
    ("pharmacy", "a.csv", f"npi,chain\n{NPI},Doña\n".encode("cp1252"), "line 2: the text is in an unknown encoding"),
    ("pharmacy", "a.json", ONE, "holds claims, not pharmacies"),
    ("pharmacy", "a.json", json.dumps({"list": [{"npi": NPI, "chain": "x"}]}), "wrapped in an outer object"),
    ("claim", "a.json", [revert(1, 2)], "holds reverts, not claims"),
    ("revert", "a.json", ONE, "holds claims, not reverts"),
    ("claim", "a.csv", PHARMACIES, "has no column id, ndc, price, quantity, timestamp"),
    ("claim", "a.xml", ONE, "is not a kind of file that holds claims"),
    ("claim", "a.json", ONE.replace("10", '"Doña"').encode("cp1252"), "line 1: the text is in an unknown encoding"),
    ("claim", "a.json", ONE[:-1], "the file ends before the array does"),
    ("claim", "a.json", "", "is empty"),
    ("claim", "a.json.gz", gzip.compress(b""), "is empty"),
    ("claim", "a.jsonl.gz", b"", "the gzip data is damaged or cut off"),
    ("claim", "a.jsonl.gz", gzip.compress(lines([claim(1)]).encode())[:-4], "the gzip data is damaged or cut off"),
]


def test_a_file_that_cannot_be_read_fails_the_run_with_its_cause(trial, tmp_path):
    for number, (kind, name, content, cause) in enumerate(REFUSALS):
        path = write(tmp_path / str(number) / name, content)
        failed = run_here(["run", "--direct", f"--{kind}-dir={path.parent}"], trial.environment)
        assert (failed.code, str(path) in failed.stderr, cause in failed.stderr) == (3, True, True), failed
    assert audit.revisions(trial.settings)["revisions"] == []


def test_bytes_are_replayed_as_the_format_in_which_they_were_staged(trial, tmp_path):
    claims = write(tmp_path / "claims/a.json", ONE)
    command = ["run", "--direct", f"--claim-dir={claims.parent}"]
    assert "empty pharmacy list" in run_here(command, trial.environment).stderr
    shutil.copy(claims, claims.with_suffix(".csv"))
    pharmacies = write(tmp_path / "pharmacies/a.csv", PHARMACIES)
    assert run_here([*command, f"--pharmacy-dir={pharmacies.parent}"], trial.environment).code == 0
    assert audit.verify(trial.settings)["ok"]


MEBIBYTE = 2**20
RECORD = CONTRACT.limits.record_characters


def under_caps(trial, kind, path, mebibytes=450):
    """Memory and CPU time are capped, by the system, at a small part of what reading it all would take."""

    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (mebibytes * MEBIBYTE,) * 2)
        resource.setrlimit(resource.RLIMIT_CPU, (30, 30))

    command = [*HIPPO, "run", "--direct", "--no-export", f"--{kind}-dir={path.parent}"]
    return subprocess.run(command, env=os.environ | trial.environment, preexec_fn=cap, capture_output=True, text=True)


def test_a_limit_on_address_space_is_met_or_named(trial):
    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (2_000_000 * 1024,) * 2)

    command, environment = [*HIPPO, *trial.arguments], os.environ | trial.environment
    result = subprocess.run(command, env=environment, preexec_fn=cap, capture_output=True, text=True)
    assert result.returncode == 0 or (result.returncode == 4 and "memory" in result.stderr), result.stderr


def endless(head, filler):
    """Gzip members that unpack to 20 GiB."""
    return gzip.compress(head) + gzip.compress(filler * (10 * MEBIBYTE // len(filler))) * 2048


HEADER = ",".join(claim(1)) + "\n"


def far_off_cell():
    far = b'<row r="2000000000"><c r="XFD2000000000"><v>1</v></c></row></sheetData>'
    return with_xml(workbook(A=[list(claim(1))]), b"</sheetData>", far)


def repeated(value, rows):
    column = pa.DictionaryArray.from_arrays(pa.repeat(0, rows), pa.array([value]))
    return parquet(dict.fromkeys(claim(1), column), store_schema=False, dictionary_pagesize_limit=2**22)


@pytest.mark.parametrize(
    ("kind", "name", "content", "cause"),
    [
        ("claim", "a.json.gz", lambda: endless(b"[", b" "), "unpacks to over 200 times its size"),
        ("pharmacy", "a.csv.gz", lambda: endless(b"npi,chain", b"\n"), "unpacks to over 200 times its size"),
        ("claim", "a.json", lambda: '[{"id": "' + "." * 50 * RECORD, "one record is over 1,048,576 characters"),
        ("claim", "a.json", lambda: '{"claims": [' + "{}," * 15 * RECORD, "one record is over 1,048,576 characters"),
        ("claim", "a.json", lambda: "[" * 10 * RECORD, "nested more than 64 levels deep"),
        ("claim", "a.csv", lambda: HEADER + "." * 50 * RECORD, "line 2 is over 1,048,576 characters"),
        ("claim", "a.csv", lambda: HEADER + '"' + "...\n" * 10 * RECORD, "characters. Check its quotes"),
        ("claim", "a.csv", lambda: HEADER + '"\n",' * 10 * RECORD, "line 2: the record is over 1,048,576 characters"),
        ("claim", "a.xlsx", far_off_cell, "there are over 1,048,576 rows"),
        ("claim", "a.parquet", lambda: repeated("." * RECORD, 10_000), "a value is over 2,048 bytes"),
        ("claim", "a.parquet", lambda: repeated("." * 2000, 1_000_000), "unpacks to over 1,000 times its size"),
    ],
    ids=[
        *("unpacked claims", "unpacked list", "long string", "long list", "nesting"),
        *("long line", "open quote", "long row", "far-off cell", "long values", "many values"),
    ],
)
def test_input_past_a_limit_is_refused_in_bounded_memory_and_time(trial, tmp_path, kind, name, content, cause):
    refused = under_caps(trial, kind, write(tmp_path / name, content()))
    assert (refused.returncode, cause in refused.stderr) == (3, True), refused.stderr


def test_awkward_input_below_the_limits_is_read_in_bounded_memory_and_time(trial, tmp_path):
    """Each of these would take hours if its cost grew with the square of its size."""
    size, usual = RECORD - 200, json.dumps(claim(1))
    awkward = [
        usual.replace(": 10", ": 10." + "0" * size),
        usual.replace(": 2", ": " + "9" * size),
        usual.replace(NPI, " " * size + NPI),
        usual.replace(":00:00", ":00:00." + "1" * size + "x"),
        usual.replace(", ", "," + " " * size, 1),
        usual[:-1] + ', "id": 1' * (size // 9) + "}",
        json.dumps(claim(1) | {f"k{number}": 0 for number in range(size // 14)}),
        json.dumps(claim(1, nested=[[[]]] * (size // 7))),
        " " * 8 * size + usual,
        *(json.dumps(claim(1, **{f"layout_{number}": 1})) for number in range(10_000)),
    ]
    ledger = Ledger(trial.settings, tmp_path)
    ledger.deliver(PHARMACIES)
    path = write(tmp_path / "claims/a.jsonl", "".join(f"{usual}\n{record}\n" for record in awkward))
    # This one goes on to publish, with DuckDB's threads. The cap counts their stacks and reserves, which vary by run.
    assert "Publication is held" in under_caps(trial, "claim", path, 700).stderr  # as they all conflict
    counts = ledger.rows("SELECT valid_records, invalid_records FROM evidence.files WHERE kind = 'claims'")
    assert counts == [(2 * len(awkward) - 3, 3)]
