-- name: older_transactions
-- The rewrite keeps the old row versions that these can still see. Autovacuum, which has no user, holds none back.
SELECT pid FROM pg_stat_activity
WHERE datname = current_database() AND pid <> pg_backend_pid() AND usesysid IS NOT NULL
  AND (backend_xmin IS NOT NULL OR backend_xid IS NOT NULL)
ORDER BY pid;

-- name: rewrite_table
SELECT evidence.rewrite_invalid_records();
