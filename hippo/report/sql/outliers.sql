-- name: outliers
-- In DuckDB. The prices far above and far below their peers', by the money at stake. Each row also counts its whole side.
WITH outliers AS (
    SELECT
        month, ndc, npi, claim_count, avg_unit_price, peer_median_unit_price, price_ratio, price_ratio > 1 AS above,
        -- An absurd quantity times an absurd price overflows a decimal, and then ranks first.
        total_price - coalesce(TRY(total_quantity * peer_median_unit_price), 1e24::DECIMAL(38, 12)) AS difference
    FROM ndc_pricing
    WHERE status = 'ok' AND price_ratio * {factor} NOT BETWEEN 1 AND {factor} * {factor}
),
ranked AS (
    SELECT
        *, count(*) OVER side AS side_count, sum(difference) OVER side AS side_difference,
        row_number() OVER (PARTITION BY above ORDER BY abs(difference) DESC, month, ndc, npi) AS rank
    FROM outliers
    WINDOW side AS (PARTITION BY above)
)
SELECT * FROM ranked WHERE rank <= {most} ORDER BY rank, above;

-- name: chains
SELECT DISTINCT ON (npi) npi, chain FROM viewed_pharmacies WHERE npi = ANY({npis}::text[]) ORDER BY npi, last_day DESC;

-- name: names
SELECT ndc, description FROM analytics.drugs WHERE ndc = ANY({ndcs}::text[]);
