-- Here and in the other statements of a publication, tables are named without their schema, so that `verify` can put
-- temporary ones in front of them.

-- name: record
-- The settings hold for the whole revision.
SET LOCAL default_statistics_target = 10;
SET LOCAL work_mem = '32MB';
SET LOCAL hash_mem_multiplier = 4;

UPDATE withdrawals SET to_revision = {revision}
WHERE to_revision = open_end() AND sha256 IN (SELECT jsonb_array_elements_text({change}::jsonb -> 'reinstated'));

INSERT INTO withdrawals (sha256, path, from_revision)
SELECT *, {revision} FROM jsonb_to_recordset({change}::jsonb -> 'withdrawn') AS file (sha256 text, path text);

UPDATE admissions SET to_revision = {revision}
WHERE to_revision = open_end() AND file_id IN (SELECT id FROM files JOIN withdrawals USING (sha256) WHERE from_revision = {revision});

INSERT INTO purges (sha256, revision)
SELECT sha256, {revision} FROM jsonb_to_recordset({change}::jsonb -> 'purged') AS file (sha256 text)
WHERE EXISTS (SELECT FROM files JOIN admissions ON file_id = id WHERE files.sha256 = file.sha256);

-- The same bytes count once in a feed, under the rules that last admitted them.
UPDATE admissions SET to_revision = {revision}
WHERE to_revision = open_end() AND file_id = ANY(ARRAY(
    SELECT other.id FROM files AS admitted,
    LATERAL (SELECT id FROM files WHERE (sha256, kind, feed) = (admitted.sha256, admitted.kind, admitted.feed) OFFSET 0) AS other
    WHERE admitted.id = ANY({ids}::integer[])
));
INSERT INTO admissions (file_id, path, from_revision) SELECT *, {revision} FROM unnest({ids}::integer[], {paths}::text[]);
INSERT INTO paths (file_id, path) SELECT * FROM unnest({ids}::integer[], {paths}::text[]) ON CONFLICT DO NOTHING;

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

SELECT EXISTS (SELECT FROM files WHERE id = ANY({ids}::integer[]) AND valid_records IS NULL) AS unstaged;

-- name: only_nadac
SELECT bool_and(kind = 'nadac') AS only_nadac FROM admissions JOIN files ON id = file_id;

-- name: snapshot_files
-- The snapshot is the latest one offered, less its withdrawn files; if all are withdrawn, the one before.
WITH offered AS (
    SELECT revision, file_id, max(revision) OVER () AS latest FROM snapshots JOIN admissions USING (file_id)
    WHERE revision <= {revision} AND from_revision <= {revision} AND to_revision > {revision}
)
SELECT file_id FROM offered WHERE revision = latest ORDER BY file_id;

-- name: replace_pharmacies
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
