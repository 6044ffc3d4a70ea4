"""What `hippo qa` prints for people."""

from typing import TYPE_CHECKING, Any

from hippo_cli.output import plain, print_json, print_table, stdout

if TYPE_CHECKING:
    from qa.outcome import Outcome

_STYLES = {"pass": "bold green", "flagged": "bold yellow", "failed": "bold red"}
_STYLES |= {"release": "bold green", "incomplete": "bold yellow", "hold": "bold red"}
_MOST_NETWORKS = 25


def print_outcome(outcome: "Outcome", json: bool) -> None:
    if json:
        print_json(outcome.flat())
        return
    if (last := outcome.summaries[-1]).verdict:
        print_verdict(last.model_dump())
        stdout.print()
    for summary in outcome.summaries:
        rows = "" if summary.row_count is None else f", {summary.row_count:,} rows"
        status = f"{summary.status} and accepted" if summary.accepted else summary.status
        stdout.print(f"{summary.checkpoint}: {status}{rows}", style=_STYLES[summary.status])
        _indented([*summary.lines, summary.report_path])


def print_verdict(build: dict[str, Any]) -> None:
    stdout.print(plain(build["headline"]), style=_STYLES[build["verdict"]], soft_wrap=True)
    _indented([f"{number}. {cause}" for number, cause in enumerate(build["causes"], 1)])
    _indented([f"Note: {note}" for note in build["build_notes"]])
    stdout.print(plain(f"Build {build['build_id']}, sub-version {build['sub_version']}"), soft_wrap=True)
    stdout.print(plain(f"Page: {build['page_path']}"), soft_wrap=True)


def _indented(lines: list[str]) -> None:
    for line in lines:
        stdout.print(plain(f"  {line}"), soft_wrap=True)


def print_diff(diff: dict[str, Any]) -> None:
    from hippo.pages.formats import money
    from qa.wording import times

    def counts(row: dict[str, Any]) -> list[str]:
        return [*(f"{row[kind]:,}" for kind in ("added", "removed", "changed")), times(row["median_ratio"])]

    def rate(value: Any) -> str:
        return value if isinstance(value, str) else money(value)

    compared = ", ".join(["roid", *diff["columns"]])
    title = f"{diff['checkpoint']}, from {diff['old'].sub_version} to {diff['new'].sub_version}, on {compared}"
    if not (networks := diff["networks"]):
        stdout.print(plain(f"{title}: no differences."), soft_wrap=True)
        return
    rows = [[row["network"], *counts(row)] for row in networks[:_MOST_NETWORKS]]
    if len(networks) > _MOST_NETWORKS:
        rows.append([f"{len(networks) - _MOST_NETWORKS:,} more, in --json"])
    columns = ["Network", "Added", "Removed", "Changed", "Median ratio"]
    print_table(title, columns, [*rows, ["Total", *counts(diff)]], numeric=4)
    stdout.print("Examples", style="bold")
    _indented(
        [
            f"{row['roid']} {row['kind']} in {row['network']}"
            + (f": {row['column']} from {rate(row['old_rate'])} to {rate(row['new_rate'])}" if row["column"] else "")
            for row in diff["examples"]
        ]
    )
