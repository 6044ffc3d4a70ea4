-- name: unindex
SELECT unindex_empty_records() AS done;

-- name: index
SELECT index_records();

-- name: declare
CREATE TEMPORARY TABLE ended_records (id uuid, file_id integer, position integer) ON COMMIT DROP;
CREATE TEMPORARY TABLE changed_disputes (kind text, id uuid, feed text, status text) ON COMMIT DROP;

-- name: close_versions
ANALYZE ended_records, changed_disputes;

UPDATE disputes SET to_revision = {revision} WHERE to_revision = open_end() AND (id, kind) IN (SELECT id, kind FROM changed_disputes);
INSERT INTO disputes (kind, id, feed, status, from_revision) SELECT *, {revision} FROM changed_disputes WHERE status IS NOT NULL;

WITH closed AS (
    UPDATE records SET to_revision = {revision}
    WHERE to_revision = open_end() AND (id, file_id, position) IN (TABLE ended_records)
    RETURNING id
)
SELECT count(*) AS closed FROM closed;

-- name: mark_relisted_days
-- A pharmacy's new chain moves no figure, but the next export has to write its months again.
INSERT INTO movements (revision, feed, claim_date, cause, in_scope, claims, reversed_claims, gross_value, reversed_value)
SELECT DISTINCT {revision}, feed, claim_date, 'scope', true, 0, 0, 0, 0 FROM relisted_claims WHERE claim_date IS NOT NULL
ON CONFLICT DO NOTHING;

DROP TABLE ended_records, changed_disputes, relisted_claims;
