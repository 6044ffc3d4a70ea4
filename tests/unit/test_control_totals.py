"""Totals in a trailer or a control file."""

import pytest

from hippo.errors import SourceError
from tests.support.partner_files import TOTAL, by_column, rules, table, text, total
from tests.support.reading import parquet, read, zipped

TRAILER = "trailer: {starts_with: TRL, count_field: 2, amount_field: 3}\n"
CONTROL = 'trailer: {file: "{stem}.ctl", count_field: 1, amount_field: 2}\n'
STATUS = "status: {column: KIND, paid: P, reversal: R, ignore: J}\n"
MIXED = text(separator="|", KIND=["J", "R", "P"])


@pytest.mark.parametrize("declared", ["149.75", "$135.25", "137.25", "122.750"])
def test_a_total_may_have_reversals_negative_and_leave_out_ignored_rows(declared):
    assert read(f"{MIXED}TRL|3|{declared}\n", name="a", rules=rules(TRAILER + STATUS)).rows


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (
            f"{MIXED}TRL|3|149.76",
            r"line 5: .* 149\.76, but .* 149\.75 as written, and to 135\.25 with reversals negative",
        ),
        (f"{MIXED}TRL|3|149.75".replace("130.00", "l30.00"), "cells that are not numbers: 1"),
        (f"{MIXED}TRL|3", r"field 3 of the trailer is not an amount \(missing_field\)"),
    ],
)
def test_another_total_fails_the_file_with_both_sums(content, cause):
    with pytest.raises(SourceError, match=cause):
        read(content, name="a", rules=rules(TRAILER + STATUS))


def test_a_total_is_read_like_its_field():
    punched = rules(TRAILER, price="{column: COST, implied_decimals: 2, overpunch: true}")
    assert total(text(COST=["125{", "72E", "1300{"]) + "TRL,3,001497E", under=punched) == TOTAL
    assert total(text() + "TRL,3,90", under=rules(TRAILER.replace("}", ", amount_of: quantity}"))) == TOTAL


def test_rejected_rows_are_in_the_total():
    content = text(COPAY=["", "1", "2"], NDC=["x", "00002323401", "00002323401"]) + "TRL,3,152.75"
    assert len(read(content, name="a", rules=rules(TRAILER, price="{sum: [COST, COPAY]}")).rows) == 3


@pytest.mark.parametrize("control", ["3|149.75", "rows,paid\r\n3,149.75\r\n\r\n", "\ufeff3\t149.75\n", "0003   149.75"])
def test_the_last_line_of_a_control_file_is_the_trailer(control):
    assert total(parquet(by_column(table())), "a", rules(CONTROL).with_control(control.encode())) == TOTAL


@pytest.mark.parametrize(
    ("control", "cause"),
    [
        (None, r"in/a\.csv\.gz has no control file a\.ctl"),
        (b"", "is not a count"),
        (b"4|149.75", r"in/a\.ctl: the trailer counts 4"),
        (b"3|1", "total is 1.00"),
        (b"x" * 2**17, "too large for a control file"),
    ],
    ids=["missing", "empty", "count", "total", "large"],
)
def test_a_file_needs_a_control_file_that_agrees(control, cause):
    with pytest.raises(SourceError, match=cause):
        read(text(), name="in/a.csv.gz", rules=rules(CONTROL).with_control(control))


def test_a_control_file_lies_beside_a_zip_or_inside_it():
    parts = {"x.csv": text(table()[:2]), "y.csv": text([table()[0], *table()[2:]])}
    assert total(zipped(parts), "a.zip", rules(CONTROL).with_control(b"3|149.75")) == TOTAL
    assert total(zipped(parts | {"x.ctl": "1|12.5", "Y.CTL": "2|137.25"}), "a.zip", rules(CONTROL)) == TOTAL
    with pytest.raises(SourceError, match="has no control file"):
        total(zipped(parts | {"x.ctl": "1|12.5"}), "a.zip", rules(CONTROL))
    with pytest.raises(SourceError, match=r"y\.ctl has no data file"):
        total(zipped({"x.csv": text(), "x.ctl": "3|149.75", "y.ctl": "1|1"}), "a.zip", rules(CONTROL))
