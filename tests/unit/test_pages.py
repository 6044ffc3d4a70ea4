import re
from decimal import Decimal

import pytest

from hippo.pages import bar_chart, column_chart, formats, line_chart
from hippo.pages.cards import with_cards
from tests.support.pages import HOSTILE, Page

CHARTS = [bar_chart, column_chart, line_chart]


@pytest.mark.parametrize("chart", CHARTS)
def test_a_chart_is_only_a_drawing_and_its_labels_stay_text(chart):
    page = Page(chart([HOSTILE, "nul\x00"], {HOSTILE: [Decimal("1234.5"), None], "other": [2, 3]}, show=formats.money))
    assert page.active_content == []
    assert f"{HOSTILE}, {HOSTILE}: 1,234.50" in page.text


@pytest.mark.parametrize("chart", CHARTS)
@pytest.mark.parametrize("values", [[], [0], [None], [5], [-3, 4]])
def test_a_chart_of_little_data_draws_the_same_every_time(chart, values):
    first, second = (chart([str(value) for value in values], {"value": values}) for _ in range(2))
    assert first.count("<svg") == 2
    assert first == second


def test_numbers_keep_their_digits_and_round_half_away_from_zero():
    assert formats.money(Decimal("12345678901234567.125")) == "12,345,678,901,234,567.13"
    assert formats.money(Decimal("-0.125")) == "\N{MINUS SIGN}0.13"
    assert [formats.number(value, signed=True) for value in (0, 1000)] == ["0", "+1,000"]
    assert formats.percent(Decimal("0.011179746")) == "1.12%"
    assert [formats.compact(value) for value in (0, 100, 20_000, 1_250_000)] == ["0", "100", "20k", "1.25M"]


def test_each_cell_carries_its_column_s_title_for_narrow_screens():
    head = '<thead><tr><th colspan="2">Chain</th><th class="number">Claims &amp; <b>more</b></th></tr></thead>'
    body = '<tr><td>a</td><td>b</td><td>1</td></tr><tr><td colspan="2">Total</td><td class="number">1</td></tr>'

    titles = re.findall(r'data-title="(.*?)"', with_cards(f"<table>{head}{body}</table>"))

    assert titles == ["Chain", "Chain", "Claims &amp; more", "Chain", "Claims &amp; more"]
