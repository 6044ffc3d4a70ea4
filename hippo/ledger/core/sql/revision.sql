-- name: totals_at
SELECT * FROM revisions WHERE revision = {revision};

-- name: any_feed
SELECT feed FROM admissions JOIN files ON files.id = file_id WHERE feed <> 'default' LIMIT 1;

-- name: totals
SELECT
    coalesce(sum(claims) FILTER (WHERE in_scope), 0) AS in_scope_claims,
    coalesce(sum(claims) FILTER (WHERE NOT in_scope), 0) AS out_of_scope_claims,
    coalesce(sum(reversed_claims) FILTER (WHERE in_scope), 0) AS reversed_claims,
    coalesce(sum(gross_value) FILTER (WHERE in_scope), 0) AS gross_value,
    coalesce(sum(gross_value - reversed_value) FILTER (WHERE in_scope), 0) AS non_reversed_value,
    (SELECT coalesce(sum(reverts), 0) FROM revert_movements) AS canonical_reverts,
    (
        SELECT coalesce(sum(invalid_records), 0) FROM counted_files JOIN files ON files.id = file_id
        WHERE to_revision = open_end() AND kind <> 'nadac'
    ) AS invalid_records,
    (SELECT count(*) FROM disputes WHERE status = 'conflicted' AND to_revision = open_end()) AS conflicted_ids
FROM movements;

-- name: file_changes
SELECT
    coalesce(sum(invalid_records) FILTER (WHERE from_revision = {revision} AND kind <> 'nadac'), 0)::bigint AS rejected_records,
    count(*) FILTER (WHERE to_revision = {revision} AND file_id IN (SELECT file_id FROM admissions WHERE to_revision = open_end()))
        AS replaced_files
FROM counted_files JOIN files ON files.id = file_id
WHERE {revision} IN (from_revision, to_revision);

-- name: refresh_statistics
SELECT refresh_statistics();

-- name: record
INSERT INTO revisions ({columns}) VALUES ({values});
