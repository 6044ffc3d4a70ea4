"""Commands to put faults into. A scenario is a prepared ledger and a command; a trial runs it on a fresh copy."""

import gzip
import json
import os
import re
import shutil
import signal
import subprocess
from contextlib import contextmanager, suppress
from unittest import mock
from uuid import uuid4

import psycopg

from hippo import audit, pipeline
from hippo.db import idle
from hippo.errors import FilesQuarantined
from hippo.request import KINDS, RunRequest
from hippo.settings import Settings
from hippo.sources import remains, retained
from tests.support.command import HIPPO, ROLES, run_here
from tests.support.ledger import OTHER_NPI, PHARMACIES, UNKNOWN_NPI, claim, revert, uuid, write

_PEERS = [f"200000000{number}" for number in range(4)]
_CHAINS = ("Zeta", "alpha", "Émile", "=1+1")
_RANDOM = re.compile(r"-[0-9a-f]{64}")  # a journal entry's fingerprint
_TABLES = "SELECT schemaname || '.' || tablename FROM pg_tables WHERE schemaname IN ('ledger', 'evidence') ORDER BY 1"
_PROGRESS = "SELECT freeze_order, export_path IS NULL, failed_step, error_type FROM ledger.runs ORDER BY id"


def first_delivery(folder):
    """Has every kind of record: reversed, out of scope, invalid, in conflict, and on either side of UTC midnight."""
    peers = "".join(f"{npi},{chain}\n" for npi, chain in zip(_PEERS, _CHAINS, strict=True))
    write(folder / "pharmacies/list.csv", PHARMACIES + peers)
    usual = [claim(1), claim(2, price=20.25), claim(3, npi=UNKNOWN_NPI), claim(4, price="4"), claim(5), claim(6)]
    write(folder / "claims/a.json", [*usual, claim(7, timestamp="2024-04-01T01:30:00+02:00")])
    priced = [claim(10 + n, npi=npi, price=n + 1, timestamp="2024-01-02 23:30:00") for n, npi in enumerate(_PEERS)]
    lines = "\n".join(map(json.dumps, [claim(5, price=11), *priced]))
    write(folder / "claims/b.jsonl.gz", gzip.compress(lines.encode(), mtime=0))
    write(folder / "reverts/a.json", [revert(101, 1), revert(102, 21)])
    options = ("--pharmacy-dir", "--claim-dir", "--revert-dir")
    return ["run", "--direct", *(f"{option}={folder / kind}" for option, kind in zip(options, KINDS, strict=True))]


def second_delivery(folder):
    """Into the same folders: a corrected file, a new snapshot, a late claim, and conflicts with what is published."""
    write(folder / "pharmacies/list.csv", (folder / "pharmacies/list.csv").read_bytes() + b"9999999999,late\n")
    write(folder / "claims/a.json", [claim(1), claim(2, price=20.75), claim(3, npi=UNKNOWN_NPI), claim(4), claim(5)])
    write(folder / "claims/ç.json", [claim(10, price=99), claim(21, npi=OTHER_NPI), claim(22, quantity=0)])
    write(folder / "reverts/b.json", [revert(101, 2), revert(103, 11)])
    return [f"--replace={folder / 'claims/a.json'}"]


def outcome(settings):
    """All that must be as after a clean run: each revision's cause and figures, its export, and a clean `verify`."""
    store = settings.output_store()
    files = {item.key: store.read(item.key) for item in store.list()}
    # A manifest also holds the ledger's random ID and the time of publication.
    exports = {key: json.loads(file)["files"] if "manifest" in key else file for key, file in files.items()}
    assert not (problems := audit.verify(settings)["problems"]), problems
    figures = ("revision", "cause", "in_scope_claims", "non_reversed_value", "invalid_records", "conflicted_ids")
    revisions = [[row[name] for name in figures] for row in audit.revisions(settings)["revisions"]]
    march = audit.month_metrics(settings, "2024-03")["closed"]
    closed = march and (march["closed_revision"], march["closed_value"], march["current_value"])
    store = settings.retained_store()
    return revisions, exports, closed, remains.hashes(store) - retained.hashes(store)


def run_steps(settings, key, request):
    """What an orchestrator does when a run's tasks are cleared."""
    pipeline.freeze_manifest(settings, key, request)
    for kind in KINDS:
        pipeline.stage_source(settings, key, kind)
    for step in (pipeline.reconcile_validate_publish, pipeline.export_metrics, pipeline.finalize_run):
        step(settings, key)


class Trial:
    def __init__(self, cluster, home, template=None):
        self.cluster, self.home, self.database = cluster, home, f"trial_{uuid4().hex}"
        if template:
            idle.close_all()  # a database that is in use can't be copied
            self.as_admin(f"CREATE DATABASE {self.database} TEMPLATE {template.database} OWNER hippo_owner")
            shutil.copytree(template.home, home)
        else:
            cluster.ensure_database(self.database)
            home.mkdir()
        self.urls = {name: cluster.url(role, self.database) for name, role in ROLES.items()}
        # Two workers on any machine, so that the operations are the same everywhere.
        self.environment = {"HIPPO_HOME": str(home), "HIPPO_WORKERS": "2", **self.urls}
        self.environment["HIPPO_LOCK_TIMEOUT_SECONDS"] = "60"  # so that a stale lock fails the test
        self.arguments = template and template.arguments
        self.claims_success = False

    @property
    def settings(self):
        with mock.patch.dict(os.environ, self.environment):
            return Settings()

    @property
    def clean_code(self):
        return 3 if "--quarantine" in self.arguments else 0

    def run(self, environment=None):
        return run_here(self.arguments, self.environment | (environment or {}))

    def succeed(self, *arguments):
        result = run_here(arguments or self.arguments, self.environment)
        assert result.code == (0 if arguments else self.clean_code), result.stderr

    def start(self, environment=None, program=HIPPO):
        """In a process group of its own, as a terminal would."""
        return subprocess.Popen(
            [*program, *self.arguments],
            env=os.environ | self.environment | (environment or {}),
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            text=True,
            process_group=0,
            # A shell's background job ignores Ctrl-C, and would pass that on.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )

    def retry(self, same_key=False):
        run = same_key and self._unfinished_run()
        if run:
            with suppress(FilesQuarantined):
                run_steps(self.settings, run[0], RunRequest(**run[1]))
        else:
            self.succeed()

    def outcome(self):
        if self.arguments[0] not in ("run", "export"):
            self.succeed("metrics")  # these commands write no export themselves
        return outcome(self.settings)

    def state(self):
        """What a fault left behind, without its random IDs and times."""
        with psycopg.connect(self.cluster.url("admin", self.database)) as db:
            tables = db.execute(_TABLES).fetchall()
            rows = tables and db.execute(" UNION ALL ".join(f"SELECT count(*) FROM {t}" for (t,) in tables)).fetchall()
            progress = tables and db.execute(_PROGRESS).fetchall()
        files = sorted(
            _RANDOM.sub("", item.key) + ("" if "journal" in item.key or "manifest" in item.key else f" {item.size}")
            for store in (self.settings.retained_store(), self.settings.output_store())
            for item in store.list()
        )
        return repr((rows, progress, files, len(list(self.home.glob("*/.scratch-*"))), self.claims_success))

    def lose_database(self):
        self.drop_database()
        self.cluster.ensure_database(self.database)

    def drop_database(self):
        self.as_admin(f"DROP DATABASE {self.database} WITH (FORCE)")

    def _unfinished_run(self):
        with psycopg.connect(self.cluster.url("admin", self.database)) as db:
            if db.execute("SELECT to_regclass('ledger.runs')").fetchone()[0]:
                return db.execute("SELECT key, request FROM ledger.runs WHERE key <> 'earlier'").fetchone()
        return None

    def as_admin(self, statement):
        with psycopg.connect(self.cluster.url("admin", "postgres"), autocommit=True) as admin:
            admin.execute(statement)


def _first_run(start, folder):
    return first_delivery(folder)


def _later_run(start, folder):
    _publish_first(start, folder)
    return first_delivery(folder) + second_delivery(folder)


def _resolve(start, folder):
    _publish_first(start, folder)
    return ["resolve", uuid(5), "--keep=2", "--reason=checked"]


def _withdraw(start, folder):
    _publish_first(start, folder)
    return ["withdraw", "b.jsonl.gz", "--reason=sent in error"]


def _prefer(start, folder):
    start.succeed(*_later_run(start, folder))
    return ["resolve", "--prefer=ç.json", "--reason=re-priced"]


def _close(start, folder):
    _publish_first(start, folder)
    return ["close", "2024-03", "--reason=signed off", "--accept-open-items"]


def _dry_run(start, folder):
    return [*_later_run(start, folder), "--dry-run"]


def _quarantine(start, folder):
    """With a malformed file and a held one, so that the publication is taken back once."""
    arguments = _later_run(start, folder)
    write(folder / "reverts/cut.json", "[{")
    write(folder / "claims/held.json", [claim(200), *(claim(201 + number, price=-1) for number in range(12))])
    return [*arguments, "--quarantine"]


def _prune(start, folder):
    """Removes revisions 1 and 3, and spares the close."""
    start.succeed(*_close(start, folder))
    start.succeed(*first_delivery(folder), *second_delivery(folder))
    start.succeed("resolve", uuid(5), "--keep=2", "--reason=checked")
    start.succeed("metrics")
    write(start.home / "output/1/sign-off.txt", "approved")
    return ["prune", "--keep=1"]


def _purge(start, folder):
    """With invalid records, and a resolution that names one."""
    _publish_first(start, folder)
    start.succeed("resolve", uuid(5), "--keep=2", "--reason=checked")
    return ["purge", "--file=claims/a.json", "--reason=past its time", "--yes"]


def _export(start, folder):
    """Over a damaged export, beside which someone keeps a file of their own."""
    _publish_first(start, folder)
    write(start.home / "output/1/ndc_pricing.csv", "damaged")
    write(start.home / "output/1/sign-off.txt", "approved")
    return ["export"]


def _rebuild(start, folder):
    assert run_here(_quarantine(start, folder), start.environment).code == 3
    start.succeed("close", "2024-03", "--reason=signed off", "--accept-open-items")
    start.succeed("resolve", "--prefer=b.jsonl.gz", "--reason=checked")
    start.lose_database()
    return ["rebuild"]


def _publish_first(start, folder):
    first_delivery(folder)
    directories = [[str(folder / kind)] for kind in KINDS]
    request = RunRequest(**dict(zip(("pharmacy_dirs", "claim_dirs", "revert_dirs"), directories, strict=True)))
    run_steps(start.settings, "earlier", request)


SCENARIOS = {
    "first_run": _first_run,
    "later_run": _later_run,
    "resolve": _resolve,
    "withdraw": _withdraw,
    "export": _export,
    "rebuild": _rebuild,
    "quarantine": _quarantine,
    "dry_run": _dry_run,
    "prefer": _prefer,
    "close": _close,
    "prune": _prune,
    "purge": _purge,
}
SWEEP_ONLY = {"dry_run", "prefer", "close", "prune"}


class Scenario:
    def __init__(self, cluster, folder, prepare):
        self.folder = folder
        self._start = Trial(cluster, folder / "start")
        self._start.arguments = prepare(self._start, folder / "input")
        self.is_run = self._start.arguments[0] == "run"
        with self.trial() as clean:
            clean.succeed()
            self.clean_outcome = clean.outcome()

    @contextmanager
    def trial(self, about=""):
        trial = Trial(self._start.cluster, self.folder / f"home-{uuid4().hex}", self._start)
        try:
            yield trial
        except Exception as error:
            error.add_note(f"The fault: {about}")
            raise
        trial.drop_database()
        shutil.rmtree(trial.home)

    def assert_recovers(self, trial, same_key=False):
        if trial.claims_success:
            assert trial.outcome() == self.clean_outcome
        trial.retry(same_key)
        assert (found := trial.outcome()) == self.clean_outcome, found
        for store in (trial.settings.retained_store(), trial.settings.output_store(), trial.settings.lake_store()):
            store.write("next", b"")  # the next write clears what a killed one left
        assert not list(trial.home.glob("*/.scratch-*"))
