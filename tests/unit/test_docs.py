"""The manual names every command, option and setting, and its links lead somewhere."""

import importlib
import re
from pathlib import Path

import pytest
import typer

from hippo.settings import EnvironmentSettings
from hippo_cli.main import app

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
MANUAL = "\n".join(page.read_text() for page in PAGES)


def commands(command, path):
    if not hasattr(command, "commands"):
        yield path, command
    for name, child in getattr(command, "commands", {}).items():
        if not child.hidden:
            yield from commands(child, f"{path} {name}")


def undocumented(names):
    return sorted({name for name in names if not re.search(rf"{re.escape(name)}(?![\w-])", MANUAL)})


def test_every_command_and_option_is_documented():
    found = dict(commands(typer.main.get_command(app), "hippo"))
    options = [name for command in found.values() for p in command.params for name in p.opts if name.startswith("--")]

    assert "hippo db grants" in found
    assert undocumented([*found, *options]) == []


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
