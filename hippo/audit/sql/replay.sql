-- name: entries
SELECT revision, fingerprint, entry FROM ledger.revisions WHERE revision <= {revision} ORDER BY revision;

-- name: shadow
CREATE TABLE {replayed} (LIKE {stored} INCLUDING ALL) ON COMMIT DROP;

-- name: view_query
-- Its tables come without their schema, since that is on the search path.
SELECT pg_get_viewdef({view}::regclass) AS query;

-- name: shadow_view
CREATE TEMPORARY VIEW {view} AS {query}

-- name: column_options
-- LIKE leaves these out.
SELECT format('ALTER TABLE pg_temp.%I ALTER %I SET (%s)', relname, attname, array_to_string(attoptions, ', '))
FROM pg_attribute JOIN pg_class ON pg_class.oid = attrelid
WHERE relnamespace IN ('ledger'::regnamespace, 'evidence'::regnamespace) AND relkind = 'r' AND attoptions IS NOT NULL;

-- name: copy_file_ids
-- The replay gives each file the ID that it has in the ledger, so that rows can be compared.
INSERT INTO pg_temp.files (id, kind, sha256, size, rules, feed) SELECT id, kind, sha256, size, rules, feed FROM evidence.files;
SELECT setval(pg_get_serial_sequence('pg_temp.files', 'id'), max(id)) FROM pg_temp.files;

-- name: borrow_evidence
INSERT INTO pg_temp.pharmacy_records SELECT * FROM evidence.pharmacy_records WHERE file_id = {file};
INSERT INTO pg_temp.invalid_records SELECT * FROM evidence.invalid_records WHERE file_id = {file};
INSERT INTO pg_temp.file_counts SELECT * FROM evidence.file_counts WHERE file_id = {file};
DELETE FROM pg_temp.files WHERE id = {file};
INSERT INTO pg_temp.files SELECT * FROM evidence.files WHERE id = {file};

-- name: stored_records
SELECT file_id, position, line, {content} FROM ledger.records WHERE file_id = {file} AND to_revision = open_end()
UNION ALL
SELECT repeat.file_id, repeat.position, repeat.line, {content}
FROM ledger.repeated_rows AS repeat JOIN ledger.records AS record ON (record.file_id, record.position) = (of_file_id, of_position)
WHERE repeat.file_id = {file} AND to_revision = open_end()

-- name: stored_nadac
SELECT
    listing.*, ndc, per_unit, effective_date, description, pricing_unit, classification, otc, generic_per_unit, generic_effective_date
FROM evidence.nadac_records, unnest(file_ids, as_of_dates) AS listing (file_id, as_of_date)
WHERE file_id = {file}

-- name: grown_tables
SELECT relname::text FROM pg_class
WHERE relnamespace = pg_my_temp_schema() AND relkind = 'r' AND relhasindex
  AND pg_relation_size(oid) > 1.2 * relpages * current_setting('block_size')::integer;

-- name: analyse
ANALYZE {table};

-- name: columns
-- Where a file's records waited is no part of the ledger.
SELECT attname::text FROM pg_attribute
WHERE attrelid = {table}::regclass AND attnum > 0 AND NOT attisdropped AND attname <> 'batches'
ORDER BY attnum;

-- name: range_end_then
CASE WHEN to_revision > {revision} THEN open_end() ELSE to_revision END AS to_revision

-- name: up_to_revision
SELECT {columns} FROM {table} WHERE {scope} <= {revision}

-- name: of_replayed_files
SELECT {columns} FROM {table} WHERE {scope} IN (SELECT file_id FROM pg_temp.admissions)

-- name: differences
-- A grouping spills to disk, where EXCEPT ALL would hold a whole table in memory.
SET LOCAL work_mem = '8MB';
SET LOCAL hash_mem_multiplier = 1;
SELECT
    {key}, count(*) OVER () AS total,
    CASE
        WHEN bool_and(is_stored) THEN 'should not be there'
        WHEN bool_or(is_stored) THEN 'differs from what the retained files give'
        ELSE 'is missing'
    END AS problem
FROM (
    SELECT {columns}, sum(side) > 0 AS is_stored
    FROM (SELECT *, 1 AS side FROM ({stored}) AS stored UNION ALL SELECT *, -1 FROM ({replayed}) AS replayed) AS both_sides
    GROUP BY {columns}
    HAVING sum(side) <> 0
) AS differing
GROUP BY {key}
ORDER BY {key}
LIMIT {limit};
