"""What people should hear of without looking. `hippo.notify` sends it."""

from pydantic import BaseModel


class Alert(BaseModel, frozen=True):
    """Holds counts and names, never record content."""

    kind: str  # such as feed.overdue, which Prefect gets as the event hippo.feed.overdue
    title: str
    message: str = ""
    # Names a matter that later runs will meet again, so that only the first speaks of it. None: each run does.
    matter: str | None = None
