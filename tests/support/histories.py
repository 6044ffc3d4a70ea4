"""Seeded random histories, lived by the ledger and by the oracle at once.

To add a move, write a method that does the same to both and returns the ledger's answer, and list it in `plan`. A move
is expected to make a revision exactly when it changes an attribute of the oracle.
"""

import csv
import hashlib
import io
from collections import Counter
from copy import copy
from decimal import Decimal
from random import Random
from uuid import UUID

from hippo import audit
from tests.support.ledger import write
from tests.support.oracle import SECRET, Oracle, Revert, judge
from tests.support.random_feeds import FEEDS, RandomFeed
from tests.support.random_records import RandomRecords


def pharmacy_file(chains):
    text = io.StringIO()
    if all(isinstance(chain, str) for chain in chains.values()):
        csv.writer(text).writerows([("npi", "chain"), *sorted(chains.items())])
    else:
        periods = {npi: [(None, None, it)] if isinstance(it, str) else it for npi, it in sorted(chains.items())}
        rows = [(npi, *period) for npi in periods for period in periods[npi]]
        csv.writer(text).writerows([("npi", "effective_from", "effective_to", "chain"), *rows])
    return text.getvalue()


def share_secret(settings):
    """So that the oracle can work out the IDs of a feed's rows."""
    settings.retained_store().write("journal/id-key", SECRET)


def sha256(content):
    return hashlib.sha256(content).hexdigest()


class History:
    """Each move does the same to the ledger and to the oracle, and returns the ledger's answer, or None to pass."""

    def __init__(self, ledger, seed):
        self.ledger, self.settings = ledger, ledger.settings
        share_secret(self.settings)
        self.seed, self.chance = seed, Random(seed)
        self.world, self.oracle = RandomRecords(self.chance), Oracle()
        self.snapshots = [self.world.snapshot() for _ in range(3)]
        self.versions = {}  # the contents that each (folder, kind, name) has had
        self.states, self.moves = [self.oracle.state()], [None]  # by revision

    def plan(self):
        others = [self.change_snapshot, self.resend, self.rewrite, self.replace, self.undo_withdraw, self.undo_resolve]
        moves = [self.deliver, self.withdraw, self.resolve, self.resolve] * 2 + others
        self.chance.shuffle(moves)
        ending = [self.contradict_resolution, self.undo_withdraw, self.deliver, self.undo_resolve]
        return [self.deliver, self.deliver, *moves, *ending]

    def live(self, most_moves=None):
        for move in self.plan()[:most_moves]:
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
        return self._send(kind, "copy", content)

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
        self.oracle.reinstate((kind, content))
        return audit.withdraw(self.settings, sha256(content), "it was right", undo=True)

    def resolve(self):
        listed = {(row["kind"], UUID(str(row["id"]))): row for row in audit.conflicts(self.settings)["conflicts"]}
        expected = self.states[-1].conflicts
        assert listed.keys() == expected.keys()
        if not listed:
            return None
        kind, identity = self.chance.choice(sorted(listed))
        valid = [variant for variant in listed[kind, identity]["variants"] if variant["valid"]]
        numbered = {variant["variant"]: as_shown(kind, identity, variant["fields"]) for variant in valid}
        ours = expected[kind, identity]
        assert Counter(numbered.values()) == Counter(map(standard_fields, ours))
        distinct = [number for number, shown in numbered.items() if list(numbered.values()).count(shown) == 1]
        if not distinct:
            return None
        keep = self.chance.choice(sorted(distinct))
        self.oracle.resolve(kind, identity, next(one for one in ours if standard_fields(one) == numbered[keep]))
        return audit.resolve(self.settings, str(identity), keep, "the partner confirmed it", kind=kind)

    def contradict_resolution(self):
        if not self.oracle.resolutions:
            return None
        kind, identity = self.chance.choice(sorted(self.oracle.resolutions))
        return self._send(kind, "further", self.world.file([self.world.variant(kind, identity)]))

    def undo_resolve(self):
        if not self.oracle.resolutions:
            return None
        kind, identity = self.chance.choice(sorted(self.oracle.resolutions))
        del self.oracle.resolutions[kind, identity]
        return audit.resolve(self.settings, str(identity), None, "the partner erred", undo=True, kind=kind)

    def _send(self, kind, name, content):
        return self._run({kind: {f"{name}.json": content}})

    def _new_content(self, kind):
        return self.world.file(self.world.records(kind))

    def _run(self, files, folder=None, snapshot=None, **options):
        for kind, contents in files.items():
            for content in contents.values():
                self.oracle.admit(kind, content)
        self.oracle.chains = snapshot or self.oracle.chains
        kinds = snapshot and pharmacy_file(snapshot), files.get("claims") or None, files.get("reverts") or None
        return self.ledger.deliver(*kinds, into=folder, accept_anomalies=True, **options)


class FeedHistory(History):
    """Partners' feeds, with the same IDs and prescriptions, beside the default one."""

    def __init__(self, ledger, seed, names=tuple(FEEDS)):
        super().__init__(ledger, seed)
        self.feeds = {name: RandomFeed(FEEDS[name], self.chance) for name in names}
        self.sent = []  # each file's feed, name and content

    def plan(self):
        others = [self.deliver, self.change_snapshot, self.resend, self.correct, self.undo_withdraw, self.undo_resolve]
        moves = [self.deliver_feeds, self.withdraw, self.resolve, self.resolve, self.redefine] * 2 + others
        self.chance.shuffle(moves)
        ending = [self.redefine, self.reread, self.withdraw, self.reread, self.undo_withdraw, self.deliver_feeds]
        return [self.deliver, self.deliver_feeds, self.deliver_feeds, *moves, *ending]

    def deliver_feeds(self):
        names = self.chance.sample(list(self.feeds), self.chance.randint(len(self.feeds) // 2 + 1, len(self.feeds)))
        for name in names:
            for _ in range(self.chance.randint(1, 2)):
                self._put_new(name)
        return self._run_feeds(names)

    def redefine(self):
        """The YAML changes. Only the file that comes with it is read the new way."""
        name = self.chance.choice(list(self.feeds))
        self.feeds[name].redefine()
        self._put_new(name)
        return self._run_feeds([name])

    def reread(self):
        return self._run_feeds(sorted({name for name, _, _ in self.sent}), reread=True)

    def correct(self):
        name, file_name, content = self.chance.choice(self.sent)
        if (name, content) in self.oracle.withdrawn or self.feeds[name].definition.replaces:
            return None
        self.oracle.withdrawn.add((name, content))
        path = self._put(name, file_name, self.feeds[name].file())
        return self._run_feeds([name], replace=[str(path)])

    def _send(self, source, name, content):
        if source not in self.feeds:
            return super()._send(source, name, content)
        write(self.ledger.folder / source / f"{name}.txt", content)
        return self._run_feeds([source])

    def _put_new(self, name):
        """Files that replace each other come in any order, and now and then under a known name."""
        grouped = f"month{self.chance.randint(1, 2)}_{self.chance.choice([1, 2, 9, 10])}.txt"
        file_name = grouped if self.feeds[name].definition.replaces else f"{len(self.sent)}.txt"
        self._put(name, file_name, self.feeds[name].file())

    def _put(self, name, file_name, content):
        self.sent.append((name, file_name, content))
        return write(self.ledger.folder / name / file_name, content)

    def _run_feeds(self, names, **options):
        for name in names:
            files = sorted((self.ledger.folder / name).glob("*.txt"))
            self.oracle.admit_folder(
                self.feeds[name].definition, {file.name: file.read_bytes() for file in files}, options.get("reread")
            )
        paths = [write(self.ledger.folder / f"{name}.yaml", self.feeds[name].definition.yaml()) for name in names]
        return self.ledger.deliver(feeds=list(map(str, paths)), accept_anomalies=True, **options)


def standard_fields(variant):
    return variant[:2] if isinstance(variant, Revert) else variant[:5]


def as_shown(kind, identity, shown):
    """The standard fields of a valid variant in `hippo conflicts`."""
    if kind == "reverts" and not shown.get("claim_id"):  # it is matched by prescription
        return None, as_shown(kind, identity, shown | {"claim_id": str(identity)})[1]
    amounts = {name: Decimal(shown[name]) for name in ("price", "quantity") if name in shown}
    return standard_fields(judge(kind, shown | amounts | {"id": str(identity)})[1])
