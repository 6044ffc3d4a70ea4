-- name: closing_revisions
SELECT from_revision FROM closes WHERE to_revision = open_end();

-- name: forget_pieces
DELETE FROM exported_pieces WHERE revision <> ALL({kept}::integer[]);

-- name: lake_keys
SELECT key FROM lake_files WHERE revision = {revision} AND rows > 0;
