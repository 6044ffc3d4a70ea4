-- The inputs of the compute step, in DuckDB. `fetch.sql` has a query of the same name for each table that it fills.

-- name: declare
-- Every join here has its smaller side on the right, which is the one that DuckDB holds in memory. Its estimates after
-- an anti-join are poor, and would have it hold a whole delivery.
SET disabled_optimizers = 'join_order,build_side_probe_side';

-- A place is a position in a file, as one number. A record is named by the place where it first came.
CREATE MACRO place(file_id, "position") AS (file_id::BIGINT << 32) + "position";
CREATE MACRO file_of(place) AS (place >> 32)::INTEGER;
CREATE MACRO position_of(place) AS (place & 4294967295)::INTEGER;
CREATE MACRO block_of("position") AS "position" >> 8;
CREATE MACRO month_of(day) AS date_trunc('month', day)::DATE;
-- The standard files have no paid date, and their timestamp stands for it.
CREATE MACRO paid_on(paid_date, feed, moment) AS
    coalesce(paid_date, CASE WHEN feed = 'default' THEN make_timestamp(epoch_us(moment))::DATE END);
-- The rows of one key are netted together: a prescription's, or a claim and the reverts that name it.
CREATE MACRO key_of(id, claim_id, match_key) AS coalesce(match_key, claim_id, id);
CREATE MACRO counts(outcome) AS coalesce(outcome IN ('active', 'reversed'), false);
CREATE MACRO is_trusted(outcome) AS outcome NOT IN ('conflicted', 'overruled', 'superseded', 'withdrawn');

-- Every claim or revert file that was ever admitted. `arrival` is the revision in which its bytes first came, and `rank`
-- the order of that. `cause` is set for an earlier file that stops counting or counts again.
CREATE TABLE files (
    file_id INTEGER, rank INTEGER, feed VARCHAR, rules VARCHAR, arrival INTEGER, valid_records BIGINT,
    is_new BOOLEAN, counted_before BOOLEAN, counts_now BOOLEAN, retired BOOLEAN, cause VARCHAR
);
CREATE TABLE stored_totals (file_id INTEGER, amount VARCHAR, value DECIMAL(38, 6));  -- of the files with a `cause`
CREATE TABLE pharmacies (npi VARCHAR, first_day DATE, last_day DATE);
CREATE TABLE latest_days (feed VARCHAR, day DATE);  -- each feed's latest day that has claims
CREATE TABLE closed_months (month DATE);
CREATE TABLE relisted_months (month DATE);  -- in which a pharmacy that came, went or changed has claims

-- The files that this revision admits for the first time, and their rows. Views of Parquet files replace the empty ones.
CREATE VIEW new_files AS SELECT file_id FROM files WHERE is_new;
CREATE VIEW staged_records AS SELECT {empty_record} LIMIT 0;
CREATE VIEW staged_ignored AS SELECT NULL::INTEGER AS file_id, {empty_reconciled} LIMIT 0;
CREATE VIEW delivered AS
SELECT *, place(file_id, position) AS place, key_of(id, claim_id, match_key) AS key
FROM staged_records SEMI JOIN new_files USING (file_id);

-- What the ledger has of the IDs and keys that the change touches.
CREATE VIEW stored_records AS SELECT {empty_record}, {empty_state} LIMIT 0;
CREATE VIEW stored AS SELECT *, place(file_id, position) AS place, key_of(id, claim_id, match_key) AS key FROM stored_records;
CREATE TABLE stored_repeats (file_id INTEGER, of_file_id INTEGER, of_positions INTEGER[], positions INTEGER[]);
CREATE TABLE invalid (kind VARCHAR, id UUID, file_id INTEGER, position INTEGER, reason VARCHAR, fields VARCHAR);
CREATE TABLE stored_disputes (kind VARCHAR, id UUID, feed VARCHAR, status VARCHAR);
CREATE TABLE superseded_rows (id UUID, file_id INTEGER, position INTEGER, by_file_id INTEGER, by_position INTEGER, is_new BOOLEAN);
-- The rows of the IDs that have a resolution, or have just lost one: which the operator kept, and which they had seen.
CREATE TABLE resolved_ids (id UUID);
CREATE TABLE decided (id UUID, file_id INTEGER, position INTEGER, revision INTEGER, kept BOOLEAN, seen BOOLEAN, is_new BOOLEAN);
