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

-- name: stored_claims
SELECT * FROM ledger.claim_records WHERE file_id = {file}

-- name: stored_reverts
SELECT * FROM ledger.revert_records WHERE file_id = {file}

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

-- name: wrong_middles
SET LOCAL hippo.recompute = on;
SELECT month FROM ledger.viewed_months AS viewed
WHERE EXISTS (SELECT FROM market_middles WHERE (month, revision) = (viewed.month, viewed.revision) OFFSET 0) AND EXISTS (
    SELECT FROM (
        SELECT DISTINCT ON (ndc) ndc, priced, low, high, median_if_low, median_if_between, median_if_high FROM compared_prices WHERE month = viewed.month
        UNION ALL
        SELECT ndc, priced, low, high, median_if_low, median_if_between, median_if_high FROM market_middles
        WHERE (month, revision) = (viewed.month, viewed.revision)
    ) AS both_sides
    GROUP BY ndc, priced, low, high, median_if_low, median_if_between, median_if_high
    HAVING count(*) = 1
)
ORDER BY month;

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
