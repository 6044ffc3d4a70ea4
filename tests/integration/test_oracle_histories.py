"""Seeded random histories, lived by the ledger and by an oracle that shares no code with it."""

import csv
import hashlib
import io
import shutil
from copy import copy
from decimal import Decimal
from fractions import Fraction
from itertools import combinations, pairwise
from random import Random
from uuid import UUID

import pytest

from hippo import audit
from hippo.jsonable import jsonable
from hippo.pipeline import run_direct
from hippo.request import RunRequest
from hippo.sample import write_sample
from tests.support.ledger import Ledger
from tests.support.oracle import Oracle, judge
from tests.support.random_records import RandomRecords

CLAIMS = "SELECT id, npi, ndc, price, quantity, timestamp, chain, reversed FROM analytics.claims"
REVERT_TOTALS = """
    SELECT finding, detail, count FROM quality.summary WHERE finding IN ('revert_targets', 'before_claim', 'repeat')
"""
REVERTS_ONE_BY_ONE = """
    SELECT finding, detail, count(*) FROM quality.revert_relationships, LATERAL (
        VALUES ('revert_targets', target, true), ('before_claim', '', before_claim), ('repeat', '', repeat)
    ) AS marks (finding, detail, applies)
    WHERE applies GROUP BY 1, 2
"""


def seeds(quick, sweep):
    return [*range(quick), *(pytest.param(seed, marks=pytest.mark.sweep) for seed in range(quick, sweep))]


def pharmacy_file(chains):
    text = io.StringIO()
    csv.writer(text).writerows([("npi", "chain"), *sorted(chains.items())])
    return text.getvalue()


def sha256(content):
    return hashlib.sha256(content).hexdigest()


class History:
    """Each move does the same to the ledger and to the oracle, and returns the ledger's answer, or None to pass."""

    def __init__(self, ledger, seed):
        self.ledger, self.settings = ledger, ledger.settings
        self.chance = Random(seed)
        self.world, self.oracle = RandomRecords(self.chance), Oracle()
        self.snapshots = [self.world.snapshot() for _ in range(3)]
        self.versions = {}  # the contents that each (folder, kind, name) has had
        self.states, self.moves = [self.oracle.state()], [None]  # by revision

    def live(self):
        others = [self.change_snapshot, self.resend, self.rewrite, self.replace, self.undo_withdraw, self.undo_resolve]
        moves = [self.deliver, self.withdraw, self.resolve, self.resolve] * 2 + others
        self.chance.shuffle(moves)
        ending = [self.contradict_resolution, self.undo_withdraw, self.deliver, self.undo_resolve]
        for move in [self.deliver, self.deliver, *moves, *ending]:
            before = {name: copy(part) for name, part in vars(self.oracle).items()}
            if (answer := move()) is None:
                continue
            if vars(self.oracle) != before:
                self.states.append(self.oracle.state())
                self.moves.append(move.__name__)
            assert answer["revision"] == len(self.states) - 1, move.__name__
            yield answer

    def deliver(self):
        folder = f"delivery-{len(self.versions)}"
        files = {"claims": {}, "reverts": {}}
        for number in range(self.chance.randint(1, 5)):
            kind = self.chance.choice(["claims", "claims", "reverts"])
            files[kind][f"{number}.json"] = content = self._new_content(kind)
            self.versions[folder, kind, f"{number}.json"] = [content]
        with_snapshot = not self.oracle.chains or self.chance.random() < 0.3
        return self._run(files, folder, self.chance.choice(self.snapshots) if with_snapshot else None)

    def change_snapshot(self):
        return self._run({}, snapshot=self.chance.choice(self.snapshots))

    def resend(self):
        kind, content = self.chance.choice(sorted(self.oracle.withdrawn) + list(self.oracle.files)[:2])
        return self._run({kind: {"copy.json": content}})

    def rewrite(self, replace=False):
        (folder, kind, name), versions = self.chance.choice(list(self.versions.items()))
        if replace:
            if {(kind, content) for content in versions} <= self.oracle.withdrawn:
                return None
            self.oracle.withdrawn |= {(kind, content) for content in versions}
        versions.append(self._new_content(kind))
        paths = [str(self.ledger.folder / folder / kind / name)] if replace else []
        return self._run({kind: {name: versions[-1]}}, folder, replace=paths)

    def replace(self):
        return self.rewrite(replace=True)

    def withdraw(self):
        kind, content = self.chance.choice(list(self.oracle.files))
        self.oracle.withdrawn.add((kind, content))
        return audit.withdraw(self.settings, sha256(content), "sent by mistake")

    def undo_withdraw(self):
        if not self.oracle.withdrawn:
            return None
        kind, content = self.chance.choice(sorted(self.oracle.withdrawn))
        self.oracle.withdrawn.remove((kind, content))
        return audit.withdraw(self.settings, sha256(content), "it was right", undo=True)

    def resolve(self):
        listed = {(row["kind"], UUID(str(row["id"]))): row for row in audit.conflicts(self.settings)["conflicts"]}
        expected = self.states[-1].conflicts
        assert listed.keys() == expected.keys()
        if not listed:
            return None
        kind, identity = self.chance.choice(sorted(listed))
        valid = [variant for variant in listed[kind, identity]["variants"] if variant["valid"]]
        numbered = {variant["variant"]: normal_form(kind, identity, variant["fields"]) for variant in valid}
        assert sorted(numbered.values()) == sorted(expected[kind, identity])
        keep = self.chance.choice(sorted(numbered))
        self.oracle.resolve(kind, identity, numbered[keep])
        return audit.resolve(self.settings, str(identity), keep, "the partner confirmed it", kind=kind)

    def contradict_resolution(self):
        if not self.oracle.resolutions:
            return None
        kind, identity = self.chance.choice(sorted(self.oracle.resolutions))
        return self._run({kind: {"further.json": self.world.file([self.world.variant(kind, identity)])}})

    def undo_resolve(self):
        if not self.oracle.resolutions:
            return None
        kind, identity = self.chance.choice(sorted(self.oracle.resolutions))
        del self.oracle.resolutions[kind, identity]
        return audit.resolve(self.settings, str(identity), None, "the partner erred", undo=True, kind=kind)

    def _new_content(self, kind):
        return self.world.file(self.world.records(kind))

    def _run(self, files, folder=None, snapshot=None, **options):
        for kind, contents in files.items():
            for content in contents.values():
                self.oracle.admit(kind, content)
        self.oracle.chains = snapshot or self.oracle.chains
        kinds = snapshot and pharmacy_file(snapshot), files.get("claims") or None, files.get("reverts") or None
        return self.ledger.deliver(*kinds, into=folder, accept_anomalies=True, **options)


def normal_form(kind, identity, shown):
    amounts = {name: Decimal(shown[name]) for name in ("price", "quantity") if name in shown}
    return judge(kind, shown | amounts | {"id": str(identity)})[1]


def assert_agrees(ledger, revision, state):
    """Returns the export's files."""
    figures = jsonable(audit.metrics(ledger.settings, revision))
    assert {name: figures[name] for name in state.figures()} == state.figures()
    assert set(ledger.rows(CLAIMS, revision, role="reader")) == {
        (identity, *claim, state.chains[claim.npi], identity in state.reversed)
        for identity, claim in state.in_scope.items()
    }
    for query in (REVERT_TOTALS, REVERTS_ONE_BY_ONE):
        assert {row[:2]: row[2] for row in ledger.rows(query, revision)} == state.revert_findings()
    exported = ledger.exported(revision)
    assert exported["pharmacy_daily.csv"].decode() == state.pharmacy_daily().decode()
    assert exported["ndc_pricing.csv"].decode() == state.ndc_pricing().decode()
    return exported


def assert_bridges(settings, states, start, end, month=None):
    """Returns the causes that moved a claim."""
    bridge = audit.diff(settings, start, end, month)
    values = [states[revision].non_reversed_value(month or "") for revision in (start, end)]
    assert [bridge["from_value"], bridge["to_value"]] == values
    assert sum(Fraction(cause["value"]) for cause in bridge["causes"]) == values[1] - values[0]
    assert sum(cause["claims"] for cause in bridge["causes"]) == bridge["to_claims"] - bridge["from_claims"]
    return {cause["cause"] for cause in bridge["causes"] if cause["claims"] or cause["value"]}


@pytest.mark.parametrize("seed", seeds(quick=2, sweep=24))
def test_a_random_history(ledger, new_settings, seed):
    history, settings, exports = History(ledger, seed), ledger.settings, {}
    for answer in history.live():
        exports[answer["revision"]] = assert_agrees(ledger, answer["revision"], history.states[-1])
    states = history.states

    only_cause = {"resolve": "resolutions", "withdraw": "withdrawals", "change_snapshot": "scope"}
    for start, end in pairwise(range(len(states))):
        causes = assert_bridges(settings, states, start, end)
        if cause := only_cause.get(history.moves[end].removeprefix("undo_")):
            assert causes <= {cause}
    for pair in history.chance.sample(list(combinations(range(len(states)), 2)), 20):
        month = history.chance.choice([None, "2024-01", "2024-02"])
        assert_bridges(settings, states, *history.chance.sample(pair, 2), month)

    shutil.rmtree(settings.home / "output")
    assert {revision: assert_agrees(ledger, revision, states[revision]) for revision in exports} == exports
    assert audit.verify(settings)["ok"]

    restored = Ledger(new_settings(retained_url=str(settings.home / "retained")), ledger.folder)
    audit.rebuild(restored.settings)
    assert audit.revisions(restored.settings) == audit.revisions(settings)
    assert {revision: assert_agrees(restored, revision, states[revision]) for revision in exports} == exports


@pytest.mark.parametrize("seed", seeds(quick=1, sweep=8))
def test_order_and_batching_do_not_matter(new_settings, tmp_path, seed):
    chance = Random(seed)
    world, oracle = RandomRecords(chance), Oracle()
    records = [(kind, record) for kind in ("claims", "reverts") for _ in range(8) for record in world.records(kind)]
    # Batches with the same bytes would be one file, and count their invalid records once.
    records = list(dict.fromkeys(records))
    oracle.chains = world.snapshot()
    for kind, record in records:
        oracle.admit(kind, record.encode())
    for runs in (1, 3, 7):
        ledger = Ledger(new_settings(), tmp_path / f"in-{runs}-runs")
        chance.shuffle(records)
        for run in range(runs):
            files = ([record for of, record in records[run::runs] if of == kind] for kind in ("claims", "reverts"))
            answer = ledger.deliver(pharmacy_file(oracle.chains), *map(world.file, files), accept_anomalies=True)
        assert_agrees(ledger, answer["revision"], oracle.state())


def test_the_sample(ledger, tmp_path):
    write_sample(tmp_path / "sample")
    oracle = Oracle()
    oracle.admit_folders(tmp_path / "sample")
    run_direct(ledger.settings, RunRequest(sample=True))
    assert_agrees(ledger, 1, oracle.state())
