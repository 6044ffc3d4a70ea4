-- The views that only PostgreSQL has: headline figures, closes, the terms of a reconciliation, and data quality.
-- Those in `analytics` and `quality` are replaced, never dropped, so that an upgrade keeps their grants and users' own views.

CREATE OR REPLACE VIEW analytics.dataset_status AS
SELECT
    revision, published_at, cause, accepted_anomalies, fingerprint,
    in_scope_claims, out_of_scope_claims, canonical_reverts, reversed_claims,
    in_scope_claims - reversed_claims AS non_reversed_claims,
    gross_value, non_reversed_value,
    analytics.rate(reversed_claims, in_scope_claims) AS reversal_rate,
    invalid_records, conflicted_ids, accepted_open_items
FROM ledger.revisions
WHERE revision <= (SELECT analytics.viewed_revision());

-- Of one feed; null means all. It has its owner's rights, as a view would.
CREATE FUNCTION ledger.viewed_closed_months(of_feed text) RETURNS TABLE (
    month date, closed_revision integer, closed_at timestamptz, closed_claims bigint, current_claims bigint,
    adjustment_claims bigint, closed_value numeric, current_value numeric, adjustment_value numeric
) LANGUAGE sql STABLE PARALLEL SAFE SECURITY DEFINER ROWS 12
BEGIN ATOMIC
    SELECT
        month, from_revision, published_at, closed_claims, current_claims, current_claims - closed_claims,
        closed_value, current_value, current_value - closed_value
    FROM (
        SELECT
            month, from_revision,
            coalesce(sum(claims - reversed_claims) FILTER (WHERE revision <= from_revision), 0)::bigint AS closed_claims,
            coalesce(sum(claims - reversed_claims), 0)::bigint AS current_claims,
            coalesce(sum(gross_value - reversed_value) FILTER (WHERE revision <= from_revision), 0.000000) AS closed_value,
            coalesce(sum(gross_value - reversed_value), 0.000000) AS current_value
        FROM ledger.viewed_closes
        LEFT JOIN ledger.viewed_movements ON in_scope AND ledger.month_of(claim_date) = month AND feed = coalesce(of_feed, feed)
        GROUP BY month, from_revision
    ) AS totals
    JOIN ledger.revisions ON revision = from_revision;
END;

CREATE OR REPLACE VIEW analytics.closed_months AS SELECT * FROM ledger.viewed_closed_months(NULL);

-- The claims' figures of one feed and one month; null means all. It has its owner's rights, as a view would.
CREATE FUNCTION ledger.viewed_figures(of_feed text, of_month date) RETURNS TABLE (
    in_scope_claims bigint, out_of_scope_claims bigint, reversed_claims bigint, gross_value numeric,
    non_reversed_value numeric, non_reversed_claims bigint, reversal_rate numeric
) LANGUAGE sql STABLE PARALLEL SAFE SECURITY DEFINER ROWS 1
BEGIN ATOMIC
    SELECT *, in_scope_claims - reversed_claims, analytics.rate(reversed_claims, in_scope_claims)
    FROM (
        SELECT
            coalesce(sum(claims) FILTER (WHERE in_scope), 0)::bigint AS in_scope_claims,
            coalesce(sum(claims) FILTER (WHERE NOT in_scope), 0)::bigint AS out_of_scope_claims,
            coalesce(sum(reversed_claims) FILTER (WHERE in_scope), 0)::bigint AS reversed_claims,
            coalesce(sum(gross_value) FILTER (WHERE in_scope), 0.000000) AS gross_value,
            coalesce(sum(gross_value - reversed_value) FILTER (WHERE in_scope), 0.000000) AS non_reversed_value
        FROM ledger.viewed_movements
        WHERE (of_feed IS NULL OR feed = of_feed) AND (of_month IS NULL OR ledger.month_of(claim_date) = of_month)
    ) AS sums;
END;

CREATE OR REPLACE VIEW analytics.feeds AS
SELECT
    feed, files, last_delivery_at, in_scope_claims, out_of_scope_claims,
    (SELECT coalesce(sum(reverts), 0)::bigint FROM ledger.viewed_revert_movements WHERE feed = delivered.feed) AS canonical_reverts,
    reversed_claims, non_reversed_claims, gross_value, non_reversed_value, reversal_rate, invalid_records,
    (SELECT count(*) FROM ledger.viewed_disputes WHERE feed = delivered.feed AND status = 'conflicted') AS conflicted_ids
FROM (
    SELECT feed, count(*) AS files, max(published_at) AS last_delivery_at, sum(file.invalid_records)::bigint AS invalid_records
    FROM ledger.viewed_counted_files
    JOIN evidence.files AS file ON file.id = file_id
    -- Reading a file again is no delivery.
    JOIN (
        SELECT sha256, kind, feed, min(from_revision) AS revision
        FROM ledger.admissions JOIN evidence.files ON files.id = file_id
        GROUP BY sha256, kind, feed
    ) AS first_admitted USING (sha256, kind, feed)
    JOIN ledger.revisions USING (revision)
    WHERE kind IN ('claims', 'reverts')
    GROUP BY feed
) AS delivered,
ledger.viewed_figures(feed, NULL);

CREATE VIEW ledger.viewed_reverts AS SELECT * FROM ledger.viewed_records WHERE kind = 'reverts' AND target IS NOT NULL;

CREATE OR REPLACE VIEW analytics.revert_activity AS
SELECT
    (timestamp AT TIME ZONE 'UTC')::date AS revert_date,
    count(*) AS revert_count,
    count(*) FILTER (WHERE target = 'in_scope') AS in_scope_count,
    count(*) FILTER (WHERE target = 'out_of_scope') AS out_of_scope_count,
    count(*) FILTER (WHERE target NOT IN ('in_scope', 'out_of_scope')) AS no_claim_count
FROM ledger.viewed_reverts
GROUP BY 1;

-- The invalid rows of the files that count, each under its term of the reconciliation. One that came before is `repeated`,
-- and one that a resolution or a later reading of the same row has settled is `replaced`.
CREATE VIEW ledger.viewed_rejects AS
SELECT
    record.*, feed, counted.path,
    CASE
        WHEN EXISTS (
            SELECT FROM evidence.invalid_records AS other JOIN ledger.viewed_counted_files AS earlier USING (file_id)
            WHERE (other.id, other.kind, other.reason, other.fields) = (record.id, record.kind, record.reason, record.fields)
              AND (earlier.from_revision, earlier.path COLLATE "C", other.position) < (counted.from_revision, counted.path, record.position)
            OFFSET 0
        ) THEN 'repeated'
        WHEN record.id IS NOT NULL AND NOT EXISTS (
            SELECT FROM ledger.viewed_disputes WHERE (id, kind) = (record.id, record.kind) AND status <> 'resolved' OFFSET 0
        ) THEN 'replaced'
        ELSE 'rejected'
    END AS term
FROM ledger.viewed_counted_files AS counted
JOIN evidence.files ON files.id = file_id
JOIN evidence.invalid_records AS record USING (file_id)
WHERE files.invalid_records > 0 AND record.kind <> 'nadac';

-- Every dollar of every file that isn't withdrawn, by term. All the terms together are what was received.
CREATE VIEW ledger.viewed_terms AS
WITH replaced_files AS (SELECT file_id FROM ledger.viewed_admissions EXCEPT SELECT file_id FROM ledger.viewed_counted_files),
invalid AS (
    SELECT file_id, feed, claim_date, paid_date, term, price, plan_paid, patient_paid FROM ledger.viewed_rejects
    UNION ALL
    SELECT file_id, feed, claim_date, paid_date, 'replaced', price, plan_paid, patient_paid
    FROM replaced_files JOIN evidence.files ON files.id = file_id JOIN evidence.invalid_records USING (file_id)
)
SELECT file_id, fill_month, paid_month, term, amount, rows, unread_rows, value FROM ledger.viewed_balances
UNION ALL
SELECT file_id, fill_month, paid_month, 'ignored', amount, rows, unread_rows, value
FROM evidence.file_totals JOIN ledger.viewed_counted_files USING (file_id) WHERE ignored
UNION ALL
SELECT file_id, fill_month, paid_month, 'replaced', amount, rows, unread_rows, value
FROM evidence.file_totals JOIN replaced_files USING (file_id)
UNION ALL
SELECT
    file_id, ledger.month_of(claim_date), ledger.month_of(ledger.paid_on(paid_date, feed, claim_date::timestamp AT TIME ZONE 'UTC')),
    term, amount, 1, (value IS NULL)::integer, coalesce(value, 0)
FROM invalid, LATERAL (VALUES ('price', price), ('plan_paid', plan_paid), ('patient_paid', patient_paid)) AS amounts (amount, value);

------------------------------------------------------------------------------------------------------------------------
-- Quality: what the ledger doesn't trust, and why. The reader gets `summary` and `run_summaries`, which hold only counts.

-- One row for each variant of each open conflict, numbered by first arrival, even in a file that was replaced since.
CREATE OR REPLACE VIEW quality.conflicts AS
SELECT dispute.kind, dispute.id, variant.*
FROM ledger.viewed_disputes AS dispute,
LATERAL (
    SELECT
        row_number() OVER (ORDER BY min(arrival)) AS variant, reason IS NULL AS valid, reason, fields,
        ledger.digest(reason, fields) COLLATE "C" AS digest, min(from_revision) AS since_revision,
        array_agg(DISTINCT path ORDER BY path) FILTER (WHERE counts) AS paths
    FROM (
        SELECT
            reason, fields, from_revision, path COLLATE "C", to_revision > (SELECT analytics.viewed_revision()) AS counts,
            row_number() OVER (ORDER BY from_revision, path COLLATE "C", position) AS arrival
        FROM ledger.occurrences AS occurrence,
        LATERAL (
            SELECT * FROM ledger.counted_files
            WHERE file_id = occurrence.file_id AND from_revision <= (SELECT analytics.viewed_revision())
            OFFSET 0
        ) AS admission
        WHERE (kind, id) = (dispute.kind, dispute.id)
    ) AS arrivals
    GROUP BY reason, fields
    HAVING bool_or(counts)
) AS variant
WHERE status = 'conflicted';

CREATE OR REPLACE VIEW quality.record_issues AS
SELECT
    record.kind, admission.path, file.sha256, record.position, record.id, record.reason, record.field, record.fields,
    record.line, file.feed, record.partner_id, record.problems, record.price
FROM ledger.viewed_counted_files AS admission
JOIN evidence.files AS file ON file.id = admission.file_id
JOIN evidence.invalid_records AS record USING (file_id);

CREATE OR REPLACE VIEW quality.revert_relationships AS
SELECT
    revert.id AS revert_id, revert.target_id AS claim_id, revert.timestamp, claim.timestamp AS claim_timestamp,
    revert.target, revert.before_claim, revert.repeat
FROM ledger.viewed_reverts AS revert
LEFT JOIN ledger.viewed_records AS claim ON claim.id = revert.target_id AND claim.outcome IN ('active', 'reversed');

-- A key in a partner's file may be a person's name or a claim's ID, so only the writer sees these.
CREATE OR REPLACE VIEW quality.unknown_fields AS
SELECT kind, field AS name, sum(records)::bigint AS count
FROM ledger.viewed_counted_files JOIN evidence.file_counts USING (file_id)
WHERE code = 'unknown_field'
GROUP BY kind, field;

CREATE OR REPLACE VIEW quality.record_findings AS
WITH findings (kind, finding, detail, count) AS (
    SELECT kind, 'files', '', 1 FROM ledger.viewed_counted_files JOIN evidence.files ON files.id = file_id
    UNION ALL
    SELECT
        kind, CASE WHEN invalid THEN 'invalid_records' ELSE code END,
        CASE WHEN invalid THEN concat_ws(': ', code, nullif(field, '')) WHEN code = 'unknown_field' THEN '' ELSE field END,
        records
    FROM ledger.viewed_counted_files JOIN evidence.file_counts USING (file_id)
    UNION ALL
    SELECT kind, status || '_ids', '', 1 FROM ledger.viewed_disputes
)
SELECT kind COLLATE "C", finding COLLATE "C", detail COLLATE "C", sum(count)::bigint AS count
FROM findings
GROUP BY 1, 2, 3
HAVING sum(count) > 0;

-- The Luhn check of an NPI. Its implied prefix 80840 adds 24. A loop is several times as quick as a subquery.
CREATE OR REPLACE FUNCTION quality.passes_luhn(npi text) RETURNS boolean
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE AS $$
DECLARE
    doubled text := translate(npi, '0123456789', '0246813579');
    total integer := 24;
BEGIN
    FOR place IN 1..9 BY 2 LOOP
        total := total + substr(doubled, place, 1)::integer + substr(npi, place + 1, 1)::integer;
    END LOOP;
    RETURN total % 10 = 0;
END $$;

CREATE OR REPLACE VIEW quality.summary AS
SELECT * FROM quality.record_findings
UNION ALL
SELECT 'reverts', finding, detail, sum(marked)::bigint
FROM ledger.viewed_revert_movements,
LATERAL (VALUES
    ('revert_targets', target, reverts), ('before_claim', '', before_claim), ('repeat', '', repeats)
) AS marks (finding, detail, marked)
GROUP BY finding, detail
HAVING sum(marked) > 0
UNION ALL
SELECT 'pharmacies', 'failed_luhn_check', '', count(*)
FROM (
    SELECT npi FROM ledger.viewed_pharmacies
    UNION
    SELECT npi FROM ledger.viewed_unlisted_movements GROUP BY npi HAVING sum(claims) > 0
    OFFSET 0
) AS known
WHERE NOT quality.passes_luhn(npi)
HAVING count(*) > 0;

-- The outcome follows from what a run achieved, because a killed process reports nothing.
CREATE OR REPLACE VIEW quality.run_summaries AS
SELECT
    run.key AS run_key, run.started_at, outcome.status, publication.revision, publication.new_revision,
    run.files, run.skipped_files, run.export_path IS NOT NULL AS exported,
    CASE WHEN status = 'failed' THEN run.failed_step END AS failed_step,
    CASE WHEN status = 'failed' THEN run.error_type END AS error_type,
    run.request @> '{"dry_run": true}' AS dry_run
FROM ledger.runs AS run
LEFT JOIN ledger.publications AS publication ON publication.run_id = run.id,
LATERAL (
    SELECT CASE
        WHEN publication.run_id IS NOT NULL AND (run.export_path IS NOT NULL OR run.request -> 'export' = 'false')
            THEN CASE WHEN publication.quarantined = '[]' THEN 'succeeded' ELSE 'quarantined' END
        WHEN run.preview IS NOT NULL THEN 'previewed'
        WHEN run.error_type IS NOT NULL THEN 'failed'
        ELSE 'incomplete'
    END AS status
) AS outcome;
