-- name: set_aside
ALTER SCHEMA evidence RENAME TO evidence_9;
ALTER SCHEMA ledger RENAME TO ledger_9;

-- name: dependents
-- Users' own tables in the old schemas, and whatever elsewhere rests on them.
WITH old AS (
    SELECT oid, relkind, relname FROM pg_class WHERE relnamespace IN ('ledger_9'::regnamespace, 'evidence_9'::regnamespace)
)
SELECT ev_class::regclass::text AS name
FROM pg_depend JOIN pg_rewrite ON classid = 'pg_rewrite'::regclass AND pg_rewrite.oid = objid
WHERE ev_class NOT IN (SELECT oid FROM old) AND (
    refobjid IN (SELECT oid FROM old) OR refobjid IN (SELECT oid FROM pg_proc WHERE pronamespace = 'ledger_9'::regnamespace)
)
UNION
SELECT relname::text FROM old
WHERE relkind IN ('r', 'm', 'p', 'v') AND relname NOT LIKE 'viewed\_%' AND relname <> ALL(ARRAY[
    'files', 'pharmacy_records', 'claim_records', 'revert_records', 'invalid_records', 'file_notes', 'migrations',
    'revisions', 'admissions', 'withdrawals', 'resolutions', 'snapshots', 'pharmacies', 'claims', 'reverts', 'disputes',
    'variants', 'pharmacy_totals', 'movements', 'runs', 'run_files', 'publications', 'paths', 'seen_sources', 'day_parts',
    'market_parts', 'revert_totals', 'changed_months', 'exported_months', 'revert_targets'
])
ORDER BY 1;

-- name: copy_evidence
-- A file that was never admitted is read again when it next comes, under the contract of that day.
INSERT INTO files (id, kind, sha256, size, rules, feed, valid_records, invalid_records, read_as)
SELECT
    id, kind, sha256, size, 'contract-1', 'default',
    CASE WHEN path IS NOT NULL THEN valid_records END, CASE WHEN path IS NOT NULL THEN invalid_records END, path
FROM evidence_9.files
LEFT JOIN LATERAL (SELECT path FROM ledger_9.admissions WHERE file_id = id ORDER BY from_revision LIMIT 1) AS first ON true;
SELECT setval(pg_get_serial_sequence('evidence.files', 'id'), max(id)) FROM files;

INSERT INTO file_counts (file_id, kind, code, field, invalid, records)
SELECT id, kind, code, field, invalid, records FROM files JOIN evidence_9.file_notes ON file_id = id WHERE read_as IS NOT NULL
UNION ALL
SELECT id, kind, 'valid_records', '', false, valid_records FROM files WHERE valid_records > 0;

INSERT INTO pharmacy_records (file_id, position, npi, chain)
SELECT file_id, position, npi, chain FROM evidence_9.pharmacy_records JOIN files ON id = file_id WHERE read_as IS NOT NULL;

INSERT INTO invalid_records (file_id, position, kind, id, reason, field, fields)
SELECT file_id, position, kind, record.id, reason, field, fields
FROM evidence_9.invalid_records AS record JOIN files ON files.id = file_id
WHERE read_as IS NOT NULL;

SELECT refresh_statistics();

-- name: old_claims
SELECT *, 'default' AS feed FROM evidence_9.claim_records

-- name: old_reverts
SELECT *, 'default' AS feed FROM evidence_9.revert_records

-- name: entries
SELECT entry FROM ledger_9.revisions ORDER BY revision;

-- name: copy_runs
INSERT INTO runs (id, key, request, started_at, freeze_order, files, skipped_files, export_path, failed_step, error_type, error_message)
SELECT
    id, key, request, started_at, freeze_order, (SELECT count(*) FROM ledger_9.run_files WHERE run_id = run.id),
    skipped_files, export_path, failed_step, error_type, error_message
FROM ledger_9.runs AS run;
SELECT setval(pg_get_serial_sequence('ledger.runs', 'id'), max(id)) FROM runs;
SELECT setval('ledger.freeze_order', last_value) FROM ledger_9.freeze_order;

INSERT INTO publications TABLE ledger_9.publications;
INSERT INTO seen_sources TABLE ledger_9.seen_sources;
INSERT INTO paths TABLE ledger_9.paths ON CONFLICT DO NOTHING;

-- A run that has yet to publish needs its whole manifest.
INSERT INTO run_files
SELECT * FROM ledger_9.run_files
WHERE run_id NOT IN (SELECT run_id FROM publications) OR (path, file_id) NOT IN (TABLE paths);

-- name: drop_old
DROP SCHEMA ledger_9, evidence_9 CASCADE;
