-- Here and in the other statements of a publication, tables are named without their schema, so that `verify` can put
-- temporary ones in front of them.

-- name: record
UPDATE withdrawals SET to_revision = {revision}
WHERE to_revision = open_end() AND sha256 IN (SELECT jsonb_array_elements_text({change}::jsonb -> 'reinstated'));

WITH withdrawn AS (
    INSERT INTO withdrawals (sha256, path, from_revision)
    SELECT *, {revision} FROM jsonb_to_recordset({change}::jsonb -> 'withdrawn') AS file (sha256 text, path text)
    RETURNING sha256
)
UPDATE admissions SET to_revision = {revision}
WHERE to_revision = open_end() AND file_id IN (SELECT id FROM files JOIN withdrawn USING (sha256));

INSERT INTO purges (sha256, revision)
SELECT sha256, {revision} FROM jsonb_to_recordset({change}::jsonb -> 'purged') AS file (sha256 text)
WHERE EXISTS (SELECT FROM files JOIN admissions ON file_id = id WHERE files.sha256 = file.sha256);

CREATE TEMPORARY TABLE admitted ON COMMIT DROP AS
SELECT reading.*, file.path
FROM jsonb_to_recordset({change}::jsonb -> 'admitted') AS file (kind text, sha256 text, rules text, path text),
LATERAL (SELECT * FROM files WHERE (sha256, kind, rules) = (file.sha256, file.kind, file.rules) OFFSET 0) AS reading
WHERE valid_records IS NOT NULL;

-- The same bytes count once in a feed, under the rules that last admitted them.
UPDATE admissions SET to_revision = {revision}
WHERE to_revision = open_end() AND file_id = ANY(ARRAY(
    SELECT other.id FROM admitted,
    LATERAL (SELECT id FROM files WHERE (sha256, kind, feed) = (admitted.sha256, admitted.kind, admitted.feed) OFFSET 0) AS other
));
INSERT INTO admissions (file_id, path, from_revision) SELECT id, path, {revision} FROM admitted;
INSERT INTO paths (path, file_id) SELECT path, id FROM admitted ON CONFLICT DO NOTHING;
DROP TABLE admitted;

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

SELECT
    coalesce(array_agg(file_id) FILTER (WHERE first = {revision}), '{{}}') AS new,
    count(*) FILTER (WHERE first < {revision}) AS returning
FROM (SELECT file_id, min(from_revision) AS first FROM admissions GROUP BY file_id HAVING max(from_revision) = {revision}) AS admitted;

-- name: snapshot_files
-- The snapshot is the latest one offered, less its withdrawn files; if all are withdrawn, the one before.
WITH offered AS (
    SELECT side, revision, file_id, max(revision) OVER (PARTITION BY side) AS latest
    FROM (VALUES ({revision} - 1), ({revision})) AS sides (side)
    JOIN admissions ON from_revision <= side AND to_revision > side
    JOIN snapshots USING (file_id)
    WHERE revision <= side
)
SELECT
    ARRAY(SELECT file_id FROM offered WHERE revision = latest AND side < {revision} ORDER BY 1) AS before,
    ARRAY(SELECT file_id FROM offered WHERE revision = latest AND side = {revision} ORDER BY 1) AS now,
    (SELECT bool_and(kind = 'nadac') FROM admissions JOIN files ON id = file_id) AS only_nadac;

-- name: replace_pharmacies
SET LOCAL work_mem = '32MB';
SET LOCAL hash_mem_multiplier = 4;

CREATE TEMPORARY TABLE listed_pharmacies ON COMMIT DROP AS
SELECT
    npi, chain, first_day, last_day, month_of(first_day) AS first_month,
    least(month_of(last_day), month_of(lead(first_day) OVER (PARTITION BY npi ORDER BY first_day)) - 1) AS last_month
FROM (
    SELECT DISTINCT npi, coalesce(effective_from, '-infinity') AS first_day, coalesce(effective_to, 'infinity') AS last_day, chain
    FROM pharmacy_records WHERE file_id = ANY({files}::integer[])
) AS periods;

UPDATE pharmacies SET to_revision = {revision}
WHERE to_revision = open_end() AND npi = ANY(ARRAY(
    SELECT npi FROM (
        SELECT npi, chain, first_day, last_day, first_month, last_month FROM pharmacies WHERE to_revision = open_end()
        EXCEPT
        TABLE listed_pharmacies
    ) AS gone
));

INSERT INTO pharmacies (npi, chain, first_day, last_day, first_month, last_month, from_revision)
SELECT *, {revision}
FROM (
    TABLE listed_pharmacies
    EXCEPT
    SELECT npi, chain, first_day, last_day, first_month, last_month FROM pharmacies WHERE to_revision = open_end()
) AS new ORDER BY npi;

DROP TABLE listed_pharmacies;
SELECT EXISTS (SELECT FROM pharmacies WHERE to_revision = open_end()) AS any;
