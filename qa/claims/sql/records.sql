-- name: fates
-- Where each row of one kind went, in the files that count. Counted from the stored records, so that a lost one shows.
WITH repeated AS (
    SELECT of_file_id AS file_id, of_position AS position, count(*) AS times
    FROM repeated_rows WHERE file_id IN (SELECT file_id FROM viewed_counted_files)
    GROUP BY 1, 2
),
counted AS (
    SELECT outcome, (counted_file.file_id IS NOT NULL)::integer + coalesce(times, 0) AS rows
    FROM viewed_records LEFT JOIN viewed_counted_files AS counted_file USING (file_id) LEFT JOIN repeated USING (file_id, position)
    WHERE kind = {kind} AND outcome <> 'withdrawn'
)
SELECT
    count(*) FILTER (WHERE outcome NOT IN ('conflicted', 'tied', 'overruled', 'superseded')) AS canonical,
    coalesce(sum(rows - (outcome NOT IN ('overruled', 'superseded'))::integer) FILTER (WHERE outcome NOT IN ('conflicted', 'tied')), 0)::bigint
        AS repeated,
    coalesce(sum(rows) FILTER (WHERE outcome IN ('conflicted', 'tied')), 0)::bigint AS in_conflict,
    (SELECT count(*) FROM quality.record_issues WHERE kind = {kind}) AS invalid
FROM counted;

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
