-- name: new_records
-- Of the files that this revision admitted, by feed. Repeats are among `records`, and in no other count.
WITH new_files AS (
    SELECT file_id, feed, valid_records, invalid_records FROM viewed_counted_files JOIN files ON files.id = file_id
    WHERE from_revision = {revision} AND kind IN ('claims', 'reverts')
)
SELECT
    feed, records, invalid, coalesce(in_conflict, 0) AS in_conflict, coalesce(claims, 0) AS claims,
    coalesce(out_of_scope, 0) AS out_of_scope, coalesce(reverts, 0) AS reverts, coalesce(unmatched, 0) AS unmatched
FROM (
    SELECT feed, sum(valid_records + invalid_records)::bigint AS records, sum(invalid_records)::bigint AS invalid FROM new_files GROUP BY feed
) AS files
LEFT JOIN (
    SELECT
        feed, count(*) FILTER (WHERE outcome IN ('conflicted', 'tied')) AS in_conflict,
        count(*) FILTER (WHERE outcome IN ('active', 'reversed')) AS claims,
        count(*) FILTER (WHERE outcome IN ('active', 'reversed') AND NOT listed) AS out_of_scope,
        count(target) AS reverts, count(*) FILTER (WHERE target = 'orphan') AS unmatched
    FROM records WHERE from_revision = {revision} AND file_id IN (SELECT file_id FROM new_files)
    GROUP BY feed
) AS outcomes USING (feed)
ORDER BY feed;

-- name: rows_of_invalid_share
SELECT * FROM quality.record_issues WHERE kind <> 'nadac';

-- name: rows_of_conflict_share
SELECT * FROM quality.conflicts;

-- name: rows_of_orphan_share
SELECT * FROM quality.revert_relationships WHERE target = 'orphan';
