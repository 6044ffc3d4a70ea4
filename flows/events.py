"""The events that tell automations about a new revision or an alert. Each names its ledger."""

from contextlib import suppress
from typing import Any
from uuid import UUID

import httpx
from prefect import get_client
from prefect.events import Event

from hippo.alerts import Alert
from hippo.errors import HippoError, safe_errors
from hippo.ledger import announcements
from hippo.ledger_name import ledger_name
from hippo.settings import Settings

PUBLISHED = "hippo.revision.published"
LEDGER_LABEL = "hippo.ledger"


def announce_revisions(settings: Settings, run_key: str, flow_run_id: object) -> None:
    """The run's revision, and any that earlier runs left. What can't be sent now is left for the next run."""
    with suppress(HippoError), safe_errors():
        for revision, fingerprint in announcements.unannounced(settings, run_key, "prefect"):
            ledger = ledger_name(settings)
            resource = _resource(ledger, f"revision.{ledger}.{revision}", f"Revision {revision}")
            payload = {"revision": revision, "ledger": ledger}
            # Two runs may send this at once. Prefect drops the second event that has an ID.
            if not _send(flow_run_id, event=PUBLISHED, resource=resource, payload=payload, id=UUID(fingerprint[:32])):
                return
            announcements.mark_announced(settings, revision, "prefect")


def announce_alert(flow_run_id: object, alert: Alert, ledger: str, link: str | None) -> bool:
    resource = _resource(ledger, f"ledger.{ledger}", alert.title)
    payload = {"title": alert.title, "message": alert.message, "ledger": ledger, "link": link}
    return _send(flow_run_id, event=f"hippo.{alert.kind}", resource=resource, payload=payload)


def _send(flow_run_id: object, **fields: Any) -> bool:
    """Prefect's `emit_event` sends in the background, and never says whether the server took the event."""
    flow_run: Any = {"prefect.resource.id": f"prefect.flow-run.{flow_run_id}", "prefect.resource.role": "flow-run"}
    event = Event(**fields, related=[flow_run] if flow_run_id else [])
    try:
        with get_client(sync_client=True) as client:
            client.request("POST", "/events", json=[event.model_dump(mode="json")])
    except httpx.HTTPError:
        return False
    return True


def _resource(ledger: str, identity: str, name: str) -> dict[str, str]:
    return {"prefect.resource.id": f"hippo.{identity}", "prefect.resource.name": name, LEDGER_LABEL: ledger}
