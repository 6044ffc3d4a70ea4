"""`hippo qa accept`: record that the changes in a build are intended."""

from collections.abc import Sequence
from datetime import UTC, datetime

from hippo.errors import ConfigError
from hippo.settings import Settings
from qa.approvals import Acceptance, Approval, in_words
from qa.causes import Cause
from qa.config import report_store
from qa.history import PastBuild, acceptance_key, find_named
from qa.publish import write_verdict
from qa.results import Row


def accept_build(settings: Settings, name: str, reason: str, causes: Sequence[str] = ()) -> Row:
    """Accept the named causes, or all. Once none is left the build is released, and the next one's baseline."""
    if not reason.strip():
        raise ConfigError("Say why the build's changes are right: --reason TEXT.")
    store = report_store(settings)
    past = find_named(store, name)
    if past.status == "failed":
        raise ConfigError(f"{name} failed, so it can't be accepted. Repair it, or waive the flag, and check it again.")
    chosen = [_named_cause(past, each) for each in causes] or past.verdict.causes
    findings = [finding for cause in chosen for finding in cause.findings]
    given: Row = {"reason": reason.strip(), "actor": settings.actor_name, "at": datetime.now(UTC)}
    words = [in_words(each.result.checkpoint, each.flag, each.segment) for each in findings]
    approvals = [Approval(code=each.flag.code, seen=each.segment, **given) for each in findings]
    if earlier := past.acceptance:
        approvals[:0] = earlier.approvals
    acceptance = Acceptance(
        flags=[*dict.fromkeys([*(earlier.flags if earlier else []), *words])], approvals=approvals, **given
    )
    store.write(acceptance_key(past.build), acceptance.model_dump_json(indent=1).encode())
    write_verdict(accepted := PastBuild(store, past.build))
    return accepted.listing() | accepted.verdict.flat() | {"accepted_flags": words}


def _named_cause(past: PastBuild, name: str) -> Cause:
    """By its number, its segment or its flag's code."""
    causes = past.verdict.causes
    if name.isascii() and name.isdigit():
        found = causes[int(name) - 1 : int(name)] if int(name) else []
    else:
        found = [cause for cause in causes if name.casefold() in _names(cause)]
    if len(found) == 1:
        return found[0]
    listing = "".join(f"\n  {number}. {cause.what}" for number, cause in enumerate(causes, 1))
    advice = f"Pass the number of one:{listing}" if causes else "The build has no causes."
    raise ConfigError(f"--cause {name!r} matches {len(found)} causes of this build, so nothing was accepted. {advice}")


def _names(cause: Cause) -> set[str]:
    segment = cause.first.segment
    return {name.casefold() for name in (cause.what, str(cause), cause.first.flag.code, segment.name, *segment.aliases)}
