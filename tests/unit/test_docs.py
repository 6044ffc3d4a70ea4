"""The manual names every command, option and setting, and its links lead somewhere."""

import importlib
import re
from pathlib import Path

import pytest

from hippo.settings import EnvironmentSettings
from scripts import feed_reference
from scripts.cli_reference import PAGE, reference
from tests.support.reading import feed_rules, read, zipped

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
MANUAL = "\n".join(page.read_text() for page in PAGES)


def undocumented(names):
    return sorted({name for name in names if not re.search(rf"{re.escape(name)}(?![\w-])", MANUAL)})


def test_the_command_reference_is_current():
    assert PAGE.read_text() == reference(), "Run `make cli-reference`."


def test_the_feed_reference_is_current():
    assert feed_reference.PAGE.read_text() == feed_reference.reference(), "Run `make cli-reference`."


def test_the_fixed_width_how_to_gives_its_total():
    page = (ROOT / "docs/how-to/read-a-fixed-width-file.md").read_text()
    content, definition, output = re.findall(r"(?s)```\w*\n(.*?)```", page)
    _, reversal, kept = rows = read(zipped({"march.dat": content}), name="a.zip", rules=feed_rules(definition)).rows
    assert [row["table"] for row in rows] == ["claims", "reverts", "claims"] and reversal["partner_id"] == "K00000001"
    assert output.split()[-3:] == ["Net", "value", f"{kept['price']:.2f}"]


def test_every_setting_is_documented():
    for path in ROOT.glob("[a-z]*/**/*.py"):
        if path.parts[len(ROOT.parts)] != "tests" and "(EnvironmentSettings)" in path.read_text():
            importlib.import_module(".".join(path.relative_to(ROOT).with_suffix("").parts))
    names = [f"HIPPO_{field.upper()}" for group in EnvironmentSettings.__subclasses__() for field in group.model_fields]

    assert "HIPPO_QA_CONFIG" in names
    assert undocumented(names) == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]
