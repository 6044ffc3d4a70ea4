-- What the ledger doesn't trust, and why. The reader role gets `summary` and `run_summaries`, which hold only counts.
CREATE SCHEMA quality;

-- One row for each variant of each open conflict. A later variant never renumbers the earlier ones.
CREATE VIEW quality.conflicts AS
SELECT
    kind, id,
    row_number() OVER (
        PARTITION BY kind, id ORDER BY variant.from_revision, reason IS NOT NULL, fields::text COLLATE "C", digest
    ) AS variant,
    reason IS NULL AS valid, reason, fields, digest, variant.from_revision AS since_revision
FROM ledger.viewed_disputes AS dispute
JOIN ledger.viewed_variants AS variant USING (kind, id)
WHERE status = 'conflicted';

CREATE VIEW quality.record_issues AS
SELECT file.kind, admission.path, file.sha256, record.position, record.id, record.reason, record.field, record.fields
FROM ledger.viewed_admissions AS admission
JOIN evidence.files AS file ON file.id = admission.file_id
JOIN evidence.invalid_records AS record USING (file_id);

CREATE VIEW quality.revert_relationships AS
SELECT
    revert.id AS revert_id, claim_id, timestamp, claim_timestamp,
    CASE WHEN target = 'no_claim' THEN coalesce(dispute.status, 'orphan') ELSE target END AS target,
    coalesce(timestamp < claim_timestamp, false) AS before_claim,
    row_number() OVER (PARTITION BY claim_id ORDER BY timestamp, revert.id) > 1 AS repeat
FROM ledger.revert_targets AS revert
LEFT JOIN ledger.viewed_disputes AS dispute ON dispute.kind = 'claims' AND dispute.id = revert.claim_id;

-- The Luhn check of an NPI. Its implied prefix 80840 adds 24.
CREATE FUNCTION quality.passes_luhn(npi text) RETURNS boolean
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN (
    SELECT (24 + sum(weighted / 10 + weighted % 10)) % 10 = 0
    FROM generate_series(1, 10) AS place,
    LATERAL (SELECT substr(npi, place, 1)::integer * (1 + place % 2) AS weighted) AS digit
);

CREATE VIEW quality.record_findings AS
WITH admitted AS (
    SELECT file.* FROM ledger.viewed_admissions JOIN evidence.files AS file ON file.id = file_id
),
findings (kind, finding, detail, count) AS (
    SELECT kind, 'files', '', count(*) FROM admitted GROUP BY kind
    UNION ALL
    SELECT kind, 'valid_records', '', sum(valid_records) FROM admitted GROUP BY kind
    UNION ALL
    SELECT
        kind, CASE WHEN invalid THEN 'invalid_records' ELSE code END,
        CASE WHEN invalid THEN concat_ws(': ', code, nullif(field, '')) ELSE field END, sum(records)
    FROM admitted JOIN evidence.file_notes ON file_id = admitted.id
    GROUP BY kind, invalid, code, field
    UNION ALL
    SELECT kind, status || '_ids', '', count(*) FROM ledger.viewed_disputes GROUP BY kind, status
)
SELECT kind COLLATE "C", finding COLLATE "C", detail COLLATE "C", count::bigint FROM findings WHERE count > 0;

CREATE VIEW quality.summary AS
SELECT * FROM quality.record_findings
UNION ALL
SELECT 'reverts', finding, detail, sum(reverts)::bigint
FROM (
    SELECT target, before_claim, repeat, count(*) AS reverts FROM quality.revert_relationships GROUP BY 1, 2, 3
) AS counted,
LATERAL (VALUES
    ('revert_targets', target, true), ('before_claim', '', before_claim), ('repeat', '', repeat)
) AS marks (finding, detail, applies)
WHERE applies
GROUP BY finding, detail
UNION ALL
SELECT 'pharmacies', 'failed_luhn_check', '', count(*)
FROM (SELECT npi FROM ledger.viewed_pharmacies UNION SELECT npi FROM ledger.viewed_pharmacy_totals) AS known
WHERE NOT quality.passes_luhn(npi)
HAVING count(*) > 0;

-- The outcome follows from what a run achieved, because a killed process reports nothing.
CREATE VIEW quality.run_summaries AS
SELECT
    run.key AS run_key, run.started_at, outcome.status, publication.revision, publication.new_revision,
    (SELECT count(*) FROM ledger.run_files WHERE run_id = run.id) AS files, run.skipped_files,
    run.export_path IS NOT NULL AS exported,
    CASE WHEN status = 'failed' THEN run.failed_step END AS failed_step,
    CASE WHEN status = 'failed' THEN run.error_type END AS error_type
FROM ledger.runs AS run
LEFT JOIN ledger.publications AS publication ON publication.run_id = run.id,
LATERAL (
    SELECT CASE
        WHEN publication.run_id IS NOT NULL AND (run.export_path IS NOT NULL OR run.request -> 'export' = 'false')
            THEN 'succeeded'
        WHEN run.error_type IS NOT NULL THEN 'failed'
        ELSE 'incomplete'
    END AS status
) AS outcome;
