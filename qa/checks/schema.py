"""The table has the baseline's columns and types."""

from qa.checks.scan import Scan
from qa.flags import Segment
from qa.results import Result
from qa.subject import NotChecked
from qa.wording import counted, listed


def check_schema(scan: Scan, result: Result) -> None:
    if not (baseline := scan.baselines.nearest):
        return
    if not baseline.table:
        raise NotChecked("Not checked for schema_changed: the baseline doesn't list its columns.")
    old, new = baseline.table.types, scan.shape.types
    changes = {name: "column removed" for name in old if name not in new}
    changes |= {
        name: f"retyped from {old[name]} to {kind}" for name, kind in new.items() if old.get(name, kind) != kind
    }
    changes |= {name: f"column added, of type {kind}" for name, kind in new.items() if name not in old}
    if changes:
        segments = [Segment(name=name, finding=change, place={"column": name}) for name, change in changes.items()]
        message = (
            f"{counted(len(changes), 'column')} changed since {scan.baselines.called(baseline)}. {listed(segments)}."
        )
        result.flag("schema_changed", message, segments)
