"""What someone has accepted in a build, and at which size."""

from datetime import datetime

from pydantic import BaseModel

from qa.flags import Flag, Segment


class Approval(BaseModel):
    code: str
    seen: Segment
    reason: str
    actor: str
    at: datetime

    def covers(self, flag: Flag, found: Segment) -> bool:
        """The same thing in the same place, at any stage, unless it has grown."""
        if flag.code != self.code or not self.seen.is_at(found):
            return False
        if self.seen.size and found.size:
            return self.seen.size.covers(found.size)
        return self.seen.finding == found.finding


class Acceptance(BaseModel):
    """The latest `hippo qa accept` of a build, with the approvals of them all."""

    reason: str
    actor: str
    at: datetime
    flags: list[str]  # what it was given for, in words
    approvals: list[Approval] = []

    def reason_for(self, checkpoint: str, flag: Flag, found: Segment) -> str | None:
        if given := next((each for each in reversed(self.approvals) if each.covers(flag, found)), None):
            return f"{given.reason} ({given.actor}, {given.at.date()})"
        # 0.3.0 recorded no sizes, only these words.
        if not found.size and in_words(checkpoint, flag, found) in self.flags:
            return f"{self.reason} ({self.actor}, {self.at.date()})"
        return None


def in_words(checkpoint: str, flag: Flag, found: Segment) -> str:
    return f"{checkpoint}: {flag.code}: {found if flag.segments else flag.message}"
