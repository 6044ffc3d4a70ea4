-- name: gather_files
-- An unpublished file is listed until a later run of the same sources doesn't find it, or any run finds it changed.
CREATE TEMPORARY TABLE listed_files ON COMMIT DROP AS
WITH frozen AS (
    SELECT id, freeze_order, freeze_order = max(freeze_order) OVER same_sources AS latest
    FROM runs
    WHERE freeze_order IS NOT NULL AND ({by_name} OR NOT request @> '{{"dry_run": true}}')
    WINDOW same_sources AS (
        PARTITION BY ARRAY(SELECT request -> name FROM unnest({sources}::text[]) AS name)
    )
),
last_seen AS (
    SELECT run_id, file_id, path, latest, rank() OVER (PARTITION BY path ORDER BY freeze_order DESC) AS recency
    FROM run_files JOIN frozen ON frozen.id = run_id
),
candidates AS (
    SELECT file_id, path, false AS published, reason AS unreadable
    FROM last_seen LEFT JOIN unreadable_files USING (run_id, file_id)
    WHERE latest AND recency = 1 AND file_id NOT IN (SELECT file_id FROM admissions)
      -- Leave out a published file that some run tried to read as another kind, or under another feed.
      AND NOT EXISTS (
          SELECT FROM files AS offered JOIN files AS published USING (sha256) JOIN admissions ON admissions.file_id = published.id
          WHERE offered.id = last_seen.file_id AND (offered.kind, offered.feed) <> (published.kind, published.feed) AND to_revision = open_end()
      )
    UNION ALL
    SELECT file_id, path, true, NULL FROM counted_files WHERE to_revision = open_end()
)
SELECT DISTINCT ON (file_id)
    file_id, path COLLATE "C", feed, published, CASE WHEN kind <> 'nadac' OR {by_name} THEN invalid_records END AS invalid_records,
    CASE WHEN valid_records IS NULL THEN unreadable END AS unreadable,
    array_agg(path) OVER (PARTITION BY file_id) || ARRAY(SELECT path::text COLLATE "default" FROM paths WHERE file_id = files.id) AS names
FROM candidates JOIN files ON files.id = file_id
WHERE feed = coalesce({feed}, feed) AND sha256 NOT IN (SELECT sha256 FROM withdrawals WHERE to_revision = open_end())
ORDER BY file_id, path COLLATE "C";
ANALYZE listed_files;

-- name: unpublished
-- After a --reread that failed, the files still count as they were published.
SELECT path FROM listed_files JOIN files ON files.id = file_id
WHERE NOT published AND kind IN ('claims', 'reverts')
  AND sha256 NOT IN (SELECT sha256 FROM files JOIN admissions ON file_id = id WHERE to_revision = open_end())
ORDER BY path;

-- name: paths
SELECT unnest(names) FROM listed_files;

-- name: keep_path
DELETE FROM listed_files WHERE {path} <> ALL(names);
UPDATE listed_files SET path = {path};
ANALYZE listed_files;

-- name: count
SELECT count(*), coalesce(sum(price), 0.000000) AS value FROM listed_files JOIN invalid_records USING (file_id) WHERE listed_files.invalid_records > 0;

-- name: malformed
SELECT path, unreadable AS reason FROM listed_files WHERE unreadable IS NOT NULL ORDER BY path;

-- name: rejects
-- Contract 1 recorded only the first wrong field. `fields` holds each value as JSON text.
SELECT
    path, line, position, feed, kind, coalesce(partner_id, id::text, btrim(fields ->> 'id', '"')) AS partner_id,
    coalesce(nullif(problems, '{{}}'), jsonb_build_object(coalesce(field, 'record'), reason)) AS reasons, published,
    price AS amount
FROM listed_files JOIN invalid_records USING (file_id)
WHERE listed_files.invalid_records > 0
ORDER BY path, published DESC, file_id, position

-- name: as_csv
SELECT
    path, line, position, feed, kind, partner_id,
    (SELECT string_agg(key || ': ' || value, '; ' ORDER BY key COLLATE "C") FROM jsonb_each_text(reasons)) AS reasons,
    CASE WHEN published THEN 'yes' ELSE 'no' END AS published, amount
FROM ({rejects}) AS rejects
