"""The compute step, driven without a server. Everything that is stored counts as fetched."""

import hashlib
import io
from collections import Counter
from datetime import date
from fractions import Fraction
from itertools import count

from hippo.db.engine import open_engine, open_parquet, rows_of
from hippo.feeds.parse import parse_feed
from hippo.ledger.core import compute, store
from hippo.ledger.core.columns import LISTS
from hippo.sources import retained
from hippo.sources.batch import File, read_files
from hippo.sources.id_key import IdKey
from hippo.sources.rules import current_rules
from tests.support.oracle import SECRET

_COLUMNS = f"{LISTS['record'].as_string()}, {LISTS['state'].as_string()}"
# Each table that a fetch fills, as it stands after a revision.
_KEPT = {
    "stored_records": f"""
        SELECT {_COLUMNS} FROM (
            FROM stored ANTI JOIN ended USING (place) UNION ALL BY NAME FROM versions UNION ALL BY NAME FROM lone_claims
        )
    """,
    "stored_repeats": "FROM stored_repeats UNION ALL SELECT * EXCLUDE (block, lines) FROM ({repeats})",
    "stored_disputes": "FROM disputes",
    "invalid": "FROM invalid",
    "stored_totals": "FROM stored_totals UNION ALL SELECT file_id, amount, value FROM file_totals WHERE NOT ignored",
}
_RISE = """
    SELECT coalesce(COLUMNS(*), 0) FROM (
        SELECT
            sum(claims) FILTER (in_scope) AS in_scope_claims, sum(claims) FILTER (NOT in_scope) AS out_of_scope_claims,
            sum(reversed_claims) FILTER (in_scope) AS reversed_claims,
            sum(gross_value - reversed_value) FILTER (in_scope) AS non_reversed_value,
            (SELECT sum(reverts) FROM revert_movements) AS canonical_reverts
        FROM movements
    )
"""


class _Store(dict):
    def list(self, folder):
        return []

    def open(self, key):
        return io.BytesIO(self[key])

    def read(self, key):
        return SECRET


class Computing:
    def __init__(self, folder):
        self._folder, self._store, self._revisions = folder, _Store(), count(1)
        self._files, self._counted, self._kept = {}, set(), {}
        self.terms, self.moved = Counter(), Counter()  # by feed, months, amount and term; by feed and figure
        self.records = []

    def revise(self, counted, pharmacies, definitions):
        """`counted` has each file that counts from now on, as its feed and bytes. `definitions` are YAML, by feed."""
        revision = next(self._revisions)
        (staged := self._folder / str(revision)).mkdir()
        new = self._stage(sorted(counted - self._files.keys()), definitions, staged)
        with open_engine(staged, more_bytes=10**8) as engine:
            compute.declare(engine, staged)
            self._fetch(engine, staged, counted, new, pharmacies)
            compute.find_repeats(engine)
            compute.find_lone_claims(engine, is_run=True)
            compute.net(engine, IdKey(SECRET))
            compute.add_up(engine, None, date(2025, 1, 1))
            (assertions,) = store.RESULTS.all(engine, "assertions", **rows_of(engine.execute(_RISE))[0])
            assert all(assertions.values()), assertions
            self._keep(engine)
        self._counted = counted

    def _stage(self, new, definitions, staged):
        files = []
        for feed, content in new:
            self._store[retained.key(sha256 := hashlib.sha256(content).hexdigest())] = content
            rules = current_rules(parse_feed(definitions[feed].encode(), feed))
            files.append(File(len(self._files) + len(files), "claims", sha256, len(content), "a.txt", rules))
        for file, result in zip(new, read_files(self._store, files, staged), strict=True):
            assert not result.error
            self._files[file] = result.file_id, sum(it.records for it in result.counts if it.code == "valid_records")
        return [file.id for file in files]

    def _fetch(self, engine, staged, counted, new, pharmacies):
        for table, rows in self._kept.items():
            if table == "stored_records":
                engine.from_arrow(rows).write_parquet(path := str(staged / "stored.parquet"))
                open_parquet(engine, table, [path])
            else:
                engine.from_arrow(rows).insert_into(table)
        if (invalid := staged / "invalid.parquet").exists():
            columns = "kind, id, file_id, position, reason, fields"
            engine.execute(
                f"INSERT INTO invalid SELECT {columns} FROM read_parquet(?) WHERE id IS NOT NULL", [str(invalid)]
            )
        files = []
        for file, (id_, valid) in self._files.items():
            before, now = file in self._counted, file in counted
            cause = "withdrawals" if before != now and id_ not in new else None
            files.append((id_, id_, file[0], "rules", 1, valid, id_ in new, before, now, False, cause))
        periods = [(npi, first or date.min, last or date.max) for npi, first, last in pharmacies]
        for table, rows in {"files": files, "pharmacies": periods}.items():
            if rows:
                engine.execute(
                    f"INSERT INTO {table} SELECT {', '.join(['unnest(?)'] * len(rows[0]))}",
                    list(map(list, zip(*rows, strict=True))),
                )

    def _keep(self, engine):
        repeats = store.RESULTS.text("repeats")
        self._kept = {
            table: engine.sql(query.format(repeats=repeats)).to_arrow_table() for table, query in _KEPT.items()
        }
        balances = """
            SELECT feed, strftime(fill_month, '%Y-%m'), strftime(paid_month, '%Y-%m'), term, amount, value
            FROM balances JOIN files USING (file_id)
        """
        for *key, value in engine.execute(balances).fetchall():
            self.terms[tuple(key)] += Fraction(value)
        figures = "SELECT feed, claims, reversed_claims, gross_value, reversed_value FROM movements WHERE in_scope"
        for feed, *values in engine.execute(figures).fetchall():
            self.moved.update({(feed, place): Fraction(value) for place, value in enumerate(values)})
        shown = "file_id, feed, kind, id, outcome, coalesce(net_price, price) AS price, target_id"
        self.records = engine.sql(f"SELECT {shown} FROM ({_KEPT['stored_records']})").to_arrow_table().to_pylist()
        files = {id_: file for file, (id_, _) in self._files.items()}
        self.records = [record | {"file": files[record["file_id"]]} for record in self.records]
