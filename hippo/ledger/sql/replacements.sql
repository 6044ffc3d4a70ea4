-- name: versions_at
SELECT DISTINCT sha256, paths.path
FROM paths JOIN admissions USING (file_id) JOIN files ON files.id = file_id
WHERE paths.path = {path} AND to_revision = open_end()
ORDER BY sha256;

-- name: published_paths
SELECT path FROM paths UNION SELECT path FROM withdrawals;
