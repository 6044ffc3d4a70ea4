-- The shortest way to Hippo's two CSVs: load, drop repeats and conflicts, add up. No validation, history or database.
-- Amounts are integer millionths, because DuckDB divides decimals as floats.

CREATE MACRO millionths(amount) AS round(amount * 1e6)::BIGINT;
CREATE MACRO shown(amount) AS amount::DECIMAL(18, 0) * 0.000001;
CREATE MACRO divide(dividend, divisor, unit) AS (2 * unit * dividend + divisor) // (2 * divisor);

CREATE TABLE pharmacies AS FROM read_csv(getvariable('folder') || '/pharmacies/*.csv', all_varchar = true);

CREATE TABLE sent AS
SELECT id, npi, ndc, millionths(price) AS price, millionths(quantity) AS quantity, timestamp
FROM read_json(getvariable('folder') || '/claims/*.json', columns = {
    id: UUID, npi: TEXT, ndc: TEXT, price: DOUBLE, quantity: DOUBLE, timestamp: TIMESTAMP
});

CREATE TABLE repeated AS SELECT id FROM sent GROUP BY id HAVING count(*) > 1;

CREATE TABLE claims AS
SELECT *, id IN (SELECT claim_id FROM read_json(getvariable('folder') || '/reverts/*.json', columns = {claim_id: UUID})) AS reversed
FROM (
    FROM sent ANTI JOIN repeated USING (id)
    UNION ALL
    FROM (SELECT DISTINCT * FROM sent SEMI JOIN repeated USING (id)) QUALIFY count(*) OVER (PARTITION BY id) = 1
);

COPY (
    SELECT
        claim_date, npi, chain, claim_count, reversed_count, claim_count - reversed_count AS non_reversed_count,
        shown(gross) AS gross_value, shown(lost) AS reversed_value, shown(gross - lost) AS non_reversed_value,
        divide(reversed_count, claim_count, 1000000000)::DECIMAL(18, 0) * 0.000000001 AS reversal_rate
    FROM (
        SELECT timestamp::DATE AS claim_date, npi, count(*) AS claim_count, count_if(reversed)::BIGINT AS reversed_count,
               sum(price)::BIGINT AS gross, sum(if(reversed, price, 0))::BIGINT AS lost
        FROM claims GROUP BY ALL
    ) JOIN pharmacies USING (npi)
    ORDER BY claim_date, npi
) TO 'pharmacy_daily.csv';

CREATE TABLE prices AS
SELECT *, divide(price::HUGEINT, quantity, 1000000)::BIGINT AS average
FROM (
    SELECT date_trunc('month', timestamp)::DATE AS month, ndc, npi, count(*) AS claim_count,
           sum(price)::BIGINT AS price, sum(quantity)::BIGINT AS quantity
    FROM claims WHERE NOT reversed GROUP BY ALL
) JOIN pharmacies USING (npi);

-- A pharmacy's k-th peer is the market's k-th price if that is below its own, else the next.
COPY (
    WITH markets AS (
        SELECT month, ndc, n, sorted[n // 2] AS low, sorted[n // 2 + 1] AS after_low,
               sorted[(n + 1) // 2] AS high, sorted[(n + 1) // 2 + 1] AS after_high
        FROM (SELECT month, ndc, count(*) AS n, list_sort(list(average)) AS sorted FROM prices WHERE average > 0 GROUP BY ALL)
    ), compared AS (
        SELECT *, coalesce(n, 0) - (average > 0)::INT AS peer_count,
               if(average > 0 AND n > 3, (if(low < average, low, after_low) + if(high < average, high, after_high) + 1) // 2, NULL) AS median
        FROM prices LEFT JOIN markets USING (month, ndc)
    )
    SELECT
        month, ndc, npi, chain, claim_count, shown(price) AS total_price, shown(quantity) AS total_quantity,
        shown(average) AS avg_unit_price, peer_count, shown(median) AS peer_median_unit_price,
        shown(divide(average, median, 1000000)) AS price_ratio,
        CASE WHEN average = 0 THEN 'zero_price' WHEN median IS NULL THEN 'insufficient_peers' ELSE 'ok' END AS status
    FROM compared
    ORDER BY month, ndc, npi
) TO 'ndc_pricing.csv';
