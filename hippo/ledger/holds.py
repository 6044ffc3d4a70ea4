"""Stop a run that looks more like an accident than a delivery."""

from collections.abc import Iterator
from decimal import Decimal
from itertools import groupby
from operator import itemgetter
from pathlib import Path

from hippo import contracts
from hippo.db.columns import copy_to_engine
from hippo.db.engine import Engine, EngineStatements
from hippo.db.statements import Connection, Row, Statements
from hippo.ledger import file_groups, readings
from hippo.ledger.core.revision import Effect
from hippo.ledger.refusal import Hold
from hippo.sources.feed import DEFAULT_FEED, Feed
from hippo.storage import Store

SQL = Statements(__file__)
COMPUTED = EngineStatements(Path(__file__).with_name("holds_computed"))
_THRESHOLDS = contracts.load("holds.yaml")
_SAMPLE = list(contracts.load("sample.yaml")["files"].values())


class Inspection:
    """Checks a revision that is not committed yet, while DuckDB still has the tables that computed it."""

    def __init__(self, db: Connection, store: Store, engine: Engine, effect: Effect) -> None:
        self.db, self.store, self.engine, self.effect, self.revision = db, store, engine, effect, effect.revision
        self.files = {row["file_id"]: row for row in SQL.all(db, "changed_files", revision=self.revision)}
        self.has_feeds = any(file["feed"] != DEFAULT_FEED for file in self.files.values())
        self.new_files = [file for file in self.files.values() if file["arrives"]]

    def holds(self, accept_anomalies: bool) -> list[Hold]:
        """`accept_anomalies` skips every check but that for changed IDs, which would count resent rows twice."""
        if found := list(self._changed_identity()):
            return found
        checks = (
            self._scope_loss,
            self._closed_month_loss,
            self._sample_mix,
            self._counted_twice,
            self._rebills_without_order,
            self._untrusted_records,
            self._ambiguous_rows,
            self._dropped_records,
            self._undeclared_replacements,
            self._ungrouped_replacements,
            self._changed_scale,
        )
        return [] if accept_anomalies else [hold for check in checks for hold in check()]

    def _changed_identity(self) -> Iterator[Hold]:
        for feed in sorted({file["feed"] for file in self.new_files} - {DEFAULT_FEED}):
            used = (readings.load_rules(self.store, name) for name in SQL.column(self.db, "rules_of_feed", feed=feed))
            if len({rules.identity.signature for rules in used}) > 1:
                message = (
                    f"The feed {feed} has changed how it identifies or orders rows (id, match, claim_id or order), so "
                    "a row that is sent again would count twice. Run with --reread, which reads its published files "
                    "with the new feed file."
                )
                if SQL.first(self.db, "purged_file", feed=feed):
                    message += " Its purged files can't be read again, so withdraw those or undo the change."
                yield Hold("changed_identity", message, self._paths_of(feed), {}, may_accept=False)

    def _scope_loss(self) -> Iterator[Hold]:
        leaving, in_scope = self.effect.changes["claims_leaving_scope"], self.effect.before.in_scope_claims
        if _exceeded("claims_leaving_scope", leaving, in_scope):
            message = f"The new pharmacy list takes {leaving:,} of {in_scope:,} claims out of scope. Is it complete?"
            yield Hold("claims_leaving_scope", message, self._lists(), {"leaving": leaving, "in_scope": in_scope})

    def _closed_month_loss(self) -> Iterator[Hold]:
        if not self.effect.changes["claims_leaving_scope"]:
            return
        for row in COMPUTED.all(self.engine, "closed_months_losing"):
            message = (
                f"The new pharmacy list takes {row['claims']:,} claims of the closed month {row['month']:%Y-%m} out of "
                "scope. To end a pharmacy from a date on, keep its row and give it an effective_to."
            )
            yield Hold("closed_month_leaving_scope", message, self._lists(), {"leaving": row["claims"]})

    def _sample_mix(self) -> Iterator[Hold]:
        revisions = (self.revision - 1, self.revision)
        before, after = (SQL.one(self.db, "sample_mix", revision=at, sample=_SAMPLE) for at in revisions)
        if all(after.values()) and not all(before.values()):
            message = (
                f"The ledger would mix {after['sample_files']:,} files of the synthetic sample with "
                f"other files ({after['other_files']:,}). Give the sample a HIPPO_HOME of its own."
            )
            yield Hold("sample_mix", message, [], after)

    def _counted_twice(self) -> Iterator[Hold]:
        for row in SQL.all(self.db, "under_two_feeds", revision=self.revision):
            message = (
                f"Under the feed {row['feed']}, {len(row['paths']):,} files that count under {row['other']} would "
                f"count twice, {row['paths'][0]} among them. If the feed was renamed, give it its old "
                "name again. Otherwise give each feed a folder of its own."
            )
            yield Hold("counted_twice", message, row["paths"], {"files": len(row["paths"])})

    def _rebills_without_order(self) -> Iterator[Hold]:
        feeds = ((file["file_id"], self._definition(file)) for file in self.new_files)
        same_id = [id_ for id_, feed in feeds if feed and feed.status and not (feed.match or feed.reversals.claim_id)]
        for row in COMPUTED.all(self.engine, "rebills", files=same_id) if same_id else ():
            path = self.files[row["file_id"]]["path"]
            message = (
                f"In {path}, {row['ids']:,} IDs are paid again after a reversal, or reversed twice, and nothing tells "
                "which row came last. In the feed file, set reversals.order to the column with the time of each row."
            )
            yield Hold("rebills_without_order", message, [path], {"ids": row["ids"]})

    def _untrusted_records(self) -> Iterator[Hold]:
        """By file and, where no single file stands out, by feed."""
        conflicted = {row["file_id"]: row["rows"] for row in COMPUTED.all(self.engine, "conflicted_rows")}
        real = (file for file in self.new_files if file["sha256"] not in _SAMPLE)  # the sample's are dirty on purpose
        counted = (file | {"conflicted": conflicted.get(file["file_id"], 0)} for file in real)
        for feed, group in groupby(counted, itemgetter("feed")):
            files = list(group)
            together = "the new files together" if feed == DEFAULT_FEED else f"the new files of the feed {feed}"
            singly = [hold for file in files for hold in _untrusted(file["path"], [file])]
            yield from singly or _untrusted(together, files)

    def _ambiguous_rows(self) -> Iterator[Hold]:
        for row in COMPUTED.all(self.engine, "ambiguous_rows") if self.has_feeds else ():
            if _exceeded("ambiguous_rows", row["rows"], 0):
                definitions = (self._definition(it) for it in self.files.values() if it["feed"] == row["feed"])
                feed = next(filter(None, definitions), None)
                message = (
                    f"In the feed {row['feed']}, {row['rows']:,} reversals or adjustments each fit several claims, and "
                    f"Hippo doesn't guess between them. {_advice_on_ambiguous_rows(feed, row)}"
                )
                yield Hold("ambiguous_rows", message, self._paths_of(row["feed"]), {"rows": row["rows"]})

    def _dropped_records(self) -> Iterator[Hold]:
        any_left = not all(file["arrives"] for file in self.files.values())
        for row in COMPUTED.all(self.engine, "dropped_records") if any_left else ():
            file = self.files[row["file_id"]]
            path, records = file["path"], file["valid_records"]
            # A file that is only read again drops no row, though each may get another ID.
            again = [
                it["valid_records"]
                for it in self.new_files
                if (it["sha256"], it["feed"]) == (file["sha256"], file["feed"])
            ]
            dropped = min([row["dropped"], *(records - valid for valid in again)])
            if _exceeded("records_dropped_by_replacement", dropped, records):
                message = (
                    f"The new version of {path} drops {dropped:,} of the {records:,} records that the old one had."
                )
                counts = {"dropped": dropped, "records": records}
                successors = self._paths_of(file["feed"]) if file["admitted"] else []
                yield Hold("records_dropped_by_replacement", message, [path, *successors], counts, file["sha256"])

    def _undeclared_replacements(self) -> Iterator[Hold]:
        declared = file_groups.rules_by_feed(self.db, self.store)
        files = [file["file_id"] for file in self.new_files if file["feed"] not in declared]
        for pair in SQL.all(self.db, "much_repeated", files=files, revision=self.revision):
            days = [row["day"] for row in COMPUTED.all(self.engine, "days", file=pair["new"])]
            found = SQL.one(self.db, "lacking", new=pair["new"], old=pair["old"], days=days)
            if found["lacking"] and 2 * found["repeated"] > found["records"]:
                file = self.files[pair["new"]]
                remedy = (
                    f"If it replaces that file, run with --replace {file['path']}."
                    if file["feed"] == DEFAULT_FEED
                    else "If such files replace earlier ones, set replace_files in the feed file. If not, set "
                    "replace_files: none."
                )
                earlier = "its earlier version" if pair["old_path"] == file["path"] else pair["old_path"]
                message = (
                    f"{file['path']} repeats {found['repeated']:,} of the {found['records']:,} rows of {earlier}, and "
                    f"lacks {found['lacking']:,} others from the same dates, which would still count. {remedy}"
                )
                yield Hold("undeclared_replacement", message, [file["path"]], found)

    def _ungrouped_replacements(self) -> Iterator[Hold]:
        """As when each export of a table comes in several parts, which replace nothing and which nothing replaces."""
        rules = file_groups.rules_by_feed(self.db, self.store) if self.has_feeds else {}
        for feed in sorted(rules.keys() & {file["feed"] for file in self.new_files}):
            counted = SQL.all(self.db, "counted_files", feed=feed, revision=self.revision)
            loose = [file for file in counted if file_groups.is_ungrouped(rules[feed], file["path"])]
            if not (earlier := [file["path"] for file in loose if not file["arrives"]]):
                continue
            new = [file["file_id"] for file in counted if file["arrives"]]
            if found := SQL.all(self.db, "repeating_ungrouped", files=new, loose=[file["file_id"] for file in loose]):
                paths = [self.files[row["file_id"]]["path"] for row in found]
                message = (
                    f"{paths[0]} mostly repeats earlier rows, but doesn't replace {earlier[0]}, whose name "
                    "replace_files doesn't match. Claims that the partner has deleted since would still count. If the "
                    "new files restate the earlier ones, withdraw those first, and put each later export in one .zip."
                )
                yield Hold("undeclared_replacement", message, paths, {"files": len(paths)})

    def _changed_scale(self) -> Iterator[Hold]:
        if not (files := [file["file_id"] for file in self.new_files]):
            return
        COMPUTED.run(self.engine, "declare_earlier_claims")
        feeds = list({file["feed"] for file in self.new_files})
        copy_to_engine(
            self.db, SQL.compose("earlier_claims", feeds=feeds, revision=self.revision), self.engine, "earlier_claims"
        )
        for row in COMPUTED.all(self.engine, "changed_scale", files=files, **_THRESHOLDS["changed_scale"]):
            path, factor = self.files[row["file_id"]]["path"], row["factor"]
            how = f"{factor:,.0f} times" if factor > 1 else f"1/{1 / factor:,.0f} of"
            message = (
                f"In {path}, the {row['field']} is about {how} that of the feed's earlier claims for the same drugs. "
                "Ask the partner whether its unit or its decimals changed; implied_decimals in a feed file reads 1250 "
                "as 12.50."
            )
            yield Hold("changed_scale", message, [path], {"rows": row["rows"]})

    def _definition(self, file: Row) -> Feed | None:
        return readings.load_rules(self.store, file["rules"]).feed if file["feed"] != DEFAULT_FEED else None

    def _paths_of(self, feed: str) -> list[str]:
        return [file["path"] for file in self.new_files if file["feed"] == feed]

    def _lists(self) -> list[str]:
        return SQL.column(self.db, "snapshot_paths", revision=self.revision)


def _exceeded(rule: str, count: int, whole: int) -> bool:
    return any(count > max(line["more_than"], Decimal(line["share"]) * whole) for line in _THRESHOLDS[rule])


def _untrusted(name: str, files: list[Row]) -> Iterator[Hold]:
    counts = {key: sum(file[key] for file in files) for key in ("records", "invalid", "conflicted")}
    if _exceeded("untrusted_records", counts["invalid"] + counts["conflicted"], counts["records"]):
        message = "Of {records:,} records in {name}, {invalid:,} are invalid and {conflicted:,} in conflict."
        paths = [file["path"] for file in files if file["invalid"] or file["conflicted"]]
        yield Hold("untrusted_records", message.format(name=name, **counts), paths, counts)


def _advice_on_ambiguous_rows(feed: Feed | None, found: Row) -> str:
    """`found` names the fields in which the candidate claims differ."""
    mapped = {"ndc": feed.fields.ndc, **feed.keep} if feed else {}
    if columns := [column for name in found["differing"] if name in mapped for column in mapped[name].columns]:
        return (
            f"Those claims differ in {' and '.join(columns)}. If the other rows have that column too, add it to match."
        )
    if feed and not feed.order:
        return "In the feed file, set order to the column with the time or the sequence number of each row."
    amount = " Or ask the partner for each reversal's amount." if found["without_amount"] else ""
    return f"Add the column that tells those claims apart, such as the payer's rank, to match in the feed file.{amount}"
