"""Small deliveries to the stack's input root, and real faults in the stack's database."""

from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4

from tests.support.ledger import NDC, NPI, PHARMACIES, Ledger, claim, revert, write
from tests.support.stack import dag_run_path, wait_until

DAG = "hippo_claims_pipeline"


def deliver(stack, claims=None):
    """Empty the ledger, write a delivery, and return a trigger's parameters for it."""
    stack.empty_ledger()
    claims = claims or [claim(1), claim(2)]
    request = Ledger(stack.settings, stack.input).request(PHARMACIES, claims, [revert(9, 1)], into=uuid4().hex)
    return request.model_dump(exclude_defaults=True)


def with_feed(parameters):
    """Add a partner's feed, with a claim of 7 and a reversed one."""
    folder = Path(parameters["claim_dirs"][0]).parent
    rows = [("A", 7), ("B", 5), ("B", -5)]
    write(folder / "acme/a.txt", "T|P|D\n" + "".join(f"{txn}|{price}|2024-03-01\n" for txn, price in rows))
    fields = f"npi: {{constant: {NPI}}}, ndc: {{constant: {NDC}}}, price: P, quantity: {{constant: 1}}, timestamp: D"
    write(folder / "acme.yaml", f"name: acme\nfiles: acme\nid: T\nfields: {{{fields}}}\nstatus: negative_price\n")
    return parameters | {"feeds": [str(folder / "acme.yaml")]}


def run_arguments(parameters):
    options = [(f"--{name.removesuffix('s').replace('_', '-')}", paths[0]) for name, paths in parameters.items()]
    return ["run", *(word for option in options for word in option)]


def revisions(stack):
    return stack.sql("SELECT count(*) FROM ledger.revisions")[0][0]


def csvs(folder):
    return {name: Path(folder, name).read_bytes() for name in ("pharmacy_daily.csv", "ndc_pricing.csv")}


def fail_staging_of_claims(stack, times):
    """Make PostgreSQL report a deadlock. Returns a function that counts the attempts."""
    stack.sql(f"""
        CREATE SEQUENCE evidence.attempts;
        CREATE FUNCTION evidence.fail() RETURNS trigger SECURITY DEFINER LANGUAGE plpgsql AS $$ BEGIN
            IF nextval('evidence.attempts') <= {times} THEN RAISE deadlock_detected; END IF;
            RETURN NEW;
        END $$;
        CREATE TRIGGER fail BEFORE INSERT ON evidence.file_counts
        FOR EACH ROW WHEN (NEW.kind = 'claims' AND NEW.code = 'valid_records') EXECUTE FUNCTION evidence.fail()
    """)
    return lambda: stack.sql("SELECT last_value FROM evidence.attempts")[0][0]


@contextmanager
def staging_held(stack):
    """Yields a function that says whether a run is waiting."""
    with stack.admin() as db, db.transaction():
        db.execute("LOCK evidence.file_counts IN SHARE MODE")
        yield lambda: stack.sql("SELECT pid FROM pg_locks WHERE NOT granted")


@contextmanager
def export_held(stack):
    """Yields a function that says whether a run has published, and is waiting to record its export."""
    stack.sql("""
        CREATE FUNCTION ledger.wait() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
            PERFORM pg_advisory_xact_lock(7);
            RETURN NEW;
        END $$;
        CREATE TRIGGER wait BEFORE UPDATE OF export_path ON ledger.runs EXECUTE FUNCTION ledger.wait()
    """)
    with stack.admin() as db:
        db.execute("SELECT pg_advisory_lock(7)")
        yield lambda: stack.sql("SELECT pid FROM pg_locks WHERE NOT granted")


@contextmanager
def run_held_in_staging(stack, parameters, **variables):
    """A `hippo run` that waits in the middle of its flow until the block ends."""
    with staging_held(stack) as is_waiting:
        process = stack.popen(*run_arguments(parameters), **variables)
        wait_until(lambda: is_waiting() or process.poll() is not None)
        assert process.poll() is None, process.stderr.read()
        yield process


def subflows(stack, run):
    query = {"flow_runs": {"parent_flow_run_id": {"any_": [run["id"]]}}, "sort": "START_TIME_ASC"}
    return stack.prefect.post("/flow_runs/filter", json=query).json()


def events(stack, since, name):
    query = {"event": {"name": [name]}, "occurred": {"since": since}}
    return stack.prefect.post("/events/filter", json={"filter": query}).json()["events"]


def task_log(stack, run, task, attempt=1):
    return stack.airflow.get(f"{dag_run_path(run)}/taskInstances/{task}/logs/{attempt}").text
