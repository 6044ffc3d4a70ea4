-- DuckDB's side of the fetch: what it asks PostgreSQL about, in the temporary tables of these names.

-- name: wanted
-- A claim that a revert names is wanted too.
SELECT id, key FROM delivered UNION SELECT claim_id, claim_id FROM delivered WHERE claim_id IS NOT NULL ORDER BY id

-- name: wanted_blocks
-- The repeats of a record matter while its own file doesn't count throughout, or when a file that repeats it comes or goes.
SELECT file_id AS of_file_id, block_of(position) AS block, counted_before AND counts_now AS steady
FROM stored JOIN files USING (file_id)
WHERE NOT steady OR EXISTS (FROM files WHERE cause IS NOT NULL)
GROUP BY ALL

-- name: resolved_rows
SELECT {record} FROM delivered SEMI JOIN resolved_ids USING (id)

-- name: any_claims
SELECT kind FROM (SELECT kind FROM delivered UNION ALL SELECT kind FROM stored) WHERE kind = 'claims' LIMIT 1
