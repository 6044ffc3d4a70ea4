-- name: read_only
SET TRANSACTION READ ONLY;

-- name: outcomes
-- Where each row went, in the files that count, and what the claims add up to. It takes one pass over the stored records,
-- so that a lost or changed one shows. On the `viewed_` views, PostgreSQL would give that pass only one core.
WITH repeated AS (
    SELECT of_file_id AS file_id, of_position AS position, count(*)::integer AS times
    FROM repeated_rows WHERE file_id IN (SELECT file_id FROM counted_files WHERE from_revision <= {revision} AND to_revision > {revision})
    GROUP BY 1, 2
),
grouped AS (
    SELECT
        kind, outcome, listed, sum(records) AS records, sum(value) AS value,
        coalesce(sum(records) FILTER (WHERE file_id IN (SELECT file_id FROM viewed_counted_files)), 0) + coalesce(sum(repeats), 0) AS rows
    FROM (
        SELECT file_id, kind, outcome, listed, count(*) AS records, sum(times) AS repeats, sum(coalesce(net_price, price)) AS value
        FROM records LEFT JOIN repeated USING (file_id, position)
        WHERE from_revision <= {revision} AND to_revision > {revision}
        GROUP BY file_id, kind, outcome, listed
        OFFSET 0  -- so that the outcome is tested for each group, not for each record
    ) AS by_file
    WHERE outcome <> 'withdrawn'
    GROUP BY kind, outcome, listed
)
SELECT
    kind, coalesce(sum(records) FILTER (WHERE outcome NOT IN ('conflicted', 'tied', 'overruled', 'superseded')), 0)::bigint AS canonical,
    coalesce(sum(rows - records * (outcome NOT IN ('overruled', 'superseded'))::integer) FILTER (WHERE outcome NOT IN ('conflicted', 'tied')), 0)::bigint
        AS repeated,
    coalesce(sum(rows) FILTER (WHERE outcome IN ('conflicted', 'tied')), 0)::bigint AS in_conflict,
    (SELECT count(*) FROM quality.record_issues WHERE kind = kinds.kind) AS invalid,
    coalesce(sum(records) FILTER (WHERE listed AND outcome IN ('active', 'reversed')), 0) AS in_scope_claims,
    coalesce(sum(records) FILTER (WHERE listed AND outcome = 'reversed'), 0) AS reversed_claims,
    coalesce(sum(records) FILTER (WHERE listed AND outcome = 'active'), 0) AS non_reversed_claims,
    coalesce(sum(value) FILTER (WHERE listed AND outcome IN ('active', 'reversed')), 0) AS gross_value,
    coalesce(sum(value) FILTER (WHERE listed AND outcome = 'active'), 0) AS non_reversed_value
FROM (VALUES ('claims'), ('reverts')) AS kinds (kind) LEFT JOIN grouped USING (kind)
GROUP BY kind;
