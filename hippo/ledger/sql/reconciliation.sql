-- name: lines
-- Where a month is asked for, the rows that have no date come too, as not `selected`.
SELECT
    (SELECT path FROM viewed_admissions WHERE file_id = totals.file_id) COLLATE "C" AS path, term, selected, rows, unread_rows, value
FROM (
    SELECT
        file_id, term, {month}::date IS NULL OR {month_column} IS NOT NULL AS selected,
        sum(rows)::bigint AS rows, sum(unread_rows)::bigint AS unread_rows, sum(value) AS value
    FROM viewed_terms
    WHERE amount = {amount}
      AND ({file_ids}::integer[] IS NULL OR file_id = ANY({file_ids}::integer[]))
      AND ({feed}::text IS NULL OR file_id IN (SELECT id FROM files WHERE feed = {feed}))
      AND coalesce({month_column} = {month}::date, true)
    GROUP BY 1, 2, 3
) AS totals
WHERE (rows, unread_rows, value) <> (0, 0, 0)
ORDER BY path, term;

-- name: admitted_files
SELECT file_id FROM admissions JOIN files ON files.id = file_id WHERE from_revision = {revision} AND kind IN ('claims', 'reverts');

-- name: new_reversals
SELECT
    feed, count(*) AS reversals, count(*) FILTER (WHERE outcome IN ('no_claim', 'ambiguous')) AS unmatched,
    (SELECT fingerprint FROM revisions WHERE revision = {revision})
FROM records
WHERE kind = 'reverts' AND from_revision = {revision} AND target IS NOT NULL
  AND file_id IN (SELECT file_id FROM admissions WHERE from_revision = {revision})
GROUP BY feed
ORDER BY feed;
