-- Here and in the other statements of a publication, tables are named without their schema, so that `verify` can stand
-- temporary ones in front of them.

-- name: totals_at
SELECT * FROM revisions WHERE revision = {revision};

-- name: record_inputs
UPDATE withdrawals SET to_revision = {revision}
WHERE to_revision = open_end() AND sha256 IN (SELECT jsonb_array_elements_text({change}::jsonb -> 'reinstated'));

WITH withdrawn AS (
    INSERT INTO withdrawals (sha256, path, from_revision)
    SELECT *, {revision} FROM jsonb_to_recordset({change}::jsonb -> 'withdrawn') AS file (sha256 text, path text)
    RETURNING sha256
)
UPDATE admissions SET to_revision = {revision}
WHERE to_revision = open_end() AND file_id IN (SELECT id FROM files JOIN withdrawn USING (sha256));

WITH admitted AS (
    SELECT reading.*, file.path
    FROM jsonb_to_recordset({change}::jsonb -> 'admitted') AS file (kind text, sha256 text, rules text, path text),
    LATERAL (SELECT * FROM files WHERE (sha256, kind, rules) = (file.sha256, file.kind, file.rules) OFFSET 0) AS reading
    WHERE valid_records IS NOT NULL
),
retired AS (
    UPDATE admissions SET to_revision = {revision}
    WHERE to_revision = open_end() AND file_id = ANY(ARRAY(
        SELECT other.id FROM admitted,
        LATERAL (SELECT id FROM files WHERE (sha256, kind, feed) = (admitted.sha256, admitted.kind, admitted.feed) OFFSET 0) AS other
    ))
),
seen AS (INSERT INTO paths (path, file_id) SELECT path, id FROM admitted ON CONFLICT DO NOTHING)
INSERT INTO admissions (file_id, path, from_revision) SELECT id, path, {revision} FROM admitted;

INSERT INTO snapshots (revision, file_id)
SELECT {revision}, id FROM files JOIN admissions ON file_id = id AND to_revision = open_end()
WHERE kind = 'pharmacies' AND sha256 IN (SELECT jsonb_array_elements_text({change}::jsonb -> 'snapshot'));

UPDATE resolutions SET to_revision = {revision}
WHERE to_revision = open_end()
  AND (kind, id) IN (SELECT * FROM jsonb_to_recordset({change}::jsonb -> 'resolutions') AS decided (kind text, id uuid));

INSERT INTO resolutions (kind, id, kept, considered, from_revision)
SELECT *, {revision}
FROM jsonb_to_recordset({change}::jsonb -> 'resolutions') AS decided (kind text, id uuid, kept text, considered text[])
WHERE kept IS NOT NULL;

UPDATE closes SET to_revision = {revision} WHERE to_revision = open_end() AND month = ({change}::jsonb ->> 'month')::date;

INSERT INTO closes (month, from_revision)
SELECT month, {revision} FROM jsonb_to_record({change}::jsonb) AS change (cause text, month date) WHERE cause = 'close';

-- The records of a file that leaves or returns are in the database already, and their IDs are judged again.
SELECT
    coalesce(array_agg(file_id) FILTER (WHERE first = {revision}), '{{}}') AS new,
    coalesce(array_agg(file_id) FILTER (WHERE first < {revision}), '{{}}') AS reopened,
    count(*) FILTER (WHERE first < {revision} AND last = {revision}) AS returning
FROM (
    SELECT file_id, min(from_revision) AS first, max(from_revision) AS last FROM admissions
    GROUP BY file_id
    HAVING bool_or({revision} IN (from_revision, to_revision))
) AS changed;

-- name: valid_records
SELECT kind, sum(records)::bigint AS records FROM file_counts
WHERE file_id = ANY({files}::integer[]) AND code = 'valid_records' AND kind IN ('claims', 'reverts')
GROUP BY kind
HAVING sum(records) > 0;

-- name: refresh_statistics
SELECT refresh_statistics();

-- name: record_revision
INSERT INTO revisions ({columns}) VALUES ({values});
