-- name: lock
SELECT pg_advisory_xact_lock(hashtext('hippo'), 1);

-- name: readable
SELECT relname FROM pg_class JOIN pg_namespace ON pg_namespace.oid = relnamespace
WHERE nspname = 'ledger' AND relname = 'migrations' AND has_table_privilege(pg_class.oid, 'SELECT');

-- name: granted
SELECT has_schema_privilege({writer}, 'ledger', 'USAGE') AND has_table_privilege({writer}, 'ledger.migrations', 'SELECT')
    AND has_schema_privilege({reader}, 'analytics', 'USAGE') AS granted;

-- name: version
SELECT count(*) AS version FROM ledger.migrations;

-- name: record
INSERT INTO ledger.migrations (name) SELECT 'schema ' || version FROM generate_series(1, {version}) AS version;

-- name: create_roles
-- Part 1, as an administrator. Then give each role a password, and run `hippo db migrate` with
-- HIPPO_MIGRATION_URL, HIPPO_DATABASE_URL and HIPPO_READER_URL set to the three of them.
CREATE ROLE {owner} LOGIN;
CREATE ROLE {writer} LOGIN;
CREATE ROLE {reader} LOGIN;
ALTER ROLE {reader} SET default_transaction_read_only = on;
ALTER ROLE {reader} SET statement_timeout = '60s';
REVOKE ALL ON DATABASE {database} FROM PUBLIC;
GRANT CONNECT, CREATE ON DATABASE {database} TO {owner};
GRANT CONNECT, TEMPORARY ON DATABASE {database} TO {writer};
GRANT CONNECT ON DATABASE {database} TO {reader};

-- Part 2, once the schemas exist. `hippo db migrate` runs it for the roles in those URLs.

-- name: grant_writer
-- The writer adds rows and closes revision ranges. It can't rewrite or delete a valid record that was published.
GRANT USAGE ON SCHEMA evidence, ledger, analytics, quality TO {writer};
GRANT SELECT ON ALL TABLES IN SCHEMA evidence, ledger, analytics, quality TO {writer};
GRANT INSERT ON ALL TABLES IN SCHEMA evidence, ledger TO {writer};
GRANT USAGE ON SEQUENCE ledger.freeze_order TO {writer};
GRANT UPDATE ON ledger.runs, ledger.feed_files, ledger.seen_sources TO {writer};
GRANT UPDATE (valid_records, invalid_records, read_as, batches) ON evidence.files TO {writer};
GRANT UPDATE (fields, partner_id) ON evidence.invalid_records TO {writer};
GRANT UPDATE (to_revision) ON {ranged} TO {writer};
GRANT UPDATE, DELETE ON ledger.lake_files, ledger.exported_pieces, ledger.market_middles TO {writer};
GRANT DELETE ON ledger.orphaned_files TO {writer};
GRANT EXECUTE ON FUNCTION ledger.refresh_statistics, ledger.index_records, ledger.unindex_empty_records TO {writer};
GRANT EXECUTE ON FUNCTION evidence.unstage, evidence.rewrite_invalid_records TO {writer};

-- name: grant_reader
-- The reader sees analytics and the two quality views that hold only counts.
GRANT USAGE ON SCHEMA analytics, quality TO {reader};
GRANT SELECT ON ALL TABLES IN SCHEMA analytics TO {reader};
GRANT SELECT ON quality.summary, quality.run_summaries TO {reader};
