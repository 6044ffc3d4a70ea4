-- name: snapshot_paths
SELECT path FROM snapshots JOIN admissions USING (file_id) WHERE revision = {revision} AND to_revision = open_end() ORDER BY path;

-- name: sample_mix
SELECT count(*) FILTER (WHERE is_sample) AS sample_files, count(*) FILTER (WHERE NOT is_sample) AS other_files
FROM admissions
JOIN files ON files.id = file_id,
LATERAL (SELECT sha256 = ANY({sample}::text[]) AS is_sample) AS origin
WHERE from_revision <= {revision} AND to_revision > {revision} AND valid_records + invalid_records > 0;

-- name: under_two_feeds
-- As when a feed is renamed: its IDs change with its name, so nothing would conflict.
SELECT file.feed, other.feed AS other, array_agg(admission.path ORDER BY admission.path) AS paths
FROM admissions AS admission
JOIN files AS file ON file.id = admission.file_id
JOIN files AS other ON other.sha256 = file.sha256 AND other.feed <> file.feed
JOIN admissions AS standing ON standing.file_id = other.id AND standing.to_revision = open_end()
WHERE admission.from_revision = {revision} AND file.valid_records > 0 AND other.valid_records > 0
  AND (standing.from_revision, other.id) < (admission.from_revision, file.id)
GROUP BY file.feed, other.feed
ORDER BY file.feed, other.feed;

-- name: new_files
-- Without the synthetic sample's, which are dirty on purpose.
WITH conflicted AS (
    SELECT file_id, count(*) AS records
    FROM contested,
    LATERAL (
        SELECT FROM disputes WHERE (id, kind, to_revision) = (contested.id, contested.kind, open_end()) AND status = 'conflicted'
        OFFSET 0
    ) AS dispute,
    LATERAL (SELECT file_id FROM occurrences WHERE (kind, id) = (contested.kind, contested.id) AND reason IS NULL OFFSET 0) AS record
    GROUP BY file_id
)
SELECT
    feed, path, valid_records + invalid_records AS records, invalid_records AS invalid,
    coalesce(conflicted.records, 0) AS conflicted
FROM admissions JOIN files ON files.id = file_id LEFT JOIN conflicted USING (file_id)
WHERE from_revision = {revision} AND kind IN ('claims', 'reverts') AND sha256 <> ALL({sample}::text[])
ORDER BY feed, path COLLATE "C";

-- name: replaced_files
-- The valid records of each file that left, whose ID has no valid record any more in a file that counts.
SELECT path, sha256, valid_records AS records, dropped
FROM (
    SELECT cause_file AS file_id, sum(own)::bigint AS dropped
    FROM contested,
    LATERAL (
        SELECT
            count(*) FILTER (WHERE file_id = cause_file) AS own,
            bool_or(EXISTS (SELECT FROM admissions WHERE file_id = record.file_id AND to_revision = open_end())) AS backed
        FROM occurrences AS record WHERE (kind, id) = (contested.kind, contested.id) AND reason IS NULL
    ) AS records
    WHERE reopened AND NOT backed
    GROUP BY cause_file
) AS lost
JOIN admissions USING (file_id)
JOIN files ON files.id = file_id
WHERE to_revision = {revision}
ORDER BY path COLLATE "C";

-- name: invalid_reasons
SELECT concat_ws(' ', sum(records), code, '(' || nullif(field, '') || ')')
FROM admissions JOIN file_counts USING (file_id)
WHERE from_revision = {revision} AND invalid AND kind <> 'nadac'
GROUP BY code, field
ORDER BY sum(records) DESC, code, field;
