-- name: allow_hashing
SET LOCAL enable_hashagg = {allowed};

-- name: causes
ARRAY['reverts', 'conflicts', 'withdrawals']

-- name: collect_changes
-- Totals change by the versions opened less the versions closed.
CREATE OR REPLACE TEMPORARY VIEW claim_changes AS
SELECT timestamp::date AS day, npi, ndc, reversed, cause, 1 AS claims, price::numeric, quantity::numeric FROM claims_opening
UNION ALL
SELECT timestamp::date, npi, ndc, reversed, cause, -1, -price, -quantity FROM claims_closing;

CREATE TEMPORARY TABLE IF NOT EXISTS caused_parts (LIKE day_parts INCLUDING DEFAULTS INCLUDING STORAGE, cause text) ON COMMIT DROP;
TRUNCATE caused_parts;

-- The sort key is the day, the NPI and the cause in one integer; a further cause needs a larger factor.
WITH keyed AS (
    SELECT
        packed(day, npi) * 4 + CASE cause WHEN '' THEN 0 ELSE array_position({causes}, cause) END AS key,
        claims, reversed, price
    FROM claim_changes
    OFFSET 0  -- or every column would be sorted along
),
sums AS (
    SELECT
        key, sum(claims) AS claims, coalesce(sum(claims) FILTER (WHERE reversed), 0) AS reversed,
        add_up(price) AS gross, coalesce(add_up(price) FILTER (WHERE reversed), 0) AS taken
    FROM keyed
    GROUP BY key
)
INSERT INTO caused_parts (claim_date, cause, from_revision, npis, claim_counts, reversed_counts, gross_values, reversed_values)
SELECT
    day_of(key / 4), ({causes})[key % 4], {revision},
    array_agg(number_of(key / 4)), array_agg(claims), array_agg(reversed), array_agg(gross), array_agg(taken)
FROM sums
GROUP BY 1, key % 4;

-- The same, entry by entry.
CREATE OR REPLACE TEMPORARY VIEW daily_changes AS SELECT cause, {day_entries} FROM caused_parts;

-- name: daily_totals
-- Not a temporary view, which no temporary table would take with it when the transaction ends.
(SELECT {day_entries} FROM day_parts WHERE to_revision = open_end()) AS daily_totals

-- name: day_entries
claim_date, unnest(npis) AS number, unnest(claim_counts) AS claim_count, unnest(reversed_counts) AS reversed_count,
unnest(gross_values) AS gross_value, unnest(reversed_values) AS reversed_value

-- name: new_day_parts
SELECT
    claim_date, end_to_end(npis), end_to_end(claim_counts), end_to_end(reversed_counts),
    end_to_end(gross_values), end_to_end(reversed_values)
FROM caused_parts
GROUP BY claim_date

-- name: new_market_parts
SELECT day_of(market), code_of(market, 11), array_agg(npi), array_agg(claims), array_agg(price), array_agg(quantity)
FROM (
    SELECT
        packed(month_of(day), ndc) AS market, npi::bigint,
        sum(claims) AS claims, add_up(price) AS price, add_up(quantity) AS quantity
    FROM claim_changes WHERE NOT reversed
    GROUP BY 1, 2
) AS sums
GROUP BY market

-- name: add_parts
CREATE TEMPORARY TABLE IF NOT EXISTS {touched} ON COMMIT DROP AS SELECT {key} FROM {parts} WITH NO DATA;
TRUNCATE {touched};

WITH added AS (
    INSERT INTO {parts} ({key}, npis, {measures}, from_revision) SELECT *, {revision} FROM ({new_parts}) AS new
    RETURNING {key}
)
INSERT INTO {touched} TABLE added;
ANALYZE {touched};

-- name: merge_parts
-- An earlier part that is no larger than the smaller ones together is merged with them. So a day or a market has few
-- parts, together about twice its size at most, and a small delivery seldom rewrites a large part.
WITH earlier AS (
    SELECT {key}, entries, 2 * entries <= sum(entries) OVER (PARTITION BY {key} ORDER BY entries) AS outweighed
    FROM {touched} JOIN {parts} USING ({key})
    WHERE to_revision = open_end() AND from_revision < {revision}
),
limits AS (SELECT {key}, max(entries) AS most FROM earlier WHERE outweighed GROUP BY {key}),
closed AS (
    UPDATE {parts} AS part SET to_revision = {revision}
    FROM limits
    WHERE ({part_key}) = ({limits_key}) AND to_revision = open_end() AND from_revision < {revision} AND entries <= most
    RETURNING part.*
),
sums AS (
    SELECT {key}, npi, {sums}
    FROM (SELECT {key}, unnest(npis) AS npi, {unnested} FROM closed) AS entries
    GROUP BY {key}, npi
)
INSERT INTO {parts} ({key}, npis, {measures}, from_revision, merged)
SELECT {key}, array_agg(npi), {arrays}, {revision}, true FROM sums
WHERE NOT 0 = ALL(ARRAY[{measures}])
GROUP BY {key};

-- name: unnested
unnest({column}) AS {column}

-- name: arrays
array_agg({column})

-- name: sums
add_up({column}) AS {column}
