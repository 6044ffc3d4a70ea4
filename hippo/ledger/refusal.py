"""The one error that names every file that a run can't publish."""

from typing import NamedTuple

from hippo.db.statements import Row
from hippo.errors import DataError, FilesQuarantined, PublicationHeld, SourceError
from hippo.ledger.entry import SetAside

_REASONS_GIVEN = 100  # at most, because a message is kept in logs and in an orchestrator's state


class Hold(NamedTuple):
    rule: str
    message: str
    paths: list[str]  # of the files that it is about
    counts: dict[str, int]
    replaced: str | None = None  # the hash of the file whose records would be dropped
    may_accept: bool = True  # whether --accept-anomalies publishes despite it

    def described(self) -> Row:
        return {"rule": self.rule, "paths": self.paths, **self.counts}


def of_run(set_aside: list[SetAside], holds: list[Hold], details: list[str], quarantine_helps: bool) -> DataError:
    """For a run that publishes nothing."""
    lines = _capped([file.reason for file in set_aside])
    malformed = [file.path for file in set_aside if file.cause == "malformed"]
    counts: dict[str, object] = {}
    if malformed:
        counts = {"unreadable_files": len(malformed), "paths": malformed}
        remedy = " To publish the other files now, pass --quarantine." if quarantine_helps else ""
        lines.insert(0, f"Nothing was published, because {_files(len(malformed))} can't be read.{remedy}")
    if holds:
        reasons = _capped([hold.message for hold in holds])
        remedy = "To publish the files as they are, pass --accept-anomalies."
        remedies = [remedy] if all(hold.may_accept for hold in holds) else []
        details = ["Publication is held, and nothing changed.", *reasons, *details, *remedies]
        counts["holds"] = [hold.described() for hold in holds]
    message = "\n".join(filter(None, [*lines, " ".join(details)]))
    return (SourceError if malformed else PublicationHeld)(message, counts=counts)


def of_quarantine(set_aside: list[SetAside]) -> DataError:
    """For a run that publishes the rest."""
    lines = [
        file.reason if file.path in file.reason else f"{file.path}: {file.reason}"  # a hold may name no single file
        for file in set_aside
    ]
    opening = f"Quarantined {_files(len(set_aside))}, which the next run will try again. The other files count."
    counts = {"quarantined_files": len(set_aside), "paths": [file.path for file in set_aside]}
    return FilesQuarantined("\n".join([opening, *_capped(lines)]), counts=counts)


def _files(count: int) -> str:
    return f"{count:,} file{'s' * (count != 1)}"


def _capped(reasons: list[str]) -> list[str]:
    reasons = list(dict.fromkeys(reasons))
    more = len(reasons) - _REASONS_GIVEN
    return reasons[:_REASONS_GIVEN] + ([f"And {more:,} more; --json lists them all."] if more > 0 else [])
