-- name: lock
-- A transaction's lock, not a session's: it ends with a killed process, and works behind PgBouncer.
SELECT pg_advisory_xact_lock(hashtext('hippo'), 2);

-- name: head
SELECT coalesce(revision, 0) AS revision, ledger_id, fingerprint, id_key, clock_timestamp() AS now
FROM (SELECT max(revision) AS revision FROM revisions) AS latest
LEFT JOIN revisions USING (revision);
