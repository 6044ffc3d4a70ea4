-- Runs: how deliveries arrived. A rebuild restores the ledger without them.
CREATE SEQUENCE ledger.freeze_order;

CREATE TABLE ledger.runs (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    key text NOT NULL UNIQUE,  -- the orchestrator's run ID
    request jsonb NOT NULL,
    started_at timestamptz NOT NULL DEFAULT now(),
    freeze_order bigint,  -- null until the manifest is frozen
    skipped_files integer,
    export_path text,
    failed_step text,
    error_type text,
    error_message text
);

-- The frozen manifest.
CREATE TABLE ledger.run_files (
    run_id bigint NOT NULL REFERENCES ledger.runs,
    file_id integer NOT NULL,
    path text COLLATE "C" NOT NULL,
    PRIMARY KEY (run_id, file_id, path)
);

-- One row for each run that published, even when nothing changed. A retry after an unknown commit finds it.
CREATE TABLE ledger.publications (
    run_id bigint PRIMARY KEY REFERENCES ledger.runs,
    revision integer NOT NULL REFERENCES ledger.revisions,
    new_revision boolean NOT NULL,
    carried_snapshot boolean NOT NULL,
    notes text[] NOT NULL
);

-- Every path under which an admitted file was published.
CREATE TABLE ledger.paths (
    path text COLLATE "C" NOT NULL,
    file_id integer NOT NULL,
    PRIMARY KEY (path, file_id)
);
CREATE INDEX ON ledger.paths (file_id);

-- What a source file hashed to when it last had this version, so that discovery needn't read it again.
CREATE TABLE ledger.seen_sources (
    path text COLLATE "C" PRIMARY KEY,
    version text NOT NULL,
    sha256 text NOT NULL
);
