"""Write docs/qa-flags.md from the list of flags and the default thresholds."""

from collections.abc import Mapping
from pathlib import Path

from hippo import contracts
from qa.kinds import OF_A_BUILD, OF_THE_LEDGER, Kind

PAGE = Path(__file__).parents[1] / "docs" / "qa-flags.md"
_OPENING = """# QA flags

`make qa-reference` writes this page from the code. Each threshold is shown with its name in the
[configuration](qa-configuration.md#thresholds) and its default. [Checks](qa-checks.md) explains segments and samples.
Any flag stops a release. One of the kind "fails" also fails its checkpoint, and can't be accepted. One of the kind
"change" must be accepted before its build can be a baseline. Thresholds are strict: exactly 80% is not over 80%.
"""
_WITH_NAME = "{value} (`{name}`)"


def reference() -> str:
    defaults = contracts.load("qa.yaml")
    return "\n".join(
        [
            _OPENING,
            _table("A rate build", OF_A_BUILD, defaults["thresholds"]),
            _table("The claims suite", OF_THE_LEDGER, defaults["claims_thresholds"]),
        ]
    )


def _table(title: str, kinds: Mapping[str, Kind], thresholds: Mapping[str, float]) -> str:
    sorts = {code: "fails" if kind.fails else "change" if kind.change else "" for code, kind in kinds.items()}
    rows = (f"| `{code}` | {sorts[code]} | {kind.rule(thresholds, _WITH_NAME)} |\n" for code, kind in kinds.items())
    return f"## {title}\n\n| Flag | Kind | Raised when |\n|---|---|---|\n{''.join(rows)}"


if __name__ == "__main__":
    PAGE.write_text(reference())
