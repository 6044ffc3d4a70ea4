-- What `formulas.sql` needs of DuckDB. A test holds the totals to those of `postgres.sql`.

-- name: sources
-- The columns of PostgreSQL's views that the formulas read.
CREATE TABLE ledger.viewed_records (
    id UUID, kind VARCHAR, feed VARCHAR, outcome VARCHAR, listed BOOLEAN, claim_date DATE, timestamp TIMESTAMPTZ, npi VARCHAR,
    ndc VARCHAR, price DECIMAL(20, 6), quantity DECIMAL(20, 6), attributes VARCHAR, plan_paid DECIMAL(20, 6),
    patient_paid DECIMAL(20, 6), paid_date DATE, net_price DECIMAL(20, 6), net_plan_paid DECIMAL(20, 6),
    net_patient_paid DECIMAL(20, 6), reversed_at TIMESTAMPTZ, replaced_by UUID, replaced_on DATE, target_id UUID, target_date DATE
);
CREATE TABLE ledger.viewed_pharmacies (npi VARCHAR, chain VARCHAR, first_day DATE, last_day DATE, first_month DATE, last_month DATE);
CREATE TABLE ledger.viewed_drugs (ndc VARCHAR, description VARCHAR, pricing_unit VARCHAR, classification VARCHAR, otc BOOLEAN);
CREATE TABLE ledger.viewed_nadac_rates (
    ndc VARCHAR, generic BOOLEAN, effective_date DATE, last_day DATE, as_of_date DATE, per_unit DECIMAL(20, 6)
);

-- name: functions
CREATE SCHEMA ledger;
CREATE SCHEMA analytics;

-- `/` divides decimals as floats. `decimal_division` is exact, but rounds a half to the even side. The nudge is smaller than
-- any other quotient's distance from a half, and so only turns the halves away from zero.
CREATE MACRO analytics.divide(dividend, divisor) AS
    decimal_division(dividend + sign(dividend) * 0.0000000000001, nullif(divisor, 0), 6)::DECIMAL(38, 6);
CREATE MACRO analytics.rate(part, whole) AS decimal_division(part + sign(part) * 0.0000000000000001, nullif(whole, 0), 9);
CREATE MACRO ledger.share(part, whole) AS analytics.rate(part, whole);
-- In two parts, since the product of two large amounts has more digits than a decimal holds.
CREATE MACRO ledger.cost(quantity, per_unit) AS quantity * trunc(per_unit) + round(quantity * (per_unit % 1), 6);
CREATE MACRO ledger.add_up(amount) AS sum(amount);
CREATE MACRO ledger.month_of(day) AS date_trunc('month', day)::DATE;
CREATE MACRO ledger.paid_on(paid_date, feed, moment) AS
    coalesce(paid_date, CASE WHEN feed = 'default' THEN make_timestamp(epoch_us(moment))::DATE END);

-- name: totals
CREATE VIEW ledger.own_prices_now AS
SELECT totals.*, chain, analytics.divide(total_price, total_quantity) AS avg_unit_price
FROM (
    SELECT ledger.month_of(claim_date) AS month, ndc, npi, count(*) AS claim_count, sum(price) AS total_price, sum(quantity) AS total_quantity
    FROM ledger.viewed_claims WHERE reversed_at IS NULL
    GROUP BY ALL
) AS totals
JOIN ledger.viewed_pharmacies AS pharmacy ON pharmacy.npi = totals.npi AND month BETWEEN first_month AND last_month;
CREATE TABLE ledger.own_prices AS FROM ledger.own_prices_now LIMIT 0;

CREATE VIEW ledger.market_middles_now AS
SELECT
    month, ndc, n AS priced, prices[n // 2] AS low, prices[(n + 1) // 2] AS high,
    round(0.5 * (prices[n // 2 + 1] + prices[(n + 1) // 2 + 1]), 6) AS median_if_low,
    round(0.5 * (prices[n // 2] + prices[(n + 1) // 2 + 1]), 6) AS median_if_between,
    round(0.5 * (prices[n // 2] + prices[(n + 1) // 2]), 6) AS median_if_high
FROM (
    SELECT month, ndc, count_if(avg_unit_price > 0)::INTEGER AS n, list_sort(list(avg_unit_price) FILTER (WHERE avg_unit_price > 0)) AS prices
    FROM ledger.own_prices
    GROUP BY month, ndc
);
CREATE TABLE ledger.market_middles AS FROM ledger.market_middles_now LIMIT 0;

CREATE VIEW ledger.market_prices AS FROM ledger.own_prices JOIN ledger.market_middles USING (month, ndc);

CREATE VIEW ledger.margin_totals AS
SELECT
    ledger.month_of(claim_date) AS month, claim.ndc, pharmacy.chain, count(*) AS claim_count, sum(price) AS total_price,
    count(per_unit) AS matched_count, sum(quantity) FILTER (WHERE per_unit IS NOT NULL) AS matched_quantity,
    sum(price) FILTER (WHERE per_unit IS NOT NULL) AS matched_price, sum(ledger.cost(quantity, per_unit)) AS nadac_cost
FROM ledger.viewed_claims AS claim
JOIN ledger.viewed_pharmacies AS pharmacy ON pharmacy.npi = claim.npi AND ledger.month_of(claim_date) BETWEEN first_month AND last_month
LEFT JOIN (FROM ledger.viewed_nadac_rates WHERE NOT generic) AS rate ON rate.ndc = claim.ndc AND claim_date BETWEEN effective_date AND rate.last_day
WHERE reversed_at IS NULL
GROUP BY ALL;

-- name: store_prices
-- Each of these is read twice, so it is computed once.
CREATE OR REPLACE TABLE ledger.own_prices AS FROM ledger.own_prices_now;
CREATE OR REPLACE TABLE ledger.market_middles AS FROM ledger.market_middles_now;
