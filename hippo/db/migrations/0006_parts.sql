-- Totals by pharmacy for each day, and for each market, which is one month of one drug. A row for each pharmacy would
-- be nearly a row for each claim, so a row is a part: arrays of what a revision adds or takes away, or of several
-- earlier parts merged. The parts of a day or a market add up, and an NPI may occur in them any number of times.
CREATE TABLE ledger.day_parts (
    claim_date date NOT NULL,
    from_revision integer NOT NULL,
    to_revision integer NOT NULL DEFAULT ledger.open_end(),
    merged boolean NOT NULL DEFAULT false,
    entries integer GENERATED ALWAYS AS (cardinality(npis)) STORED,  -- can be read without fetching an array
    npis bigint[] NOT NULL,  -- as numbers, which sort faster
    claim_counts bigint[] NOT NULL,
    reversed_counts bigint[] NOT NULL,
    gross_values numeric[] NOT NULL,
    reversed_values numeric[] NOT NULL,
    PRIMARY KEY (claim_date, to_revision, from_revision, merged)
);

-- Non-reversed claims only.
CREATE TABLE ledger.market_parts (
    month date NOT NULL,
    ndc text COLLATE "C" NOT NULL,
    from_revision integer NOT NULL,
    to_revision integer NOT NULL DEFAULT ledger.open_end(),
    merged boolean NOT NULL DEFAULT false,
    entries integer GENERATED ALWAYS AS (cardinality(npis)) STORED,
    npis bigint[] NOT NULL,
    claim_counts bigint[] NOT NULL,
    total_prices numeric[] NOT NULL,
    total_quantities numeric[] NOT NULL,
    PRIMARY KEY (month, to_revision, ndc, from_revision, merged)
);

-- Compressing or analysing the arrays would take longer than computing them.
DO $$
DECLARE
    parts regclass;
    list name;
BEGIN
    FOR parts, list IN
        SELECT attrelid, attname FROM pg_attribute
        WHERE attrelid IN ('ledger.day_parts'::regclass, 'ledger.market_parts'::regclass) AND attndims > 0
    LOOP
        EXECUTE format('ALTER TABLE %s ALTER %2$I SET STORAGE EXTERNAL, ALTER %2$I SET STATISTICS 0', parts, list);
    END LOOP;
END $$;

CREATE VIEW ledger.viewed_day_parts AS
SELECT * FROM ledger.day_parts
WHERE from_revision <= (SELECT analytics.viewed_revision()) AND to_revision > (SELECT analytics.viewed_revision());

CREATE VIEW ledger.viewed_market_parts AS
SELECT * FROM ledger.market_parts
WHERE from_revision <= (SELECT analytics.viewed_revision()) AND to_revision > (SELECT analytics.viewed_revision());

CREATE FUNCTION ledger.number_of(packed bigint) RETURNS bigint LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN packed % 100000000000;

CREATE AGGREGATE ledger.end_to_end(anycompatiblearray) (SFUNC = array_cat, STYPE = anycompatiblearray);

-- Both views work on one day or market at a time, in the processor's cache. They look a chain up in one JSON object,
-- because a join would hash the pharmacies again each time.
CREATE VIEW ledger.viewed_chains AS
SELECT jsonb_object_agg(npi, chain) AS chains
FROM ledger.viewed_pharmacies JOIN ledger.viewed_pharmacy_totals USING (npi);

CREATE OR REPLACE VIEW analytics.pharmacy_daily AS
SELECT
    claim_date, npi, chain,
    claim_count, reversed_count, claim_count - reversed_count AS non_reversed_count,
    gross_value, reversed_value, gross_value - reversed_value AS non_reversed_value,
    analytics.rate(reversed_count, claim_count) AS reversal_rate
FROM (
    SELECT
        claim_date, (TABLE ledger.viewed_chains), ledger.end_to_end(npis) AS npis,
        ledger.end_to_end(claim_counts) AS claim_counts, ledger.end_to_end(reversed_counts) AS reversed_counts,
        ledger.end_to_end(gross_values) AS gross_values, ledger.end_to_end(reversed_values) AS reversed_values
    FROM (SELECT * FROM ledger.viewed_day_parts ORDER BY claim_date) AS parts
    GROUP BY claim_date
    ORDER BY claim_date
) AS day,
LATERAL (
    -- As an aggregate the chain is looked up once, and a condition on the NPI still applies before the sort.
    SELECT
        npi, min(chains ->> npi) AS chain,
        ledger.add_up(claims) AS claim_count, ledger.add_up(reversed) AS reversed_count,
        ledger.add_up(gross)::numeric(38, 6) AS gross_value, ledger.add_up(taken)::numeric(38, 6) AS reversed_value
    FROM (
        SELECT ledger.code_of(number, 10) COLLATE "C" AS npi, claims, reversed, gross, taken
        FROM (
            SELECT
                unnest(npis) AS number, unnest(claim_counts) AS claims, unnest(reversed_counts) AS reversed,
                unnest(gross_values) AS gross, unnest(reversed_values) AS taken
        ) AS entries
        ORDER BY npi
    ) AS sorted
    GROUP BY npi
) AS totals
WHERE claim_count > 0 AND chain IS NOT NULL;

-- With a market's positive prices in order, a pharmacy's k-th peer is the k-th price if that is below its own, else
-- the next. So each leave-one-out median takes four look-ups, not a sort.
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
        FROM (SELECT *, (TABLE ledger.viewed_chains) ->> npi COLLATE "C" AS chain FROM totals OFFSET 0) AS named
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

-- A revision's parts are the totals that it opened, less those that it closed.
INSERT INTO ledger.day_parts (claim_date, from_revision, npis, claim_counts, reversed_counts, gross_values, reversed_values)
SELECT
    claim_date, revision, array_agg(npi::bigint), array_agg(sign * claim_count), array_agg(sign * reversed_count),
    array_agg(sign * gross_value), array_agg(sign * reversed_value)
FROM ledger.daily_totals, LATERAL (VALUES (from_revision, 1), (to_revision, -1)) AS ends (revision, sign)
WHERE revision <> ledger.open_end()
GROUP BY claim_date, revision;

INSERT INTO ledger.market_parts (month, ndc, from_revision, npis, claim_counts, total_prices, total_quantities)
SELECT
    month, ndc, revision, array_agg(npi::bigint), array_agg(sign * claim_count),
    array_agg(sign * total_price), array_agg(sign * total_quantity)
FROM ledger.monthly_totals, LATERAL (VALUES (from_revision, 1), (to_revision, -1)) AS ends (revision, sign)
WHERE revision <> ledger.open_end()
GROUP BY month, ndc, revision;

DROP VIEW ledger.viewed_daily_totals, ledger.viewed_monthly_totals;
DROP TABLE ledger.daily_totals, ledger.monthly_totals;
