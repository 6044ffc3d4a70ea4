"""A time reads the same in a column of one shape, which is cut, as in a mixed one, which is matched."""

import random
import re

import pytest

from hippo.sources.columns import strings
from hippo.sources.contract import CONTRACT
from hippo.sources.validation.times import timestamps


@pytest.mark.parametrize(
    ("format", "example", "moment"),
    [
        ("%m/%d/%Y %H:%M:%S", "03/01/2024 17:05:09", "2024-03-01 17:05:09"),
        ("%m/%d/%y %I:%M %p", "3/1/24 5:05 pm", "2024-03-01 17:05:00"),
        ("%d-%b-%Y", "01-Mar-2024", "2024-03-01 00:00:00"),
        ("%Y%m%d%H%M%S.%f%z", "20240301170509.5+0100", "2024-03-01 16:05:09.500000"),
        ("%d.%m.%Y 00:00", "01.03.2024 00:00", "2024-03-01 00:00:00"),
        ("%d.%m.%Y", "2024-03-01", "2024-03-01 00:00:00"),
        (None, "20240301T1705", "2024-03-01 17:05:00"),
        (None, "20240301", "2024-03-01 00:00:00"),
    ],
)
def test_a_time_reads_the_same_whatever_else_its_column_holds(format, example, moment):
    def read(texts):
        return timestamps(strings(["x", *texts])[1:], CONTRACT.reading, format).values.to_pylist()

    seeded = random.Random(7)

    def sometimes_another(digit):
        return seeded.choice("0123456789") if seeded.random() < 0.2 else digit[0]

    alike = [example, *(re.sub(r"\d", sometimes_another, example) for _ in range(300))]
    moments = read(alike)
    assert str(moments[0]) == f"{moment}+00:00"
    assert None in moments
    assert moments == read([*alike, "soon"])[:-1]
