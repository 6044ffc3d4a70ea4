-- The five most common quantities for each drug, over non-reversed claims. Ties go to the smaller.
-- hippo db psql -- -v start_date=2024-01-01 -v end_date=2024-04-01 -f queries/common_quantities.sql
SELECT ndc, rank, quantity, fills
FROM (
    SELECT ndc, quantity, count(*) AS fills, row_number() OVER (PARTITION BY ndc ORDER BY count(*) DESC, quantity) AS rank
    FROM analytics.claims
    WHERE claim_date >= :'start_date' AND claim_date < :'end_date' AND NOT reversed
    GROUP BY ndc, quantity
) AS ranked
WHERE rank <= 5
ORDER BY ndc, rank;
