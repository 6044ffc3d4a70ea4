"""Which build a checkpoint belongs to, and that build's folder.

Checkpoints start at once on machines that share only the store, so they agree through two kinds of write-once key:
`.builds/<parameters>/<build ID>` names a build's folder, and `.builds/started/<timestamp>` gives a second to one build.
"""

import hashlib
import json
import re
from datetime import UTC, datetime, timedelta
from typing import Any
from uuid import uuid4

from hippo.storage import Store
from qa.request import CHECKPOINTS, QaRequest
from qa.results import Build
from qa.write_once import write_once

_PARAMETERS = {"schema_name", "version", "sub_version", "provider_types", "filter_payer_ids"}
_LONGEST_PAYER_FILTER = 40
# One fixed ID, so that checkpoints which find no build to join at the same moment start the same one.
_UNNAMED = "unnamed"


def find_build(store: Store, request: QaRequest, new_id: str) -> Build:
    """`new_id` names a build that the request starts without naming. A retry passes the same one."""
    parameters = request.model_dump(include=_PARAMETERS)
    index = f".builds/{_digest(parameters)}"
    build_id = request.build_id or (new_id if CHECKPOINTS[0] in request.checkpoints else None)
    if build_id is None:
        builds = [Build.model_validate_json(store.read(entry.key) or b"") for entry in store.list(index)]
        if builds:
            return max(builds, key=lambda build: started(build.folder))
        build_id = _UNNAMED

    key = f"{index}/{_digest(build_id)}"
    entry = store.read(key)
    if entry is None:
        folder = f"cld_{request.version}_{payer_filter(request.filter_payer_ids)}_{_claim_timestamp(store)}"
        entry = write_once(store, key, Build(build_id=build_id, folder=folder, **parameters).model_dump_json().encode())
    return Build.model_validate_json(entry)


def payer_filter(payer_ids: list[str]) -> str:
    if not payer_ids:
        return "all"
    joined = "-".join(payer_ids)
    readable = joined != "all" and all(re.fullmatch("[A-Za-z0-9]+", payer) for payer in payer_ids)
    return joined if readable and len(joined) <= _LONGEST_PAYER_FILTER else f"h{_digest(payer_ids)[:12]}"


def started(folder: str) -> str:
    """The folder's timestamp, which orders builds."""
    return folder.rpartition("_")[2]


def _claim_timestamp(store: Store) -> str:
    moment, claimant = datetime.now(UTC), uuid4().hex.encode()
    while True:
        timestamp = f"{moment:%Y%m%dT%H%M%SZ}"
        if write_once(store, f".builds/started/{timestamp}", claimant) == claimant:
            return timestamp
        moment += timedelta(seconds=1)


def _digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:32]
