-- The trusted state. A row holds for the revisions from_revision <= r < to_revision, so it is closed, never changed.
-- An open row ends at the largest integer, not at null, so that one index serves the present and the past.
CREATE FUNCTION ledger.open_end() RETURNS integer LANGUAGE sql IMMUTABLE PARALLEL SAFE RETURN 2147483647;

CREATE TABLE ledger.revisions (
    revision integer PRIMARY KEY CHECK (revision > 0),
    ledger_id uuid NOT NULL,
    fingerprint text NOT NULL,
    entry text NOT NULL,  -- the journal entry; the fingerprint is its SHA-256
    published_at timestamptz NOT NULL,
    actor text NOT NULL,
    cause text NOT NULL,
    reason text,
    accepted_anomalies boolean NOT NULL,
    in_scope_claims bigint NOT NULL,
    out_of_scope_claims bigint NOT NULL,
    canonical_reverts bigint NOT NULL,
    reversed_claims bigint NOT NULL,
    gross_value numeric(38, 6) NOT NULL,
    non_reversed_value numeric(38, 6) NOT NULL,
    invalid_records bigint NOT NULL,
    conflicted_ids bigint NOT NULL,
    changes jsonb NOT NULL
);

-- Inputs: which files count, and what operators decided.

CREATE TABLE ledger.admissions (
    file_id integer NOT NULL REFERENCES evidence.files,
    path text NOT NULL,
    from_revision integer NOT NULL,
    to_revision integer NOT NULL DEFAULT ledger.open_end(),
    PRIMARY KEY (file_id, to_revision)
);

CREATE TABLE ledger.withdrawals (
    sha256 text COLLATE "C" NOT NULL,
    path text NOT NULL,
    from_revision integer NOT NULL,
    to_revision integer NOT NULL DEFAULT ledger.open_end(),
    PRIMARY KEY (sha256, to_revision)
);

CREATE TABLE ledger.resolutions (
    kind text NOT NULL,
    id uuid NOT NULL,
    kept text NOT NULL,  -- the digest of the trusted variant
    considered text[] NOT NULL,  -- all the variants that the operator saw
    from_revision integer NOT NULL,
    to_revision integer NOT NULL DEFAULT ledger.open_end(),
    PRIMARY KEY (id, kind, to_revision)
);

-- The pharmacy files that a revision offered as its snapshot.
CREATE TABLE ledger.snapshots (
    revision integer NOT NULL,
    file_id integer NOT NULL REFERENCES evidence.files,
    PRIMARY KEY (revision, file_id)
);

-- Canonical state.

CREATE TABLE ledger.pharmacies (
    npi text COLLATE "C" NOT NULL,
    chain text COLLATE "C" NOT NULL,
    from_revision integer NOT NULL,
    to_revision integer NOT NULL DEFAULT ledger.open_end(),
    PRIMARY KEY (npi, to_revision)
);

CREATE TABLE ledger.claims (
    id uuid NOT NULL,
    timestamp timestamptz NOT NULL,
    from_revision integer NOT NULL,
    to_revision integer NOT NULL DEFAULT ledger.open_end(),
    reversed boolean NOT NULL,
    npi text COLLATE "C" NOT NULL,
    ndc text COLLATE "C" NOT NULL,
    price numeric(20, 6) NOT NULL,
    quantity numeric(20, 6) NOT NULL,
    PRIMARY KEY (id, to_revision)
);

CREATE TABLE ledger.reverts (
    id uuid NOT NULL,
    claim_id uuid NOT NULL,
    timestamp timestamptz NOT NULL,
    from_revision integer NOT NULL,
    to_revision integer NOT NULL DEFAULT ledger.open_end(),
    PRIMARY KEY (id, to_revision)
);
CREATE INDEX ON ledger.reverts (claim_id);

-- IDs whose records disagree or are invalid, and their distinct variants. With these, judging an ID again never
-- needs its old evidence.
CREATE TABLE ledger.disputes (
    kind text NOT NULL,
    id uuid NOT NULL,
    status text NOT NULL CHECK (status IN ('conflicted', 'invalid', 'resolved')),
    from_revision integer NOT NULL,
    to_revision integer NOT NULL DEFAULT ledger.open_end(),
    PRIMARY KEY (id, kind, to_revision)
);

CREATE TABLE ledger.variants (
    kind text NOT NULL,
    id uuid NOT NULL,
    digest text COLLATE "C" NOT NULL,
    fields jsonb NOT NULL,
    reason text,  -- null for a valid variant
    from_revision integer NOT NULL,
    to_revision integer NOT NULL DEFAULT ledger.open_end(),
    PRIMARY KEY (id, kind, digest, to_revision)
);

-- Totals over all canonical claims, whatever the snapshot: scope is a join.

CREATE TABLE ledger.pharmacy_totals (
    npi text COLLATE "C" NOT NULL,
    claim_count bigint NOT NULL,
    reversed_count bigint NOT NULL,
    gross_value numeric(38, 6) NOT NULL,
    reversed_value numeric(38, 6) NOT NULL,
    from_revision integer NOT NULL,
    to_revision integer NOT NULL DEFAULT ledger.open_end(),
    PRIMARY KEY (to_revision, npi)
);

CREATE TABLE ledger.daily_totals (
    claim_date date NOT NULL,
    LIKE ledger.pharmacy_totals INCLUDING DEFAULTS,
    PRIMARY KEY (claim_date, to_revision, npi)
);

-- Non-reversed claims only.
CREATE TABLE ledger.monthly_totals (
    month date NOT NULL,
    from_revision integer NOT NULL,
    to_revision integer NOT NULL DEFAULT ledger.open_end(),
    claim_count bigint NOT NULL,
    ndc text COLLATE "C" NOT NULL,
    npi text COLLATE "C" NOT NULL,
    total_price numeric(38, 6) NOT NULL,
    total_quantity numeric(38, 6) NOT NULL,
    PRIMARY KEY (month, to_revision, ndc, npi)
);

-- Why in-scope, non-reversed claims and their value moved in each revision.
CREATE TABLE ledger.movements (
    revision integer NOT NULL,
    cause text NOT NULL,
    month date NOT NULL,
    claims bigint NOT NULL,
    value numeric(38, 6) NOT NULL,
    PRIMARY KEY (revision, cause, month)
);

-- Like sum(), but several times as quick on the groups of one or two rows that totals mostly have.
CREATE AGGREGATE ledger.add_up(numeric) (SFUNC = numeric_add, STYPE = numeric);
CREATE AGGREGATE ledger.add_up(bigint) (SFUNC = int8pl, STYPE = bigint);

-- A day and a code of up to 11 digits as one integer in the same order, which sorts twice as fast.
CREATE FUNCTION ledger.packed(day date, code text) RETURNS bigint LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN (day - date '0001-01-01') * 100000000000 + code::bigint;

CREATE FUNCTION ledger.day_of(packed bigint) RETURNS date LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN date '0001-01-01' + (packed / 100000000000)::integer;

CREATE FUNCTION ledger.code_of(packed bigint, digits integer) RETURNS text LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN right((packed % 100000000000 + 100000000000)::text, digits);

-- Only an owner may do these two, and the next publication can't wait for autovacuum. Without statistics the planner
-- expects one row of a table, and loops over a whole delivery for each row that there really is.
CREATE FUNCTION ledger.refresh_statistics() RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET default_statistics_target = 10 AS $$
DECLARE
    small_or_grown regclass;
BEGIN
    FOR small_or_grown IN
        SELECT pg_class.oid
        FROM pg_class JOIN pg_attribute ON attrelid = pg_class.oid AND attname = 'to_revision'
        WHERE relnamespace = 'ledger'::regnamespace AND relkind = 'r'
          AND (relpages < 10 OR pg_relation_size(pg_class.oid) > 1.2 * relpages * current_setting('block_size')::integer)
    LOOP
        EXECUTE format('ANALYZE (SKIP_LOCKED) %s', small_or_grown);
    END LOOP;
END $$;

CREATE FUNCTION ledger.index_evidence() RETURNS integer
LANGUAGE sql SECURITY DEFINER SET search_path = pg_catalog, pg_temp
RETURN brin_summarize_new_values('evidence.claim_records_by_file')
    + brin_summarize_new_values('evidence.revert_records_by_file');

REVOKE ALL ON FUNCTION ledger.refresh_statistics(), ledger.index_evidence() FROM PUBLIC;
