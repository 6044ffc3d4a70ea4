import re

import pytest
from hypothesis import given, strategies
from markdown_it import MarkdownIt

from hippo.errors import ConfigError
from hippo.markdown import escape
from qa.reports.page import render_report
from qa.request import QaRequest
from scripts import qa_reference
from tests.support.pages import Page
from tests.support.qa_builds import HOSTILE, SCORE, rows

MARKDOWN = MarkdownIt("commonmark").enable(["table", "strikethrough"])


def tags(markdown):
    return re.findall(r"<(\w+)", MARKDOWN.render(markdown))


def test_the_header_and_verdict_come_before_the_tables(qa):
    parameters = {"version": "v2_4", "provider_types": ["ASC", "Hospital"], "filter_payer_ids": ["76", "7"]}

    report = qa.check("int_combined", rows(**{SCORE: 0}), **parameters).markdown

    top = report[: report.index("\n| ")]
    for line in (
        "**Version:** v2_4",
        "**Schema:** tq_dev.internal_dev_csong_cld_v2_4",
        "**Checkpoint:** int_combined",
        "**Provider types:** Hospital, ASC",
        "**Payer filter:** 7; 76",
        "They don't filter these checks",
        "## This checkpoint: FLAGGED",
        "**no_rate_share**",
    ):
        assert line in top
    assert report.startswith("# Do not release: Choice PPO (1) of Payer 76 has no non-outlier rate")
    assert tags(report).count("table") == 5


def test_a_long_table_is_cut_with_a_count_of_the_rest(qa):
    checked = qa.check("int_combined", [row for network in range(40) for row in rows(network_id=network)])

    assert checked.markdown.count("| Choice PPO |") == 25
    assert "And 15 more" in checked.markdown
    assert len(checked.sections["networks"]["rows"]) == 40


def test_null_and_empty_segments_are_shown(qa):
    report = qa.check("rate_object_space", rows(provider_type=None, bill_type="")).markdown

    assert "| (null) | (empty) | 1 | 100.00% |" in report


def test_hostile_text_stays_text_in_paths_markdown_and_html(qa):
    def check(text):
        table = rows(network_name=text, provider_type=text, canonical_method_rate_type=text, **{SCORE: 3})
        return qa.check("int_combined", table, filter_payer_ids=[text], build_id=text)

    hostile, harmless = check(HOSTILE), check("harmless")

    assert hostile.folder.parent == harmless.folder.parent
    assert re.fullmatch(r"cld_v1_h[0-9a-f]{12}_\d{8}T\d{6}Z", hostile.folder.name)
    assert tags(hostile.markdown) == tags(harmless.markdown)
    assert HOSTILE.replace("\n", " ") in Page(MARKDOWN.render(hostile.markdown)).text
    page = Page((hostile.folder / "overview.html").read_text())
    assert page.active_content == []
    assert HOSTILE.replace("\n", " ") in Page(served := render_report("a_report.md", hostile.markdown)).text
    assert ("<script" in served, served.count("<a ")) == (False, 1)
    assert HOSTILE in page.text


@given(strategies.text("a_*`[]()<>&|\\~!#;:/ é\n"))
def test_any_text_survives_markdown(text):
    html = MARKDOWN.render(f"| a |\n| - |\n| x {escape(text)} x |")

    assert re.findall(r"<(\w+)", html) == ["table", "thead", "tr", "th", "tbody", "tr", "td"]
    assert f"x {text} x".replace("\n", " ") in Page(html).text


@pytest.mark.parametrize("name", ["schema_name", "version", "sub_version", "db_conn_name", "checkpoint"])
@pytest.mark.parametrize("text", [HOSTILE, 'a"b', "../up", "a\nb", "trino://user:secret@host"])
def test_a_hostile_identifier_is_refused_without_being_repeated(name, text):
    with pytest.raises(ConfigError, match=name) as raised:
        QaRequest.parse(**{"version": "v1", name: text})

    assert text not in str(raised.value)


@pytest.mark.parametrize("emptied", [None, "", "  "])
def test_an_emptied_field_never_becomes_another_table_s_name(emptied):
    assert QaRequest.parse(version="v1", schema_name=emptied).schema_name == ""
    with pytest.raises(ConfigError, match="sub_version must be"):
        QaRequest.parse(version="v1", sub_version=emptied)


def test_the_reference_of_flags_is_current():
    assert qa_reference.PAGE.read_text() == qa_reference.reference(), "Run `make qa-reference`."
