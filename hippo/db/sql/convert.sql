-- name: rename_old_schemas
ALTER SCHEMA evidence RENAME TO evidence_old;
ALTER SCHEMA ledger RENAME TO ledger_old;

-- name: dependents
-- Users' own tables in the old schemas, and their views on those schemas. A table is Hippo's own if the new schemas have
-- one of the same name, or if it is in this list of tables that a release has dropped.
WITH old AS (
    SELECT oid, relkind, relname FROM pg_class WHERE relnamespace IN ('ledger_old'::regnamespace, 'evidence_old'::regnamespace)
)
SELECT ev_class::regclass::text AS name
FROM pg_depend JOIN pg_rewrite ON classid = 'pg_rewrite'::regclass AND pg_rewrite.oid = objid
WHERE ev_class NOT IN (SELECT oid FROM old) AND (
    refobjid IN (SELECT oid FROM old) OR refobjid IN (SELECT oid FROM pg_proc WHERE pronamespace = 'ledger_old'::regnamespace)
)
UNION
SELECT relname::text FROM old
WHERE relkind IN ('r', 'm', 'p', 'v') AND relname NOT LIKE 'viewed\_%'
  AND relname NOT IN (SELECT relname FROM pg_class WHERE relnamespace IN ('ledger'::regnamespace, 'evidence'::regnamespace))
  AND relname <> ALL(ARRAY[
    'claim_keys', 'claim_records', 'claims', 'compared_prices', 'day_parts', 'exported_months', 'file_notes', 'further_claims',
    'further_reverts', 'market_parts', 'mentions', 'pharmacy_totals', 'revert_records', 'revert_targets', 'revert_totals',
    'reverts', 'variants'
  ])
ORDER BY 1;

-- name: shared_columns
SELECT column_name::text FROM information_schema.columns WHERE (table_schema, table_name) = ({old}, {table})
INTERSECT
SELECT column_name::text FROM information_schema.columns WHERE (table_schema, table_name) = ({new}, {table});

-- name: copy
INSERT INTO {new} ({columns}) SELECT {columns} FROM {old} ON CONFLICT DO NOTHING;

-- name: continue_file_ids
SELECT setval(pg_get_serial_sequence('evidence.files', 'id'), max(id)) FROM files;

-- name: entries
SELECT entry FROM ledger_old.revisions ORDER BY revision;

-- name: finish
SELECT setval(pg_get_serial_sequence('ledger.runs', 'id'), max(id)) FROM runs;
SELECT setval('ledger.freeze_order', last_value) FROM ledger_old.freeze_order;
UPDATE runs SET files = (SELECT count(*) FROM run_files WHERE run_id = id) WHERE files = 0;
DROP SCHEMA ledger_old, evidence_old CASCADE;
