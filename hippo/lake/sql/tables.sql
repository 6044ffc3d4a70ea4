-- name: prepare
SET preserve_insertion_order = true;
SET arrow_lossless_conversion = false;
SET default_null_order = 'postgres';
SET streaming_buffer_size = '64MB';  -- so that all threads can work ahead of the reader
SET search_path = analytics;

-- name: empty
DROP VIEW IF EXISTS {table};
CREATE TABLE {table} ({columns});

-- name: claims_as_source
CREATE OR REPLACE VIEW ledger.viewed_claims AS SELECT * EXCLUDE (chain) FROM analytics.claims;

-- name: small_view
-- In PostgreSQL.
SELECT {columns} FROM {table} ORDER BY {key}
