"""Stop a run that looks more like an accident than a delivery."""

from collections.abc import Iterator

from hippo import contracts
from hippo.db.statements import Connection, Row, Statements
from hippo.errors import PublicationHeld
from hippo.ledger.reconcile import Effect
from hippo.sources.contract import CONTRACT

SQL = Statements(__file__)
_FILES_NAMED = 5


def check(db: Connection, revision: int, effect: Effect) -> None:
    if reasons := [*_scope_loss(effect), *_sample_mix(db, revision), *_untrusted_records(db, revision, effect)]:
        raise PublicationHeld(
            f"Publication is held, and nothing changed. {' '.join(reasons)} "
            "Correct the files, or pass --accept-anomalies to publish them as they are."
        )


def _scope_loss(effect: Effect) -> Iterator[str]:
    leaving, in_scope = effect.changes["claims_leaving_scope"], effect.before.in_scope_claims
    if CONTRACT.holds.claims_leaving_scope.exceeded(leaving, in_scope):
        yield f"The new pharmacy snapshot takes {leaving:,} of {in_scope:,} claims out of scope."


def _sample_mix(db: Connection, revision: int) -> Iterator[str]:
    sample = list(contracts.load("sample.yaml")["files"].values())
    before, after = (SQL.one(db, "sample_mix", revision=at, sample=sample) for at in (revision - 1, revision))
    if all(after.values()) and not all(before.values()):
        yield (
            f"The ledger would mix {after['sample_files']:,} files of the synthetic sample with "
            f"{after['other_files']:,} others; give the sample a HIPPO_HOME of its own."
        )


def _untrusted_records(db: Connection, revision: int, effect: Effect) -> Iterator[str]:
    together = {key: sum(file[key] for file in effect.new_files) for key in ("records", "invalid", "conflicted")}
    suspects = [file for file in effect.new_files if _suspect(file)]
    if not suspects and _suspect(together):
        suspects = [together | {"path": "the new files together"}]
    for file in suspects[:_FILES_NAMED]:
        yield (
            f"Of {file['records']:,} records in {file['path']}, {file['invalid']:,} are invalid "
            f"and {file['conflicted']:,} in conflict."
        )
    if len(suspects) > _FILES_NAMED:
        yield f"{len(suspects) - _FILES_NAMED:,} more files are like these."
    if suspects and (reasons := SQL.column(db, "invalid_reasons", revision=revision)):
        yield f"Invalid records by reason: {', '.join(reasons)}."


def _suspect(counts: Row) -> bool:
    return CONTRACT.holds.untrusted_records.exceeded(counts["invalid"] + counts["conflicted"], counts["records"])
