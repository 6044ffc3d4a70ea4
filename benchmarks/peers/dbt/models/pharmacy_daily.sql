SELECT
    claim_date, totals.npi, chain, claim_count, reversed_count, claim_count - reversed_count AS non_reversed_count,
    gross_value, reversed_value, gross_value - reversed_value AS non_reversed_value,
    round(reversed_count::numeric / claim_count, 9) AS reversal_rate
FROM (
    SELECT
        claim_date, npi, count(*) AS claim_count, count(*) FILTER (WHERE reversed) AS reversed_count,
        sum(price) AS gross_value, coalesce(sum(price) FILTER (WHERE reversed), 0.000000) AS reversed_value
    FROM {{ claims() }}
    GROUP BY claim_date, npi
) AS totals
JOIN peer.pharmacies ON pharmacies.npi = totals.npi
