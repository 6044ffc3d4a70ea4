"""Every record that came in is accounted for, and few enough of them are invalid, in conflict or unmatched."""

from hippo.db.statements import Statements
from qa.claims.revision import Revision
from qa.results import Result, Row, Section, column
from qa.wording import listed, portion, share

SQL = Statements(__file__)
_KINDS = ("claims", "reverts")
_FEWEST_NEW = 10  # fewer are chance, even in a small delivery
_OUTCOMES = ("canonical", "repeated", "in_conflict", "invalid")


def check_accounting(revision: Revision, result: Result) -> None:
    rows = []
    for kind in _KINDS:
        counts = {name: revision.outcomes[kind][name] for name in _OUTCOMES}
        records, accounted = _records(revision.findings, kind), sum(counts.values())
        rows.append({"kind": kind, "records_in": records, **counts, "unaccounted": records - accounted})
        if records != accounted:
            message = f"{records:,} records of {kind} came in, and {accounted:,} are accounted for. Run `hippo verify`."
            result.flag("unaccounted", message)
    result.row_count = sum(row["records_in"] for row in rows)
    result.sections.append(
        Section(
            name="accounting",
            title="Records in and accounted for",
            description="Canonical records count. Repeated ones are duplicates, or lost a resolved conflict.",
            columns=[
                column("kind", "key"),
                *(column(name, "number") for name in ("records_in", *_OUTCOMES, "unaccounted")),
            ],
            rows=rows,
        )
    )


def check_figures(revision: Revision, result: Result) -> None:
    stored = revision.outcomes["claims"]
    if differing := [name for name, value in stored.items() if value != revision.published.get(name, value)]:
        message = f"analytics.claims doesn't add up to the published {listed(differing)}. Run `hippo verify`."
        result.flag("unaccounted", message)


def check_shares(revision: Revision, result: Result) -> None:
    published, findings = revision.published, revision.findings
    claims, reverts = published["in_scope_claims"] + published["out_of_scope_claims"], published["canonical_reverts"]
    conflicts = published["conflicted_ids"]
    orphans = _count(findings, finding="revert_targets", detail="orphan")
    records = sum(_records(findings, kind) for kind in _KINDS)
    shares = {
        "invalid_share": ("Invalid", published["invalid_records"], records, "record"),
        "conflict_share": ("In conflict", conflicts, claims + reverts + conflicts, "ID"),
        "orphan_share": ("Without a claim", orphans, reverts, "revert"),
        "out_of_scope_share": ("Out of scope", published["out_of_scope_claims"], claims, "claim"),
    }
    rows = []
    for code, (meaning, part, whole, noun) in shares.items():
        most = getattr(revision.config.claims_thresholds, code)
        rows.append({"check": code, "count": part, "of": whole, "share": share(part, whole), "limit": float(most)})
        if part > most * whole:
            # No view holds the claims that are out of scope.
            query = None if code == "out_of_scope_share" else revision.query(SQL.compose(f"rows_of_{code}"))
            result.flag(code, f"{meaning}: {portion(part, whole, noun)}, above {most:%}.", query=query)
    columns = [
        column("check", "key"),
        *(column(name, "number") for name in ("count", "of")),
        column("share", "share"),
        column("limit", "share", "Flags above"),
    ]
    result.sections.append(Section(name="shares", title="Records left out", columns=columns, rows=rows))


def check_new_records(revision: Revision, result: Result) -> None:
    """A bad day vanishes among millions, so each feed's new files are held to the same limits on their own."""
    rows = SQL.all(revision.db, "new_records", revision=revision.number) if revision.number > 1 else []
    for row in rows:
        shares = {
            "invalid_share": ("invalid", row["invalid"], row["records"], "record"),
            "conflict_share": ("in conflict", row["in_conflict"], row["records"], "record"),
            "orphan_share": ("without a claim", row["unmatched"], row["reverts"], "revert"),
            "out_of_scope_share": ("out of scope", row["out_of_scope"], row["claims"], "claim"),
        }
        for code, (meaning, part, whole, noun) in shares.items():
            most = getattr(revision.config.claims_thresholds, code)
            if part >= _FEWEST_NEW and part > most * whole:
                result.flag(
                    code, f"New in the feed {row['feed']}, {meaning}: {portion(part, whole, noun)}, above {most:%}."
                )
    if rows:
        columns = [column("feed", "key"), *(column(name, "number") for name in list(rows[0])[1:])]
        result.sections.append(Section(name="new_records", title="New records by feed", columns=columns, rows=rows))


def _records(findings: list[Row], kind: str) -> int:
    return sum(_count(findings, kind=kind, finding=finding) for finding in ("valid_records", "invalid_records"))


def _count(findings: list[Row], **wanted: str) -> int:
    return sum(finding["count"] for finding in findings if wanted.items() <= finding.items())
