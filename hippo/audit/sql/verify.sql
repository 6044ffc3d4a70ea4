-- name: entries
SELECT revision, fingerprint, entry FROM ledger.revisions WHERE revision <= {revision} ORDER BY revision;

-- name: shadow
CREATE TABLE {replayed} (LIKE {stored} INCLUDING ALL) ON COMMIT DROP;

-- name: copy_file_ids
-- The replay gives each file the ID that it has in the ledger, so that rows can be compared.
INSERT INTO pg_temp.files (id, kind, sha256, size) SELECT id, kind, sha256, size FROM evidence.files;
SELECT setval(pg_get_serial_sequence('pg_temp.files', 'id'), max(id)) FROM pg_temp.files;

-- name: borrow_evidence
-- A damaged retained file is reported. Its stored evidence stands in, so that the other checks still run.
INSERT INTO pg_temp.{records} SELECT * FROM evidence.{records} WHERE file_id = {file};
INSERT INTO pg_temp.invalid_records SELECT * FROM evidence.invalid_records WHERE file_id = {file};
INSERT INTO pg_temp.file_notes SELECT * FROM evidence.file_notes WHERE file_id = {file};
DELETE FROM pg_temp.files WHERE id = {file};
INSERT INTO pg_temp.files SELECT * FROM evidence.files WHERE id = {file};

-- name: index_evidence
CREATE INDEX ON pg_temp.claim_records (file_id);
CREATE INDEX ON pg_temp.revert_records (file_id);
ANALYZE pg_temp.claim_records (file_id, id), pg_temp.revert_records (file_id, id);

-- name: analyse
ANALYZE pg_temp.claims, pg_temp.reverts, pg_temp.disputes, pg_temp.variants, pg_temp.day_parts, pg_temp.market_parts;

-- name: columns
SELECT attname::text FROM pg_attribute WHERE attrelid = {table}::regclass AND attnum > 0 AND NOT attisdropped ORDER BY attnum;

-- name: range_end_then
CASE WHEN to_revision > {revision} THEN open_end() ELSE to_revision END AS to_revision

-- name: up_to_revision
SELECT {columns} FROM {table} WHERE {scope} <= {revision}

-- name: of_replayed_files
SELECT {columns} FROM {table} WHERE {scope} IN (SELECT file_id FROM pg_temp.admissions)

-- name: in_both
{one} INTERSECT {other}

-- name: signed_sum
add_up(sign * entry.{column}) AS {column}

-- name: own_changes
-- What each revision added to each total, in the parts that only one side has. An upgraded ledger has other parts than
-- a replay, and only their sums must agree.
SELECT * FROM (
    SELECT {key}, code_of(number, 10) AS npi, revision, {sums}
    FROM
        ({one} EXCEPT ALL {other}) AS parts,
        LATERAL (VALUES (from_revision, 1), (to_revision, -1)) AS ends (revision, sign),
        unnest(npis, {measures}) AS entry (number, {measures})
    WHERE revision <> open_end()
    GROUP BY {key}, number, revision
) AS changes
WHERE (0 = ALL(ARRAY[{measures}])) IS NOT TRUE

-- name: differences
WITH stored AS NOT MATERIALIZED ({stored}), replayed AS NOT MATERIALIZED ({replayed})
SELECT
    {key}, count(*) OVER () AS total,
    CASE
        WHEN bool_and(is_stored) THEN 'should not be there'
        WHEN bool_or(is_stored) THEN 'differs from what the retained files give'
        ELSE 'is missing'
    END AS problem
FROM (
    SELECT *, true AS is_stored FROM (TABLE stored EXCEPT ALL TABLE replayed) AS extra
    UNION ALL
    SELECT *, false FROM (TABLE replayed EXCEPT ALL TABLE stored) AS lacking
) AS differing
GROUP BY {key}
ORDER BY {key}
LIMIT {limit};
