"""The oracle's random histories, with a dry run before each run, closes, and files preferred in bulk."""

from collections import Counter, defaultdict
from fractions import Fraction

import pytest

from hippo import audit
from hippo.pipeline import run_direct
from tests.support.agreement import assert_agrees
from tests.support.histories import FeedHistory, History, pharmacy_file, sha256
from tests.support.ledger import Ledger
from tests.support.oracle import Invalid
from tests.support.seeds import most_moves, seeds

MONTHS = ("2024-01", "2024-02")
DIMENSIONS = {
    "feed": lambda state, claim: claim.feed,
    "chain": lambda state, claim: state.chain_of(claim),
    "pharmacy": lambda state, claim: claim.npi,
    "drug": lambda state, claim: claim.ndc,
}


class Previewing(Ledger):
    def deliver(self, *kinds, **options):
        request, before = self.request(*kinds, export=False, **options), audit.revisions(self.settings)
        foretold = run_direct(self.settings, request.model_copy(update={"dry_run": True}))
        assert audit.revisions(self.settings) == before
        real = run_direct(self.settings, request)
        its_own = {"run_key", "dry_run", "rejects", "alerts"}
        assert foretold.model_dump(exclude=its_own) == real.model_dump(exclude=its_own)
        assert sum(row["records"] for row in foretold.rejects) == real.changes["rejected_records"]
        return real.flat()


class KeepingBooks:
    def plan(self):
        self.oracle.closed = {}  # the revision of each month's close
        first, second, *moves = super().plan()
        for move in [self.abandon_dry_run, self.prefer] * 2 + [self.reopen, self.close]:
            moves.insert(self.chance.randrange(len(moves)), move)
        return [first, self.close, second, self.close, *moves]

    def close(self):
        if not (months := [month for month in MONTHS if month not in self.oracle.closed]):
            return None
        self.oracle.closed[month := self.chance.choice(months)] = len(self.states)
        answer = audit.close(self.settings, month, "signed off", accept_open_items=True)
        assert answer["non_reversed_value"] == self.states[-1].non_reversed_value(month)
        return answer

    def reopen(self):
        del self.oracle.closed[month := self.chance.choice(sorted(self.oracle.closed))]
        return audit.close(self.settings, month, "restating", undo=True)

    def abandon_dry_run(self):
        files = pharmacy_file(self.world.snapshot()), self._new_content("claims"), self._new_content("reverts")
        run_direct(self.settings, self.ledger.request(*files, into="never", dry_run=True, accept_anomalies=True))

    def prefer(self):
        conflicts, choices = self.states[-1].conflicts, {}
        for key in self.oracle.counted():
            own = defaultdict(set)
            for kind, identity, variant in self.oracle.files[key]:
                if (kind, identity) in conflicts and not isinstance(variant, Invalid):
                    own[kind, identity].add(variant)
            if kept := {conflict: variants.pop() for conflict, variants in own.items() if len(variants) == 1}:
                choices[key] = kept
        if not choices:
            return None
        for conflict, variant in choices[key := self.chance.choice(sorted(choices))].items():
            self.oracle.resolve(*conflict, variant)
        return audit.prefer(self.settings, sha256(key[1]), "the resend is right")


class Books(KeepingBooks, History):
    pass


class FeedBooks(KeepingBooks, FeedHistory):
    pass


def standing_in(state, month):
    return {key: claim for key, claim in state.standing.items() if claim.timestamp.isoformat().startswith(month)}


def expected_adjustments(states, month, closed_in):
    for revision in range(closed_in + 1, len(states)):
        before, after = (standing_in(state, month) for state in states[revision - 1 : revision + 1])
        for identity in before.keys() | after.keys():
            sides = [(sign, side[identity]) for sign, side in ((-1, before), (1, after)) if identity in side]
            change = sum(sign for sign, _ in sides), sum(sign * claim.price for sign, claim in sides)
            if any(change):
                yield (revision, identity, sides[0][1].feed), change


def possible_causes(history, revision, identity):
    move = history.moves[revision].removeprefix("undo_")
    if only := {"resolve": "resolutions", "prefer": "resolutions", "withdraw": "withdrawals"}.get(move):
        return {only}
    before, after = history.states[revision - 1 : revision + 1]
    old = before.claims.get(identity)
    happened = {
        "late_claims": not old,
        "reverts": identity in before.reversed or identity in after.reversed,  # a rebill may arrive reversed too
        "adjustments": any(
            outcome == "adjustment" for it in (before, after) for outcome in it.netted.of_revert.values()
        ),
        "replacements": (old or after.claims[identity]).feed != "default",
        "conflicts": before.conflicts != after.conflicts,
        "withdrawals": move in ("replace", "correct", "reread"),
        "scope": old and bool(before.chain_of(old)) != bool(after.chain_of(old)),
    }
    return {cause for cause, possible in happened.items() if possible}


def assert_adjustments(settings, history):
    """Returns how many there are."""
    count, states = 0, history.states
    for month, closed_in in history.oracle.closed.items():
        result, found = audit.adjustments(settings, month), defaultdict(lambda: (0, 0))
        for row in result["adjustments"]:
            claims, value = found[key := (row["revision"], row["id"], row["feed"])]
            found[key] = claims + row["claims"], value + Fraction(row["value"])
            assert row["cause"] in possible_causes(history, *key[:2])
            assert row["file"]
        # A claim that arrives reversed is listed twice, and adds up to nothing.
        assert {key: it for key, it in found.items() if any(it)} == dict(expected_adjustments(states, month, closed_in))
        assert result["causes"] == audit.diff(settings, closed_in, len(states) - 1, month)["causes"]
        ends = [states[revision].non_reversed_value(month) for revision in (closed_in, -1)]
        assert [result["closed_value"], result["current_value"]] == ends
        count += result["count"]
    return count


def assert_parts(settings, states, start, end, month, by):
    bridge, ends = audit.diff(settings, start, end, month, by), []
    for state in (states[start], states[end]):
        ends.append(values := Counter())
        for claim in standing_in(state, month or "").values():
            values[DIMENSIONS[by](state, claim)] += claim.price
    parts = {part["key"]: (part["from_value"], part["to_value"]) for part in bridge["parts"]}
    assert parts == {key: (ends[0][key], ends[1][key]) for key in parts}
    assert all(ends[0][key] == ends[1][key] for key in (ends[0] + ends[1]).keys() - parts)
    by_cause = Counter()
    for cause in (cause for part in bridge["parts"] for cause in part["causes"]):
        by_cause[cause["cause"]] += cause["value"]
    assert by_cause == Counter({cause["cause"]: cause["value"] for cause in bridge["causes"]})


@pytest.mark.parametrize("kind", [Books, FeedBooks])
@pytest.mark.parametrize("seed", seeds(16, first=100))
def test_a_random_history_of_the_books(settings, new_settings, tmp_path, kind, seed, request):
    history, adjustments = kind(Previewing(settings, tmp_path / "input"), seed), 0
    for _ in history.live(most_moves(request)):
        adjustments += assert_adjustments(settings, history)
    assert adjustments
    assert_agrees(history.ledger, len(history.states) - 1, history.states[-1])
    for by in [*DIMENSIONS] * (1 if most_moves(request) else 2):
        pair = history.chance.sample(range(len(history.states)), 2)
        assert_parts(settings, history.states, *pair, history.chance.choice([None, *MONTHS]), by)

    restored = new_settings(retained_url=str(settings.home / "retained"))
    audit.rebuild(restored)
    assert audit.revisions(restored) == audit.revisions(settings)
    for month in history.oracle.closed:
        # Of several files that hold a record, the one that the database met first is named.
        ours, theirs = (audit.adjustments(each, month)["adjustments"] for each in (settings, restored))
        assert [row | {"file": None} for row in ours] == [row | {"file": None} for row in theirs]
