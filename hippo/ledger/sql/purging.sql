-- name: purged
SELECT sha256 FROM purges;

-- name: unpurged
WITH sightings AS (
    SELECT file_id, path COLLATE "C", published_at AS seen_at, true AS published FROM admissions JOIN revisions ON revision = from_revision
    UNION ALL
    SELECT file_id, path, started_at, false FROM run_files JOIN runs ON runs.id = run_id
)
SELECT
    sha256, (array_agg(path ORDER BY published DESC, seen_at))[1] AS path,
    bool_or(published) AS published, min(seen_at) AS retained_at,
    sha256 IN (SELECT sha256 FROM withdrawals WHERE to_revision = open_end()) AS withdrawn
FROM files JOIN sightings ON file_id = id
WHERE sha256 NOT IN (SELECT sha256 FROM purges)
GROUP BY sha256
HAVING ({feed}::text IS NULL OR bool_or(feed = {feed})) AND ({age}::interval IS NULL OR min(seen_at) < now() - {age}::interval)
ORDER BY 2, sha256;

-- name: readings
SELECT id, kind, sha256, size, read_as AS path, rules, feed, valid_records + invalid_records AS records
FROM files WHERE sha256 = {sha256} AND id IN (SELECT file_id FROM admissions);

-- name: invalid_fields
SELECT position, fields::text FROM invalid_records WHERE file_id = {file};

-- name: links
SELECT
    concat_ws(' ', one.sha256, one.kind, one.rules) AS one_file, position AS one_position,
    concat_ws(' ', other.sha256, other.kind, other.rules) AS other_file, by_position AS other_position
FROM superseded_rows JOIN files AS one ON one.id = file_id JOIN files AS other ON other.id = by_file_id
WHERE {sha256} IN (one.sha256, other.sha256);
