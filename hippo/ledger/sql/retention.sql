-- name: unwanted
SELECT sha256 FROM purges
UNION ALL
SELECT sha256 FROM withdrawals
WHERE to_revision = open_end() AND sha256 NOT IN (SELECT sha256 FROM files JOIN admissions ON file_id = id);

-- name: due
-- A file that was never published is destroyed once it is withdrawn or purged, once no run has listed it for `days`, or
-- once it was refused whole and no run in progress still has to read it.
WITH unpublished AS (
    SELECT
        id, sha256, valid_records IS NOT NULL AS is_staged,
        sha256 = ANY({also}::text[])
        OR sha256 IN (SELECT sha256 FROM purges UNION ALL SELECT sha256 FROM withdrawals WHERE to_revision = open_end())
        OR coalesce(last_offered < now() - make_interval(days => {days}), false)
        OR (valid_records IS NULL AND id IN (SELECT file_id FROM unreadable_files) AND NOT awaited) AS is_due
    FROM files,
    LATERAL (
        SELECT
            max(started_at) AS last_offered,
            count(*) FILTER (
                WHERE started_at > now() - interval '1 day' AND preview IS NULL AND coalesce(error_type, 'TransientError') = 'TransientError'
                  AND run_id NOT IN (SELECT run_id FROM publications)
                  AND NOT EXISTS (SELECT FROM unreadable_files WHERE (run_id, file_id) = (run_files.run_id, files.id))
            ) > 0 AS awaited
        FROM run_files JOIN runs ON runs.id = run_id WHERE file_id = files.id
    ) AS offers
    WHERE NOT EXISTS (SELECT FROM admissions WHERE file_id = files.id)
)
SELECT
    ARRAY(SELECT id FROM unpublished WHERE is_due AND is_staged) AS staged,
    ARRAY(
        (
            SELECT sha256 FROM unpublished WHERE is_due UNION SELECT unnest({also}::text[])
            UNION SELECT sha256 FROM orphaned_files WHERE found_at < now() - make_interval(days => {days})
            EXCEPT
            SELECT sha256 FROM files WHERE id NOT IN (SELECT id FROM unpublished WHERE is_due)
            EXCEPT
            SELECT rules FROM files
        )
        UNION
        SELECT sha256 FROM purges
    ) AS hashes;

-- name: batches
-- Other files in the same batch are read again when they are published.
SELECT DISTINCT unnest(batches) FROM files WHERE id = ANY({ids}::integer[]);

-- name: has_invalid
SELECT EXISTS (SELECT FROM files WHERE (id = ANY({ids}::integer[]) OR sha256 = ANY({hashes}::text[])) AND invalid_records > 0) AS any;

-- name: forget
SELECT evidence.unstage({ids}::integer[]);
DELETE FROM orphaned_files WHERE sha256 = ANY({hashes}::text[]);
