-- name: resolutions
SELECT kind, array_position(considered, kept) AS kept_variant FROM resolutions WHERE id = {id} AND to_revision = open_end();

-- name: published_files
-- Each path's latest version comes first. For an undo, withdrawn versions are included, and a preferred one comes first.
WITH preferred AS (
    SELECT entry::json #>> '{{change,preferred}}' AS sha256 FROM revisions
    WHERE {undo} AND revision IN (SELECT from_revision FROM resolutions WHERE to_revision = open_end())
)
SELECT paths.path, sha256
FROM paths JOIN admissions USING (file_id) JOIN files ON files.id = file_id
WHERE {undo} OR to_revision = open_end()
ORDER BY sha256 IN (TABLE preferred) IS TRUE DESC, from_revision DESC, paths.path, sha256;

-- name: prefer
WITH own AS MATERIALIZED (
    SELECT dispute.kind, dispute.id, kept
    FROM viewed_disputes AS dispute,
    LATERAL (
        SELECT min(digest(reason, fields)) AS kept, count(DISTINCT fields) AS variants FROM occurrences
        WHERE (kind, id) = (dispute.kind, dispute.id) AND reason IS NULL
          AND file_id = ANY(ARRAY(SELECT file_id FROM viewed_counted_files JOIN files ON files.id = file_id WHERE sha256 = {sha256}))
    ) AS found
    WHERE status = 'conflicted' AND variants = 1
)
SELECT *, ARRAY(SELECT digest FROM quality.conflicts WHERE (kind, id) = (own.kind, own.id) ORDER BY variant) AS considered
FROM own
ORDER BY kind, id;

-- name: preferred
WITH bulk AS MATERIALIZED (
    SELECT revision FROM revisions WHERE CASE WHEN cause = 'resolve' THEN entry::json #>> '{{change,preferred}}' = {sha256} END
)
SELECT kind, id, NULL AS kept FROM resolutions WHERE to_revision = open_end() AND from_revision IN (TABLE bulk) ORDER BY kind, id;

-- name: withdrawal
SELECT sha256 FROM withdrawals WHERE sha256 = {sha256} AND to_revision = open_end();

-- name: once_admitted
-- The last reading of these bytes in each feed.
SELECT DISTINCT ON (kind, feed) kind, sha256, size, path, rules, feed, nullif(read_as, path) AS read_as
FROM admissions JOIN files ON files.id = file_id
WHERE sha256 = {sha256}
ORDER BY kind, feed, from_revision DESC;

-- name: known_files
-- What was published under each path, what the path held when a run last saw it, and what is withdrawn.
SELECT path, sha256, sha256 IN (SELECT sha256 FROM withdrawals WHERE to_revision = open_end()) AS withdrawn
FROM (
    SELECT path, sha256 FROM paths JOIN files ON files.id = file_id
    UNION
    SELECT path, sha256
    FROM (
        SELECT DISTINCT ON (path) path, file_id FROM run_files JOIN runs ON runs.id = run_id
        WHERE NOT request @> '{{"dry_run": true}}'
        ORDER BY path, run_id DESC
    ) AS last_seen
    JOIN files ON files.id = file_id
    UNION
    SELECT path, sha256 FROM withdrawals
) AS known
ORDER BY path DESC, sha256;
