-- name: changed_files
-- The claim and revert files that start or stop counting.
SELECT
    file_id, feed, path, sha256, rules, valid_records, valid_records + invalid_records AS records, invalid_records AS invalid,
    from_revision = {revision} AS arrives, file_id IN (SELECT file_id FROM admissions WHERE to_revision = open_end()) AS admitted
FROM counted_files JOIN files ON files.id = file_id
WHERE {revision} IN (from_revision, to_revision) AND kind IN ('claims', 'reverts')
ORDER BY feed, path COLLATE "C";

-- name: rules_of_feed
SELECT DISTINCT rules FROM admissions JOIN files ON files.id = file_id WHERE feed = {feed} AND to_revision = open_end();

-- name: purged_file
SELECT sha256 FROM admissions JOIN files ON files.id = file_id JOIN purges USING (sha256)
WHERE feed = {feed} AND to_revision = open_end() LIMIT 1;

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
JOIN admissions AS current ON current.file_id = other.id AND current.to_revision = open_end()
WHERE admission.from_revision = {revision} AND file.valid_records > 0 AND other.valid_records > 0
  AND (current.from_revision, other.id) < (admission.from_revision, file.id)
GROUP BY file.feed, other.feed
ORDER BY file.feed, other.feed;

-- name: much_repeated
-- For each new file, the latest earlier file of whose rows it may repeat more than half. This is a quick upper bound, from
-- how many rows each has of every original file. In the feed `default`, only an earlier version of the same path counts.
WITH repeated AS (
    SELECT file_id, of_file_id, sum(cardinality(positions)) AS records FROM repeats
    WHERE file_id = ANY({files}::integer[]) AND of_file_id <> file_id
    GROUP BY file_id, of_file_id
),
held AS (
    SELECT file_id, of_file_id, sum(cardinality(positions)) AS records FROM repeats
    WHERE of_file_id IN (SELECT of_file_id FROM repeated)
    GROUP BY file_id, of_file_id
    UNION ALL
    SELECT id, id, valid_records FROM files WHERE id IN (SELECT of_file_id FROM repeated)
),
shared AS (
    SELECT repeated.file_id AS new, held.file_id AS old, sum(least(repeated.records, held.records)) AS records
    FROM repeated JOIN held USING (of_file_id)
    GROUP BY 1, 2
)
SELECT DISTINCT ON (new) new, old, earlier.path AS old_path
FROM shared
JOIN files ON files.id = old
JOIN counted_files AS earlier ON earlier.file_id = old AND earlier.to_revision = open_end()
JOIN counted_files AS later ON later.file_id = new AND later.to_revision = open_end()
WHERE 2 * records > valid_records AND (feed <> 'default' OR earlier.path = later.path)
  AND (earlier.from_revision, earlier.path COLLATE "C") < (later.from_revision, later.path)
ORDER BY new, earlier.from_revision DESC, earlier.path COLLATE "C" DESC;

-- name: counted_files
SELECT file_id, path, from_revision = {revision} AS arrives FROM counted_files JOIN files ON files.id = file_id
WHERE feed = {feed} AND to_revision = open_end()
ORDER BY path COLLATE "C";

-- name: repeating_ungrouped
-- The new files that mostly repeat others, where the one or the others are in no group of `replace_files`.
SELECT file_id FROM repeats JOIN files ON files.id = file_id
WHERE file_id = ANY({files}::integer[]) AND of_file_id <> file_id AND ARRAY[file_id, of_file_id] && {loose}::integer[]
GROUP BY file_id, valid_records
HAVING 2 * sum(cardinality(positions)) > valid_records
ORDER BY file_id;

-- name: lacking
-- How many of the old file's rows the new one repeats, and how many from its own days it lacks that still have an effect.
WITH in_old AS (
    SELECT file_id, block_of(position) AS block, array_agg(position) AS positions FROM records
    WHERE file_id = {old} AND to_revision = open_end()
    GROUP BY 1, 2
    UNION ALL
    SELECT of_file_id, block, of_positions FROM repeats WHERE file_id = {old}
),
unrepeated AS MATERIALIZED (
    SELECT DISTINCT file_id, position
    FROM in_old, LATERAL (
        SELECT unnest(positions) AS position
        EXCEPT
        SELECT unnest(of_positions) FROM repeats WHERE (file_id, of_file_id, block) = ({new}, in_old.file_id, in_old.block)
    ) AS missing
)
SELECT valid_records AS records, valid_records - (SELECT count(*) FROM unrepeated) AS repeated, (
    SELECT count(*) FROM records
    WHERE EXISTS (TABLE unrepeated) AND to_revision = open_end() AND ((file_id, position) IN (TABLE unrepeated)) IS TRUE
      AND file_id BETWEEN (SELECT min(file_id) FROM unrepeated) AND (SELECT max(file_id) FROM unrepeated)
      AND outcome IN ('active', 'reversed', 'reversal', 'adjustment')
      AND coalesce(paid_date, claim_date, timestamp::date) = ANY({days}::date[])
) AS lacking
FROM files WHERE id = {old};

-- name: earlier_claims
-- Some claims of each feed's latest earlier files. Records lie in the order of their IDs, so the first are a fair sample.
SELECT feed, sample.*
FROM unnest({feeds}::text[]) AS given (feed),
LATERAL (
    SELECT id FROM files
    WHERE feed = given.feed AND kind = 'claims' AND valid_records > 0
      AND id IN (SELECT file_id FROM admissions WHERE from_revision < {revision})
    ORDER BY id DESC LIMIT 10
) AS file,
LATERAL (
    SELECT ndc, price, quantity FROM records WHERE file_id = file.id AND to_revision = open_end() AND outcome = 'active' LIMIT 300
) AS sample
