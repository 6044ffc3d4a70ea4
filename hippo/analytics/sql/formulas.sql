-- The formulas. PostgreSQL and DuckDB both run this text, each with its own file's functions and totals.

-- name: on_records
-- The claims that count and are in scope, with their adjustments added.
CREATE VIEW ledger.viewed_claims AS
SELECT
    id, claim_date, timestamp, npi, ndc, coalesce(net_price, price) AS price, quantity, reversed_at, feed, attributes,
    coalesce(net_plan_paid, plan_paid) AS plan_paid, coalesce(net_patient_paid, patient_paid) AS patient_paid, paid_date
FROM ledger.viewed_records
WHERE listed AND (outcome = 'active' OR outcome = 'reversed');  -- PostgreSQL tests this last, and an IN before a user's condition

CREATE OR REPLACE VIEW analytics.claims AS
SELECT
    id, claim_date, timestamp, npi, chain, ndc, price, quantity, analytics.divide(price, quantity) AS unit_price,
    reversed_at IS NOT NULL AS reversed, feed, attributes, reversed_at, plan_paid, patient_paid, paid_date
FROM ledger.viewed_claims
JOIN ledger.viewed_pharmacies USING (npi)
WHERE claim_date BETWEEN first_day AND last_day;

CREATE OR REPLACE VIEW analytics.transactions AS
SELECT
    id, feed, 'payment' AS kind, claim_date, ledger.paid_on(paid_date, feed, timestamp) AS paid_date, price::numeric(38, 6) AS price,
    plan_paid::numeric(38, 6) AS plan_paid, patient_paid::numeric(38, 6) AS patient_paid, id AS row_id
FROM ledger.viewed_records WHERE listed AND outcome IN ('active', 'reversed', 'replaced')
UNION ALL
SELECT
    id, feed, 'replacement', claim_date, replaced_on, -coalesce(net_price, price),
    -coalesce(net_plan_paid, plan_paid), -coalesce(net_patient_paid, patient_paid), replaced_by
FROM ledger.viewed_records WHERE listed AND outcome = 'replaced'
UNION ALL
SELECT target_id, feed, outcome, target_date, ledger.paid_on(paid_date, feed, timestamp), -net_price, -net_plan_paid, -net_patient_paid, id
FROM ledger.viewed_records WHERE listed AND kind = 'reverts' AND outcome = 'reversal'
UNION ALL
SELECT target_id, feed, outcome, target_date, paid_date, price, plan_paid, patient_paid, id
FROM ledger.viewed_records WHERE listed AND kind = 'reverts' AND outcome = 'adjustment';

CREATE OR REPLACE VIEW analytics.pharmacy_daily AS
SELECT
    claim_date, npi, chain,
    claim_count, reversed_count, claim_count - reversed_count AS non_reversed_count,
    gross_value::numeric(38, 6) AS gross_value, reversed_value::numeric(38, 6) AS reversed_value,
    gross_value - reversed_value AS non_reversed_value,
    CASE WHEN reversed_count = 0 THEN 0.000000000 ELSE analytics.rate(reversed_count, claim_count) END AS reversal_rate
FROM (
    SELECT
        claim_date, npi, count(*) AS claim_count, count(reversed_at) AS reversed_count, ledger.add_up(price) AS gross_value,
        coalesce(ledger.add_up(CASE WHEN reversed_at IS NOT NULL THEN price END), 0.000000) AS reversed_value
    FROM ledger.viewed_claims
    GROUP BY claim_date, npi
) AS totals
JOIN ledger.viewed_pharmacies USING (npi)
WHERE claim_date BETWEEN first_day AND last_day;

CREATE OR REPLACE VIEW analytics.drugs AS
SELECT ndc, description, pricing_unit, classification, classification LIKE 'B%' AS brand, otc AS over_the_counter
FROM ledger.viewed_drugs;

CREATE OR REPLACE VIEW analytics.claim_margins AS
SELECT
    id, claim_date, claim.npi, chain, claim.ndc, feed, price, quantity,
    CASE WHEN rate.ndc IS NOT NULL THEN 'ok' WHEN drug.ndc IS NOT NULL THEN 'no_rate_for_date' ELSE 'not_listed' END AS nadac_status,
    rate.per_unit AS nadac_per_unit, ledger.cost(quantity, rate.per_unit) AS nadac_cost,
    price - ledger.cost(quantity, rate.per_unit) AS margin,
    rate.effective_date AS nadac_effective_date, rate.as_of_date AS nadac_as_of_date,
    generic.per_unit AS generic_per_unit, ledger.cost(quantity, generic.per_unit) AS generic_cost
FROM ledger.viewed_claims AS claim
JOIN ledger.viewed_pharmacies AS pharmacy ON pharmacy.npi = claim.npi AND claim_date BETWEEN pharmacy.first_day AND pharmacy.last_day
LEFT JOIN ledger.viewed_drugs AS drug ON drug.ndc = claim.ndc
LEFT JOIN ledger.viewed_nadac_rates AS rate
    ON rate.ndc = claim.ndc AND NOT rate.generic AND claim_date BETWEEN rate.effective_date AND rate.last_day
LEFT JOIN ledger.viewed_nadac_rates AS generic
    ON generic.ndc = claim.ndc AND generic.generic AND claim_date BETWEEN generic.effective_date AND generic.last_day
WHERE reversed_at IS NULL;

-- name: on_totals
-- A market is one month of one drug. With its positive prices in order, a pharmacy's k-th peer is the k-th price if that
-- is below its own, else the next. So its peers' median is one of three, by where its price lies from the middle two.
CREATE OR REPLACE VIEW analytics.ndc_pricing AS
SELECT
    month, ndc, npi, chain, claim_count, total_price, total_quantity, avg_unit_price,
    priced - (avg_unit_price > 0)::integer AS peer_count, peer_median_unit_price,
    analytics.divide(avg_unit_price, peer_median_unit_price) AS price_ratio,
    CASE WHEN avg_unit_price = 0 THEN 'zero_price' WHEN priced > 3 THEN 'ok' ELSE 'insufficient_peers' END AS status
FROM (
    SELECT *, CASE
        WHEN avg_unit_price = 0 OR priced <= 3 THEN NULL
        WHEN avg_unit_price <= low THEN median_if_low
        WHEN avg_unit_price <= high THEN median_if_between
        ELSE median_if_high
    END AS peer_median_unit_price
    FROM ledger.market_prices
) AS compared;

CREATE OR REPLACE VIEW analytics.nadac_margins AS
SELECT
    month, ndc, chain, claim_count, total_price, matched_count, matched_quantity, matched_price, nadac_cost,
    matched_price - nadac_cost AS margin,
    ledger.share(matched_count, claim_count) AS matched_claim_share,
    ledger.share(coalesce(matched_price, 0), total_price) AS matched_value_share
FROM ledger.margin_totals;
