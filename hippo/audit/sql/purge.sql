-- name: feeds
SELECT DISTINCT feed FROM files ORDER BY feed;

-- name: known_hashes
SELECT sha256 FROM files UNION SELECT rules FROM files;

-- name: known_paths
SELECT path, sha256 FROM (SELECT path, file_id FROM paths UNION SELECT path, file_id FROM run_files) AS seen JOIN files ON id = file_id;
