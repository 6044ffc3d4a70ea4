"""Stop a run that looks more like an accident than a delivery."""

from collections.abc import Iterator
from decimal import Decimal
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple

from hippo import contracts
from hippo.db.statements import Connection, Row, Statements
from hippo.ledger.reconcile import Effect
from hippo.sources.rules import DEFAULT_FEED

SQL = Statements(__file__)
_THRESHOLDS = contracts.load("holds.yaml")
_SAMPLE = list(contracts.load("sample.yaml")["files"].values())


class Hold(NamedTuple):
    rule: str
    message: str
    paths: list[str]  # of the files that it is about
    counts: dict[str, int]
    replaced: str | None = None  # the hash of the file whose records would be dropped

    def described(self) -> Row:
        return {"rule": self.rule, "paths": self.paths, **self.counts}


def find(db: Connection, revision: int, effect: Effect) -> list[Hold]:
    """Call while the revision's change set stands."""
    return [
        *_scope_loss(db, revision, effect),
        *_sample_mix(db, revision),
        *_counted_twice(db, revision),
        *_untrusted_records(db, revision),
        *_dropped_records(db, revision),
    ]


def invalid_reasons(db: Connection, revision: int) -> list[str]:
    """A sentence on the revision's invalid records, if it has any."""
    invalid = SQL.column(db, "invalid_reasons", revision=revision)
    return [f"Invalid records by reason: {', '.join(invalid)}."] if invalid else []


def _exceeded(rule: str, count: int, whole: int) -> bool:
    return any(count > max(line["more_than"], Decimal(line["share"]) * whole) for line in _THRESHOLDS[rule])


def _scope_loss(db: Connection, revision: int, effect: Effect) -> Iterator[Hold]:
    leaving, in_scope = effect.changes["claims_leaving_scope"], effect.before.in_scope_claims
    if _exceeded("claims_leaving_scope", leaving, in_scope):
        yield Hold(
            "claims_leaving_scope",
            f"The new pharmacy snapshot takes {leaving:,} of {in_scope:,} claims out of scope.",
            SQL.column(db, "snapshot_paths", revision=revision),
            {"leaving": leaving, "in_scope": in_scope},
        )


def _sample_mix(db: Connection, revision: int) -> Iterator[Hold]:
    before, after = (SQL.one(db, "sample_mix", revision=at, sample=_SAMPLE) for at in (revision - 1, revision))
    if all(after.values()) and not all(before.values()):
        message = (
            f"The ledger would mix {after['sample_files']:,} files of the synthetic sample with "
            f"{after['other_files']:,} others; give the sample a HIPPO_HOME of its own."
        )
        yield Hold("sample_mix", message, [], after)


def _counted_twice(db: Connection, revision: int) -> Iterator[Hold]:
    for row in SQL.all(db, "under_two_feeds", revision=revision):
        message = (
            f"Under the feed {row['feed']}, {len(row['paths']):,} files that count under {row['other']} would count "
            f"twice, {row['paths'][0]} among them. A feed's name is permanent, and its files are its own."
        )
        yield Hold("counted_twice", message, row["paths"], {"files": len(row["paths"])})


def _untrusted_records(db: Connection, revision: int) -> Iterator[Hold]:
    """Judged by file and, where no single file stands out, by feed."""
    for feed, group in groupby(SQL.all(db, "new_files", revision=revision, sample=_SAMPLE), itemgetter("feed")):
        files = list(group)
        together = "the new files together" if feed == DEFAULT_FEED else f"the new files of the feed {feed}"
        singly = [hold for file in files for hold in _untrusted(file["path"], [file])]
        yield from singly or _untrusted(together, files)


def _untrusted(name: str, files: list[Row]) -> Iterator[Hold]:
    counts = {key: sum(file[key] for file in files) for key in ("records", "invalid", "conflicted")}
    if _exceeded("untrusted_records", counts["invalid"] + counts["conflicted"], counts["records"]):
        message = "Of {records:,} records in {name}, {invalid:,} are invalid and {conflicted:,} in conflict."
        paths = [file["path"] for file in files if file["invalid"] or file["conflicted"]]
        yield Hold("untrusted_records", message.format(name=name, **counts), paths, counts)


def _dropped_records(db: Connection, revision: int) -> Iterator[Hold]:
    for file in SQL.all(db, "replaced_files", revision=revision):
        path, dropped, records = file["path"], file["dropped"], file["records"]
        if _exceeded("records_dropped_by_replacement", dropped, records):
            message = f"The new version of {path} drops {dropped:,} of the {records:,} records that the old one had."
            counts = {"dropped": dropped, "records": records}
            yield Hold("records_dropped_by_replacement", message, [path], counts, file["sha256"])
