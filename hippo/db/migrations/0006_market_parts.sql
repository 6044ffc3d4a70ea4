-- Non-reversed claims by market, which is one month of one drug, and pharmacy. A row for each pharmacy would be nearly
-- a row for each claim, so a row is a part: arrays of what a revision adds or takes away. A market's parts add up.
CREATE TABLE ledger.market_parts (
    month date NOT NULL,
    ndc text COLLATE "C" NOT NULL,
    from_revision integer NOT NULL,
    to_revision integer NOT NULL DEFAULT ledger.open_end(),
    pharmacies integer GENERATED ALWAYS AS (cardinality(npis)) STORED,  -- can be read without fetching an array
    npis bigint[] NOT NULL,  -- as numbers, which sort faster
    claim_counts bigint[] NOT NULL,
    total_prices numeric[] NOT NULL,
    total_quantities numeric[] NOT NULL,
    PRIMARY KEY (month, to_revision, ndc, from_revision)
);

-- Compressing or analysing the arrays would take longer than computing them.
ALTER TABLE ledger.market_parts
    ALTER npis SET STORAGE EXTERNAL, ALTER npis SET STATISTICS 0,
    ALTER claim_counts SET STORAGE EXTERNAL, ALTER claim_counts SET STATISTICS 0,
    ALTER total_prices SET STORAGE EXTERNAL, ALTER total_prices SET STATISTICS 0,
    ALTER total_quantities SET STORAGE EXTERNAL, ALTER total_quantities SET STATISTICS 0;

CREATE VIEW ledger.viewed_market_parts AS
SELECT * FROM ledger.market_parts
WHERE from_revision <= (SELECT analytics.viewed_revision()) AND to_revision > (SELECT analytics.viewed_revision());

CREATE AGGREGATE ledger.end_to_end(anycompatiblearray) (SFUNC = array_cat, STYPE = anycompatiblearray);

-- With a market's positive prices in order, a pharmacy's k-th peer is the k-th price if that is below its own, else
-- the next. So each leave-one-out median takes four look-ups, not a sort.
-- All the work is done market by market, in the processor's cache; a join would hash the pharmacies again for each.
-- OFFSET 0 keeps a value from being computed for each use.
CREATE OR REPLACE VIEW analytics.ndc_pricing AS
SELECT
    month, ndc, npi, chain, claim_count, total_price, total_quantity, avg_unit_price,
    peer_count, peer_median_unit_price,
    analytics.divide(avg_unit_price, peer_median_unit_price) AS price_ratio,
    CASE
        WHEN avg_unit_price = 0 THEN 'zero_price'
        WHEN peer_median_unit_price IS NULL THEN 'insufficient_peers'
        ELSE 'ok'
    END AS status
FROM (
    SELECT
        month, ndc, ledger.end_to_end(npis) AS npis, ledger.end_to_end(claim_counts) AS claim_counts,
        ledger.end_to_end(total_prices) AS total_prices, ledger.end_to_end(total_quantities) AS total_quantities
    FROM (SELECT * FROM ledger.viewed_market_parts ORDER BY month, ndc) AS parts
    GROUP BY month, ndc
    ORDER BY month, ndc
) AS market,
LATERAL (
    WITH totals AS (
        SELECT
            ledger.code_of(number, 10) COLLATE "C" AS npi, ledger.add_up(claims) AS claim_count,
            ledger.add_up(price) AS total_price, ledger.add_up(quantity) AS total_quantity
        FROM (
            SELECT
                unnest(npis) AS number, unnest(claim_counts) AS claims,
                unnest(total_prices) AS price, unnest(total_quantities) AS quantity
            ORDER BY number
        ) AS entries
        GROUP BY number
        HAVING ledger.add_up(claims) > 0
        OFFSET 0
    ),
    priced AS MATERIALIZED (
        SELECT *, analytics.divide(total_price, total_quantity) AS avg_unit_price
        FROM (
            SELECT *, (SELECT jsonb_object_agg(npi, chain) FROM ledger.viewed_pharmacies) ->> npi COLLATE "C" AS chain
            FROM totals OFFSET 0
        ) AS named
        WHERE chain IS NOT NULL
    ),
    middle AS MATERIALIZED (
        SELECT
            n, prices[n / 2] AS low, prices[n / 2 + 1] AS after_low,
            prices[(n + 1) / 2] AS high, prices[(n + 1) / 2 + 1] AS after_high
        FROM (
            SELECT count(*)::integer AS n, array_agg(avg_unit_price ORDER BY avg_unit_price) AS prices
            FROM priced WHERE avg_unit_price > 0
        ) AS sorted
    )
    SELECT
        priced.*, peer_count,
        CASE WHEN avg_unit_price > 0 AND peer_count >= 3 THEN round(0.5 * (
            CASE WHEN low < avg_unit_price THEN low ELSE after_low END
            + CASE WHEN high < avg_unit_price THEN high ELSE after_high END
        ), 6) END AS peer_median_unit_price
    FROM middle, priced, LATERAL (SELECT n - (avg_unit_price > 0)::integer AS peer_count) AS peers
    OFFSET 0
) AS compared;

-- Each revision's part is the monthly totals that it opened, less those that it closed.
INSERT INTO ledger.market_parts (month, ndc, from_revision, npis, claim_counts, total_prices, total_quantities)
SELECT month, ndc, revision, array_agg(npi), array_agg(claims), array_agg(price), array_agg(quantity)
FROM (
    SELECT
        month, ndc, revision, npi::bigint, sum(sign * claim_count) AS claims,
        sum(sign * total_price) AS price, sum(sign * total_quantity) AS quantity
    FROM ledger.monthly_totals, LATERAL (VALUES (from_revision, 1), (to_revision, -1)) AS ends (revision, sign)
    WHERE revision <> ledger.open_end()
    GROUP BY month, ndc, revision, npi
) AS changes
GROUP BY month, ndc, revision;

DROP VIEW ledger.viewed_monthly_totals;
DROP TABLE ledger.monthly_totals;
