"""Two builds' tables, row by row."""

import math
from statistics import fmean
from typing import Any

from hippo.errors import ConfigError
from hippo.settings import Settings
from qa.config import SCORED, SPINE, Config, load_config, report_store
from qa.history import PastBuild, find_named
from qa.names import Names
from qa.request import QaRequest
from qa.results import Row
from qa.sql import render
from qa.tables import open_table
from qa.tables.base import Table

_EXAMPLES = 10
_KINDS = ("added", "removed", "changed")


def diff_builds(settings: Settings, old: str, new: str, checkpoint: str, **location: str | None) -> Row:
    """`location` is a `parquet_dir` or `db_conn_name` that overrides where both builds' tables were."""
    config, store = load_config(), report_store(settings)
    if checkpoint not in config.checkpoint_names:
        raise ConfigError(f"Unknown checkpoint. Pass one of {', '.join(config.checkpoint_names)}.")
    builds = [find_named(store, name) for name in (old, new)]
    before, after = (_request(past, location) for past in builds)
    if len({None if each.parquet_dir else each.db_conn_name for each in (before, after)}) > 1:
        raise ConfigError("The builds' tables are on different engines, so they can't be joined. Copy one over.")
    stage = config.checkpoint(checkpoint).like or checkpoint
    with open_table(settings, before, checkpoint) as old_table:
        old_side = _side(old_table, config, stage)
    with open_table(settings, after, checkpoint) as table:
        new_side = _side(table, config, stage)
        if new_side["source"] == old_side["source"]:
            raise ConfigError(
                f"Both builds read {table.name}, which holds only its present rows. Compare each with another month."
            )
        columns = [name for name in new_side["rates"] if name in old_side["rates"]]
        for side in (old_side, new_side):
            side["rates"] = [side["rates"][name] for name in columns]
        networks, examples = (
            table.fetch(render("diff", old=old_side, new=new_side, part=part, examples=_EXAMPLES))
            for part in ("networks", "examples")
        )
    names = Names.of(*(result for past in reversed(builds) for result in past.results.values()))
    for row in (*networks, *examples):
        row["network"] = names.pair((row["payer_id"], row["network_id"]), "").name
    middle = [ratio for row in networks if (ratio := row.pop("middle_of_all")) is not None]
    return {
        "old": builds[0].build,
        "new": builds[1].build,
        "checkpoint": checkpoint,
        "columns": columns,
        **{kind: sum(row[kind] for row in networks) for kind in _KINDS},
        "median_ratio": fmean(middle) if middle else None,
        "networks": sorted(networks, key=lambda row: (-sum(row[kind] for kind in _KINDS), row["network"])),
        "examples": [_example(row, columns) for row in examples],
    }


def _request(past: PastBuild, location: dict[str, str | None]) -> QaRequest:
    build = past.build
    if not any(location.values()):
        location = {"parquet_dir": build.parquet_dir, "db_conn_name": build.db_conn_name}
    if not any(location.values()):
        raise ConfigError(f"{build.folder} doesn't say where its tables are. Pass --parquet-dir or --db-conn-name.")
    return QaRequest.parse(**build.model_dump(include={"schema_name", "version", "sub_version"}), **location)


def _side(table: Table, config: Config, stage: str) -> dict[str, Any]:
    shape, roles = table.shape, table.shape.find_roles(config.columns)
    if "roid" not in roles:
        raise ConfigError(f"{table.name} has no column {config.columns['roid'][0]}. HIPPO_QA_CONFIG can rename it.")
    side: dict[str, Any] = {
        role: table.as_text(roles[role]) if role in roles else "CAST(NULL AS VARCHAR)"
        for role in ("roid", "payer_id", "network_id")
    }
    if stage in SCORED:
        rates = {"canonical_rate": roles["canonical_rate"]} if "canonical_rate" in roles else {}
    else:
        rates = {name: name for name in config.rated_columns if stage != SPINE and shape.has(name)}
    return side | {"source": shape.source, "rates": {name: shape.quoted(own) for name, own in rates.items()}}


def _example(row: Row, columns: list[str]) -> Row:
    place = row.pop("place")
    # JSON has no NaN.
    odd = {name: str(value) for name, value in row.items() if isinstance(value, float) and not math.isfinite(value)}
    return row | odd | {"column": None if place is None else columns[place]}
