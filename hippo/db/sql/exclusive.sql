-- name: limit_wait
SET LOCAL lock_timeout = {wait};

-- name: lock_all
-- Views first, as a reader takes them.
DO $$
DECLARE
    relation regclass;
BEGIN
    FOR relation IN
        SELECT pg_class.oid FROM pg_class JOIN pg_namespace ON pg_namespace.oid = relnamespace
        WHERE nspname IN ('evidence', 'ledger', 'analytics', 'quality') AND relkind IN ('r', 'p', 'v')
          AND pg_has_role(relowner, 'USAGE')
        ORDER BY relkind DESC, pg_class.oid
    LOOP
        EXECUTE format('LOCK TABLE %s', relation);
    END LOOP;
END $$;

-- name: blockers
-- Never their queries, which may quote a record.
SELECT DISTINCT pid, usename, application_name
FROM pg_locks
JOIN pg_stat_activity USING (pid)
JOIN pg_class ON pg_class.oid = relation
JOIN pg_namespace ON pg_namespace.oid = relnamespace
WHERE datname = current_database() AND pid <> pg_backend_pid() AND granted
  AND nspname IN ('evidence', 'ledger', 'analytics', 'quality')
ORDER BY pid;
