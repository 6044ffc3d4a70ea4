-- name: latest_rules
-- A file that returns after a withdrawal brings no new definition.
SELECT DISTINCT ON (feed) rules
FROM admissions JOIN files ON files.id = file_id
WHERE feed <> 'default' AND NOT EXISTS (SELECT FROM withdrawals WHERE (sha256, to_revision) = (files.sha256, admissions.from_revision))
ORDER BY feed, from_revision DESC, rules;

-- name: admitted
-- `arrival` is when the bytes last came. Reading them again under other rules is no arrival.
SELECT file_id, feed, path, sha256, arrival
FROM admissions JOIN files ON files.id = file_id
JOIN (
    SELECT sha256, feed, max(from_revision) AS arrival
    FROM (
        SELECT sha256, feed, from_revision, lag(to_revision) OVER same_bytes = from_revision AND lag(file_id) OVER same_bytes <> file_id AS reread
        FROM admissions JOIN files ON files.id = file_id
        WHERE feed = ANY({feeds}::text[])
        WINDOW same_bytes AS (PARTITION BY sha256, feed ORDER BY from_revision)
    ) AS all_admissions
    WHERE reread IS NOT TRUE
    GROUP BY sha256, feed
) AS arrivals USING (sha256, feed)
WHERE to_revision = open_end();

-- name: count_files
WITH counting AS (
    SELECT file_id FROM admissions WHERE to_revision = open_end()
    EXCEPT
    SELECT jsonb_array_elements({replaced}::jsonb)::integer
),
ended AS (
    UPDATE counted_files SET to_revision = {revision}
    WHERE to_revision = open_end()
      AND file_id = ANY(ARRAY(SELECT file_id FROM counted_files WHERE to_revision = open_end() EXCEPT TABLE counting))
)
INSERT INTO counted_files (file_id, path, from_revision)
SELECT file_id, path, {revision} FROM admissions
WHERE to_revision = open_end()
  AND file_id = ANY(ARRAY(TABLE counting EXCEPT SELECT file_id FROM counted_files WHERE to_revision = open_end()));
