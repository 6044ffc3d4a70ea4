"""The event that tells automations about a new revision."""

from prefect.events import emit_event

PUBLISHED = "hippo.revision.published"


def announce_publication(revision: int) -> None:
    emit_event(
        PUBLISHED,
        resource={"prefect.resource.id": f"hippo.revision.{revision}", "prefect.resource.name": f"Revision {revision}"},
        payload={"revision": revision},
    )
