-- name: resolutions
SELECT kind, array_position(considered, kept) AS kept_variant FROM resolutions WHERE id = {id} AND to_revision = open_end();

-- name: withdrawal
SELECT sha256 FROM withdrawals WHERE sha256 = {sha256} AND to_revision = open_end();

-- name: once_admitted
-- The last reading of these bytes in each feed.
SELECT DISTINCT ON (kind, feed) kind, sha256, size, path, rules, feed, nullif(read_as, path) AS read_as
FROM admissions JOIN files ON files.id = file_id
WHERE sha256 = {sha256}
ORDER BY kind, feed, from_revision DESC;

-- name: known_files
-- What was published under each path, what the path held when a run last saw it, and what is withdrawn.
SELECT path, sha256, sha256 IN (SELECT sha256 FROM withdrawals WHERE to_revision = open_end()) AS withdrawn
FROM (
    SELECT path, sha256 FROM paths JOIN files ON files.id = file_id
    UNION
    SELECT path, sha256
    FROM (SELECT DISTINCT ON (path) path, file_id FROM run_files ORDER BY path, run_id DESC) AS last_seen
    JOIN files ON files.id = file_id
    UNION
    SELECT path, sha256 FROM withdrawals
) AS known
ORDER BY path DESC, sha256;
