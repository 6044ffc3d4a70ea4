-- name: feed_files
SELECT kind, sha256, size, path, rules, feed, nullif(read_as, path) AS read_as
FROM admissions JOIN files ON files.id = file_id
WHERE feed <> 'default' AND to_revision = open_end()
ORDER BY from_revision, path COLLATE "C";

-- name: any_resolution
SELECT id FROM resolutions JOIN records USING (id, kind) WHERE resolutions.to_revision = open_end() AND feed <> 'default' LIMIT 1;

-- name: resolved_rows
-- Each row that a resolution chose among, with the ID and digest that the same row has in the new revision.
WITH seen AS MATERIALIZED (
    SELECT resolution.id AS old_id, variant.digest = kept AS kept, array_position(considered, variant.digest) AS turn, new.id AS file_id, position
    FROM resolutions AS resolution,
    LATERAL (SELECT file_id, position, digest(reason, fields) FROM occurrences WHERE (kind, id) = (resolution.kind, resolution.id) OFFSET 0) AS variant
    JOIN admissions AS retired ON retired.file_id = variant.file_id AND retired.to_revision = {revision}
    JOIN files AS old ON old.id = variant.file_id
    JOIN files AS new ON (new.sha256, new.feed) = (old.sha256, old.feed)
    JOIN admissions AS admitted ON admitted.file_id = new.id AND admitted.from_revision = {revision}
    WHERE resolution.to_revision = open_end() AND variant.digest = ANY(considered)
),
origins AS MATERIALIZED (
    SELECT old_id, kept, turn, coalesce(of_file_id, file_id) AS file_id, coalesce(of_position, position) AS position
    FROM seen LEFT JOIN repeated_rows USING (file_id, position)
)
SELECT kind, id, old_id, kept, turn, digest(NULL, fields_of(to_jsonb(record))) AS digest
FROM origins JOIN records AS record USING (file_id, position) WHERE to_revision = open_end()
UNION ALL
SELECT kind, id, old_id, false, turn, digest(reason, fields) FROM origins JOIN invalid_records USING (file_id, position) WHERE id IS NOT NULL
ORDER BY kind, id, turn;

-- name: moves
SELECT
    to_char(claim_date, 'YYYY-MM') AS month, feed, sum(claims - reversed_claims)::bigint AS claims, sum(gross_value - reversed_value) AS value
FROM movements WHERE revision = {revision} AND in_scope
GROUP BY 1, 2
HAVING (sum(claims - reversed_claims), sum(gross_value - reversed_value)) <> (0, 0)
ORDER BY 1, 2;
