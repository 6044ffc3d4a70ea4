"""A row never conflicts with itself, whichever contracts or feed definitions read it.

A new row that differs from an earlier one of its ID, read under other rules, is the same row if the two agree in all
that both rules read. Failing that, its file is read under the earlier rules too, and the results are compared.
"""

import json
from collections import defaultdict
from pathlib import Path

import pyarrow as pa

from hippo.db.engine import Engine, EngineStatements, open_parquet
from hippo.db.statements import Connection
from hippo.ledger import readings
from hippo.ledger.core.columns import LISTS
from hippo.sources import remains
from hippo.sources.batch import read_files
from hippo.storage import Store

SQL = EngineStatements(__file__, **LISTS)


def link_same_rows(
    db: Connection, engine: Engine, store: Store, admitted: list[readings.Reading], folder: Path
) -> None:
    """Add to the table `superseded_rows`. Revisions from before contract 3 had no such rule."""
    new_ids = {file_id for (file_id,) in engine.view("new_files").fetchall()}
    new_files = [file for file in admitted if file.id in new_ids]
    new = {file.id: file for file in readings.with_rules(store, new_files) if file.rules.contract.reading.netting}
    names = [row["rules"] for row in SQL.all(engine, "several_rules", files=list(new))]
    # A control file is retained with a file's rules, but has no say in how its rows are read.
    known = {name: readings.load_rules(store, name).with_control(None) for name in names}
    if len(set(known.values())) < 2:
        return
    by_hash, to_read = {rules.sha256: rules for rules in known.values()}, defaultdict(list)
    for row in SQL.all(
        engine, "find_doubts", files=list(new), names=names, hashes=[it.sha256 for it in known.values()]
    ):
        file = new[row["file_id"]]
        to_read[row["rules"]].append(file._replace(rules=by_hash[row["rules"]].with_control(file.rules.control)))
    for rules, files in to_read.items():
        (target := folder / f"as-{rules}").mkdir()
        read_files(store, files, target)  # a file that the earlier rules can't read gives no rows, or only its first
        for name in ("claims", "reverts", "invalid"):
            if (path := target / f"{name}.parquet").exists():
                open_parquet(engine, "reread", [str(path)])
                SQL.run(engine, "compare_invalid" if name == "invalid" else "compare_valid", rules=rules)
    if to_read:
        in_doubt = [row["file_id"] for row in SQL.all(engine, "files_in_doubt")]
        _recall_links(engine, store, readings.describe(db, in_doubt))
    SQL.run(engine, "link")


def _recall_links(engine: Engine, store: Store, ids: dict[str, int]) -> None:
    """A purged file can't be compared again, so a replay takes the links that were found while it could."""
    stored = (store.read(remains.links_key(name.split()[0])) for name in ids)
    places = [
        {side: [ids[link[f"{side}_file"]], link[f"{side}_position"]] for side in ("one", "other")}
        for links in filter(None, stored)
        for link in json.loads(links)
        if link["one_file"] in ids and link["other_file"] in ids
    ]
    if places:
        engine.register("recalled", pa.Table.from_pylist(places))
        SQL.run(engine, "recall")
