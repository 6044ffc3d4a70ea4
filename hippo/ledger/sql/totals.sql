-- name: collect_changes
-- Totals change by the versions opened less the versions closed.
CREATE OR REPLACE TEMPORARY VIEW claim_changes AS
SELECT timestamp, npi, ndc, reversed, cause, 1::bigint AS claims, price::numeric, quantity::numeric FROM claims_opening
UNION ALL
SELECT timestamp, npi, ndc, reversed, cause, -1::bigint, -price, -quantity FROM claims_closing;

CREATE OR REPLACE TEMPORARY VIEW pricing_changes AS
SELECT
    date_trunc('month', timestamp::date::timestamp)::date AS month, ndc, npi,
    claims AS claim_count, price AS total_price, quantity AS total_quantity
FROM claim_changes WHERE NOT reversed;

CREATE TEMPORARY TABLE IF NOT EXISTS daily_changes (
    claim_date date, npi text COLLATE "C", cause text,
    claim_count bigint, reversed_count bigint, gross_value numeric, reversed_value numeric
) ON COMMIT DROP;
TRUNCATE daily_changes;

-- With nearly as many groups as rows, sorting beats hashing, but the planner expects few. The sort key is the day,
-- the NPI and the cause in one integer; a further cause needs a place in the list and a larger factor.
SET LOCAL enable_hashagg = off;
INSERT INTO daily_changes
SELECT
    day_of(key / 4), code_of(key / 4, 10), min(cause), add_up(claims),
    coalesce(add_up(claims) FILTER (WHERE reversed), 0), add_up(price), coalesce(add_up(price) FILTER (WHERE reversed), 0)
FROM
    claim_changes,
    LATERAL (SELECT coalesce(array_position(ARRAY['reverts', 'conflicts', 'withdrawals'], cause), 0) AS number) AS causes,
    LATERAL (SELECT packed(timestamp::date, npi) * 4 + causes.number AS key) AS sorting
GROUP BY key;
SET LOCAL enable_hashagg = on;
ANALYZE daily_changes;

-- name: close_totals
-- Close each total that changes. The statements below open its sum with the changes.
CREATE TEMPORARY TABLE IF NOT EXISTS {closed} ON COMMIT DROP AS SELECT {key}, {measures} FROM {source} WITH NO DATA;
TRUNCATE {closed};

WITH closed AS (
    UPDATE {totals} SET to_revision = {revision}
    WHERE to_revision = open_end() AND ({key}) IN (SELECT {key} FROM {source})
    RETURNING {key}, {measures}
)
INSERT INTO {closed} SELECT * FROM closed;

-- name: open_pharmacy_totals
INSERT INTO pharmacy_totals (npi, claim_count, reversed_count, gross_value, reversed_value, from_revision)
SELECT npi, add_up(claim_count), add_up(reversed_count), add_up(gross_value), add_up(reversed_value), {revision}
FROM (
    SELECT npi, claim_count, reversed_count, gross_value, reversed_value FROM daily_changes
    UNION ALL TABLE pharmacy_totals_closed
) AS parts
GROUP BY npi
HAVING add_up(claim_count) <> 0;

-- name: open_daily_totals
-- Sorted groups also come out in the index's order.
SET LOCAL enable_hashagg = off;
INSERT INTO daily_totals (claim_date, npi, claim_count, reversed_count, gross_value, reversed_value, from_revision)
SELECT
    day_of(key), code_of(key, 10),
    add_up(claim_count), add_up(reversed_count), add_up(gross_value), add_up(reversed_value), {revision}
FROM (
    SELECT claim_date, npi, claim_count, reversed_count, gross_value, reversed_value FROM daily_changes
    UNION ALL TABLE daily_totals_closed
) AS parts, LATERAL (SELECT packed(claim_date, npi) AS key) AS sorting
GROUP BY key
HAVING add_up(claim_count) <> 0;
SET LOCAL enable_hashagg = on;

-- name: open_monthly_totals
SET LOCAL enable_hashagg = off;
INSERT INTO monthly_totals (month, ndc, npi, claim_count, total_price, total_quantity, from_revision)
SELECT day_of(key), code_of(key, 11), npi, add_up(claim_count), add_up(total_price), add_up(total_quantity), {revision}
FROM (TABLE pricing_changes UNION ALL TABLE monthly_totals_closed) AS parts,
LATERAL (SELECT packed(month, ndc) AS key) AS sorting
GROUP BY key, npi
HAVING add_up(claim_count) <> 0;
SET LOCAL enable_hashagg = on;
