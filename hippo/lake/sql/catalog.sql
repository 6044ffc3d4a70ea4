-- name: lock
SELECT pg_advisory_xact_lock(hashtext('hippo'), 5);

-- name: closes
SELECT from_revision AS revision, to_char(month, '"close_"YYYY_MM') AS tag FROM closes WHERE to_revision = open_end();
