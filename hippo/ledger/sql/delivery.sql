-- These statements run in DuckDB.

-- name: open
CREATE OR REPLACE VIEW records AS
SELECT * FROM read_parquet([{paths}], hive_partitioning = false) WHERE file_id BETWEEN {first} AND {last} AND file_id IN ({ids});

-- name: offered
SELECT id FROM records UNION ALL SELECT match_key FROM records WHERE match_key IS NOT NULL AND {kind} = 'claims' ORDER BY id;

-- name: sort
-- `mentioned` says what the ledger has of an ID or a match key: a record, or a revert that points at it.
CREATE OR REPLACE TABLE mentioned AS
FROM read_csv({mentioned}, header = false, auto_detect = false, hive_partitioning = false, columns = {{'id': 'UUID', 'mention': 'VARCHAR'}});

CREATE OR REPLACE TABLE special AS
SELECT id, bool_or(known) AS known, min(first_place) AS first_place
FROM (
    SELECT id, mention = 'record' AS known, NULL AS first_place FROM mentioned WHERE mention <> 'key'
    UNION ALL
    SELECT id, false, min((file_id::BIGINT << 32) + position) FROM records GROUP BY id HAVING count(*) > 1
)
GROUP BY id;

CREATE OR REPLACE VIEW sorted AS
SELECT records.*, CASE
    WHEN known OR first_place <> (file_id::BIGINT << 32) + position THEN 'further'
    WHEN special.id IS NOT NULL OR keys.id IS NOT NULL THEN 'first'
    ELSE 'plain'
END AS fate
FROM records
LEFT JOIN special ON special.id = records.id
LEFT JOIN (SELECT DISTINCT id FROM mentioned WHERE mention = 'key') AS keys ON keys.id = match_key;

-- Read once, since they are few, and spilled to disk where they aren't.
CREATE OR REPLACE TABLE set_aside AS FROM sorted WHERE fate <> 'plain' OR {kind} = 'reverts';

CREATE OR REPLACE VIEW plain AS
SELECT * EXCLUDE (fate), make_timestamp(epoch_us(timestamp))::DATE AS claim_date FROM sorted WHERE fate = 'plain';

-- name: first_records
SELECT * EXCLUDE (fate) FROM set_aside WHERE fate <> 'further' ORDER BY id;

-- name: further_records
SELECT * EXCLUDE (fate) FROM set_aside WHERE fate = 'further' ORDER BY id;

-- name: plain_totals
SELECT
    feed, claim_date, CASE WHEN listed.npi IS NULL THEN plain.npi END AS unlisted_npi,
    count(*) AS claims, sum(price) AS value
FROM plain
LEFT JOIN read_csv({listed}, header = false, auto_detect = false, hive_partitioning = false, columns = {{'npi': 'VARCHAR'}}) AS listed
    ON listed.npi = plain.npi
GROUP BY 1, 2, 3;

-- name: plain_claims
-- By month, so that a month's claims lie together; then by ID, the order in which the key fills fastest.
SELECT *, {revision}::INTEGER AS from_revision FROM plain ORDER BY date_trunc('month', claim_date)::DATE, id;

-- name: write_keys
-- Also those of the claims that are set aside: an index fills faster in one pass than in two.
COPY (
    SELECT match_key, id, {revision}::INTEGER AS revision FROM sorted
    WHERE fate <> 'further' AND match_key IS NOT NULL
    ORDER BY match_key
) TO {path} (FORMAT parquet, COMPRESSION uncompressed, DICTIONARY_SIZE_LIMIT 0);
