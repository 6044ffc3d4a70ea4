"""A notification, as `hippo.notify` sends it."""

from pydantic import BaseModel


class Alert(BaseModel, frozen=True):
    """Holds counts and names, never record content."""

    kind: str  # such as feed.overdue, which Prefect gets as the event hippo.feed.overdue
    title: str
    message: str = ""
    # Key that stops later runs from sending the same alert. Without one, each run sends it once.
    matter: str | None = None
