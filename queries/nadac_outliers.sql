-- Drugs paid over 10% above or below NADAC, by chain, largest dollars first. Only claims with a rate are compared.
-- hippo db psql -- -v start_date=2025-04-01 -v end_date=2025-07-01 -f queries/nadac_outliers.sql
SELECT
    ndc, description, chain, matched_count,
    analytics.divide(matched_price, matched_quantity) AS paid_per_unit,
    analytics.divide(nadac_cost, matched_quantity) AS nadac_per_unit,
    pricing_unit, margin, analytics.rate(margin, nadac_cost) AS margin_rate,
    analytics.rate(matched_count, claim_count) AS matched_claim_share,
    analytics.rate(matched_price, total_price) AS matched_value_share
FROM (
    SELECT
        ndc, chain, count(*) AS claim_count, sum(price) AS total_price, count(nadac_per_unit) AS matched_count,
        sum(price) FILTER (WHERE nadac_per_unit IS NOT NULL) AS matched_price,
        sum(quantity) FILTER (WHERE nadac_per_unit IS NOT NULL) AS matched_quantity,
        sum(nadac_cost) AS nadac_cost
    FROM analytics.claim_margins
    WHERE claim_date >= :'start_date' AND claim_date < :'end_date'
    GROUP BY ndc, chain
) AS totals
CROSS JOIN LATERAL (SELECT matched_price - nadac_cost AS margin) AS difference
JOIN analytics.drugs USING (ndc)
WHERE abs(margin) > 0.1 * nadac_cost
ORDER BY abs(margin) DESC, ndc, chain;
