"""Which files a feed's `replace_files` puts in one group, of which only the last counts."""

import json
import re
from collections import defaultdict
from pathlib import PurePosixPath

from hippo.db.statements import Connection, Statements
from hippo.ledger.readings import load_rules
from hippo.sources.feed_netting import ReplaceFiles
from hippo.storage import Store

SQL = Statements(__file__)
Rule = ReplaceFiles | str
NameOrder = tuple[list[str | int], ...]


def rules_by_feed(db: Connection, store: Store) -> dict[str, Rule]:
    """Each feed's `replace_files`, as the definition of its latest file has it. It applies to the earlier ones too."""
    feeds = (load_rules(store, rules).feed for rules in SQL.column(db, "latest_rules"))
    return {feed.name: feed.replace_files for feed in feeds if feed and feed.replace_files}


def count_last_files(db: Connection, store: Store, revision: int) -> None:
    """Record which of the admitted files count from this revision on."""
    SQL.run(db, "count_files", revision=revision, replaced=json.dumps(_replaced_files(db, store)))


def _replaced_files(db: Connection, store: Store) -> list[int]:
    """The admitted files that are not the last of their group."""
    rules = {feed: rule for feed, rule in rules_by_feed(db, store).items() if rule != "none"}
    groups = defaultdict(list)
    for file in SQL.all(db, "admitted", feeds=list(rules)) if rules else ():
        turn = name_order(file["path"]), file["arrival"], file["sha256"]
        groups[file["feed"], _group(rules[file["feed"]], file["path"])].append((turn, file["file_id"]))
    return [file_id for files in groups.values() for _, file_id in sorted(files)[:-1]]


def is_ungrouped(rule: Rule | None, path: str) -> bool:
    """Whether the feed has an expression, and it doesn't match the file."""
    return isinstance(rule, ReplaceFiles) and _group(rule, path) == path


def name_order(path: str) -> NameOrder:
    """By name and then by folder, with numbers compared as numbers: v2 comes before v10."""
    name = PurePosixPath(path).name
    return tuple(
        [int(piece) if place % 2 else piece for place, piece in enumerate(re.split(r"([0-9]{1,100})", text.lower()))]
        for text in (name.partition(".")[0], name, path)
    )


def _group(rule: Rule, path: str) -> object:
    """A file that the expression doesn't match replaces only its own earlier bytes."""
    if not isinstance(rule, ReplaceFiles):
        return rule
    found = re.search(rule.same, path if "/" in rule.same else PurePosixPath(path).name)
    return (found.groups() or (found[0],)) if found else path
