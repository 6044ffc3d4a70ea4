-- name: known_hashes
SELECT sha256 FROM files UNION SELECT rules FROM files;

-- name: record
INSERT INTO orphaned_files (sha256) SELECT unnest({hashes}::text[]) ON CONFLICT DO NOTHING RETURNING sha256;
