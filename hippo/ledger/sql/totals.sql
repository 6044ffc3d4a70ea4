-- name: collect_changes
-- Totals change by the versions opened less the versions closed.
CREATE OR REPLACE TEMPORARY VIEW claim_changes AS
SELECT timestamp::date AS claim_date, npi, ndc, reversed, cause, 1::bigint AS claims, price::numeric, quantity::numeric
FROM claims_opening
UNION ALL
SELECT timestamp::date, npi, ndc, reversed, cause, -1::bigint, -price, -quantity FROM claims_closing;

CREATE OR REPLACE TEMPORARY VIEW pricing_changes AS
SELECT
    date_trunc('month', claim_date::timestamp)::date AS month, ndc, npi,
    claims AS claim_count, price AS total_price, quantity AS total_quantity
FROM claim_changes WHERE NOT reversed;

CREATE TEMPORARY TABLE IF NOT EXISTS daily_changes (
    claim_date date, npi text COLLATE "C", cause text,
    claim_count bigint, reversed_count bigint, gross_value numeric, reversed_value numeric
) ON COMMIT DROP;
TRUNCATE daily_changes;

-- With nearly as many groups as rows, sorting beats hashing, but the planner expects few.
SET LOCAL enable_hashagg = off;
INSERT INTO daily_changes
SELECT
    min(claim_date), min(npi), cause, add_up(claims), coalesce(add_up(claims) FILTER (WHERE reversed), 0),
    add_up(price), coalesce(add_up(price) FILTER (WHERE reversed), 0)
FROM claim_changes
GROUP BY packed(claim_date, npi), cause;
SET LOCAL enable_hashagg = on;
ANALYZE daily_changes;

-- name: add_to_totals
-- Close each total that changes, and open its sum with the changes. Groups come out in the index's order.
CREATE TEMPORARY TABLE IF NOT EXISTS {closed} ON COMMIT DROP AS SELECT {key}, {measures} FROM {source} WITH NO DATA;
TRUNCATE {closed};

WITH closed AS (
    UPDATE {totals} SET to_revision = {revision}
    WHERE to_revision = open_end() AND ({key}) IN (SELECT {key} FROM {source})
    RETURNING {key}, {measures}
)
INSERT INTO {closed} SELECT * FROM closed;

SET LOCAL enable_hashagg = off;
INSERT INTO {totals} ({key}, {measures}, from_revision)
SELECT {any_key}, {sums}, {revision}
FROM (SELECT {key}, {measures} FROM {source} UNION ALL SELECT * FROM {closed}) AS parts
GROUP BY {sort_key}
HAVING add_up(claim_count) <> 0;
SET LOCAL enable_hashagg = on;
