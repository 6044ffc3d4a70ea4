-- name: known_paths
SELECT path, sha256 FROM (SELECT path, file_id FROM paths UNION SELECT path, file_id FROM run_files) AS seen JOIN files ON id = file_id;
