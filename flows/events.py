"""The events that tell automations about a new revision or an alert. Each names its ledger."""

from prefect.events import emit_event

from hippo.alerts import Alert

PUBLISHED = "hippo.revision.published"
LEDGER_LABEL = "hippo.ledger"


def announce_publication(ledger: str, revision: int) -> None:
    resource = _resource(ledger, f"revision.{ledger}.{revision}", f"Revision {revision}")
    emit_event(PUBLISHED, resource=resource, payload={"revision": revision, "ledger": ledger})


def announce_alert(alert: Alert, ledger: str, link: str | None) -> None:
    payload = {"title": alert.title, "message": alert.message, "ledger": ledger, "link": link}
    emit_event(f"hippo.{alert.kind}", resource=_resource(ledger, f"ledger.{ledger}", alert.title), payload=payload)


def _resource(ledger: str, identity: str, name: str) -> dict[str, str]:
    return {"prefect.resource.id": f"hippo.{identity}", "prefect.resource.name": name, LEDGER_LABEL: ledger}
