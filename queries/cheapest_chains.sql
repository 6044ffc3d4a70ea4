-- The two cheapest chains for each drug, by average unit price over non-reversed claims. Ties go by name.
-- hippo db psql -- -v start_date=2024-01-01 -v end_date=2024-04-01 -f queries/cheapest_chains.sql
SELECT ndc, rank, chain, avg_unit_price, claim_count
FROM (
    SELECT *, row_number() OVER (PARTITION BY ndc ORDER BY avg_unit_price, chain) AS rank
    FROM (
        SELECT ndc, chain, analytics.divide(sum(price), sum(quantity)) AS avg_unit_price, count(*) AS claim_count
        FROM analytics.claims
        WHERE claim_date >= :'start_date' AND claim_date < :'end_date' AND NOT reversed
        GROUP BY ndc, chain
    ) AS priced
) AS ranked
WHERE rank <= 2
ORDER BY ndc, rank;
