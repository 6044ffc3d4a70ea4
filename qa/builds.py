"""Which build a checkpoint belongs to, and that build's folder.

Checkpoints start at once on machines that share only the store, so they agree through two kinds of write-once key:
`.builds/<parameters>/<build ID>` names a build's folder, and `.builds/started/<timestamp>` gives a second to one build.
"""

import hashlib
import json
import re
from datetime import UTC, datetime, timedelta
from typing import Any

from hippo.storage import Store
from qa.request import QaRequest
from qa.results import Build

_PARAMETERS = {"schema_name", "version", "sub_version", "provider_types", "filter_payer_ids"}
_LONGEST_PAYER_FILTER = 40
# One fixed ID, so that checkpoints which find no build to join at the same moment start the same one.
_UNNAMED = "unnamed"


def find_build(store: Store, request: QaRequest, new_id: str) -> Build:
    """`new_id` names a build that the request starts without naming. A retry passes the same one."""
    # Where the tables are is part of a build, so that a run on other tables can't overwrite its reports.
    parameters = request.model_dump(include={*_PARAMETERS, "parquet_dir" if request.parquet_dir else "db_conn_name"})
    index = f".builds/{_digest(parameters)}"
    build_id = new_id if request.starts_build else request.build_id
    if not build_id:
        if builds := [_read(store, entry.key) for entry in store.list(index)]:
            return max(builds, key=lambda build: started(build.folder))
        build_id = _UNNAMED

    return _start(store, f"{index}/{_digest(build_id)}", Build(build_id=build_id, folder="", **parameters))


def with_spare_folder(store: Store, build: Build) -> Build:
    """For a run that finds the build's tables gone. It must not overwrite the figures that later builds need."""
    return _start(store, f".builds/gone/{build.folder}", build)


def _start(store: Store, key: str, build: Build) -> Build:
    if store.read(key) is None:
        folder = f"cld_{build.version}_{payer_filter(build.filter_payer_ids)}_{_claim_timestamp(store)}"
        store.create(key, build.model_copy(update={"folder": folder}).model_dump_json().encode())
    return _read(store, key)


def payer_filter(payer_ids: list[str]) -> str:
    if not payer_ids:
        return "all"
    joined = "-".join(payer_ids)
    readable = joined != "all" and all(re.fullmatch("[A-Za-z0-9]+", payer) for payer in payer_ids)
    return joined if readable and len(joined) <= _LONGEST_PAYER_FILTER else f"h{_digest(payer_ids)[:12]}"


def started(folder: str) -> str:
    """The folder's timestamp, which orders builds."""
    return folder.rpartition("_")[2]


def _read(store: Store, key: str) -> Build:
    return Build.model_validate_json(store.read(key) or b"")


def _claim_timestamp(store: Store) -> str:
    moment = datetime.now(UTC)
    while not store.create(f".builds/started/{(timestamp := moment.strftime('%Y%m%dT%H%M%SZ'))}", b""):
        moment += timedelta(seconds=1)
    return timestamp


def _digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:32]
