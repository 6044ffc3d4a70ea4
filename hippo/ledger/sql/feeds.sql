-- name: names
SELECT DISTINCT feed FROM files ORDER BY feed;

-- name: published_files
SELECT kind, sha256, size, path, rules FROM admissions JOIN files ON files.id = file_id
WHERE feed = {feed} AND to_revision = open_end()
ORDER BY path;

-- name: rules_in_use
SELECT rules, count(*) AS files FROM admissions JOIN files ON files.id = file_id
WHERE feed = {feed} AND to_revision = open_end()
GROUP BY rules
ORDER BY max(from_revision) DESC, rules;

-- name: remember
INSERT INTO feed_files (feed, path, expect_every, first_run_at)
VALUES ({feed}, {path}, {expect_every}, coalesce({first_run_at}, now()))
ON CONFLICT (feed) DO UPDATE SET path = excluded.path, expect_every = excluded.expect_every
RETURNING *;

-- name: any_expected
SELECT feed FROM feed_files WHERE expect_every IS NOT NULL LIMIT 1;

-- name: statuses
-- A feed that has delivered nothing is due a period after its first run.
SELECT
    feed, path AS feed_file, coalesce(files, 0) AS files, last_delivery_at,
    (extract(epoch FROM expect_every) / 3600)::integer AS expect_every_hours, due_at, coalesce(due_at < now(), false) AS overdue,
    coalesce(in_scope_claims, 0) AS in_scope_claims, coalesce(out_of_scope_claims, 0) AS out_of_scope_claims,
    coalesce(canonical_reverts, 0) AS canonical_reverts, coalesce(reversed_claims, 0) AS reversed_claims,
    coalesce(non_reversed_claims, 0) AS non_reversed_claims, coalesce(gross_value, 0.000000) AS gross_value,
    coalesce(non_reversed_value, 0.000000) AS non_reversed_value, reversal_rate,
    coalesce(invalid_records, 0) AS invalid_records, coalesce(conflicted_ids, 0) AS conflicted_ids
FROM analytics.feeds
FULL JOIN feed_files USING (feed),
LATERAL (SELECT coalesce(last_delivery_at, first_run_at) + expect_every AS due_at) AS next_file
WHERE files IS NOT NULL OR expect_every IS NOT NULL
ORDER BY feed;

-- name: purged_files
SELECT path FROM admissions JOIN files ON files.id = file_id JOIN purges USING (sha256)
WHERE feed = {feed} AND to_revision = open_end() ORDER BY path;
