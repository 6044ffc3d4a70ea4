-- The consumer views. Each formula stands here once, and serves readers, exports and history alike.
CREATE SCHEMA analytics;

-- The revision that the views show: the latest, or the one chosen with `SET hippo.revision = 3`.
CREATE FUNCTION analytics.viewed_revision() RETURNS integer
LANGUAGE plpgsql STABLE PARALLEL SAFE SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    latest integer := (SELECT max(revision) FROM ledger.revisions);
    chosen integer := nullif(current_setting('hippo.revision', true), '');
BEGIN
    IF chosen NOT BETWEEN 1 AND coalesce(latest, 0) THEN
        RAISE 'there is no revision %', chosen USING HINT = 'RESET hippo.revision shows the latest.';
    END IF;
    RETURN coalesce(chosen, latest);
END $$;

-- Division rounded half away from zero. `round(a / b, n)` rounds twice, and can end on the wrong side.
CREATE FUNCTION analytics.divide(dividend numeric, divisor numeric) RETURNS numeric
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN round(div(dividend * 10000000, nullif(divisor, 0)) * 0.0000001, 6);

CREATE FUNCTION analytics.rate(part numeric, whole numeric) RETURNS numeric
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN analytics.divide(part * 1000, whole) * 0.001;

-- ledger.viewed_<table> holds the table's rows as of the viewed revision.
DO $$
DECLARE
    ranged text;
BEGIN
    FOREACH ranged IN ARRAY ARRAY[
        'admissions', 'pharmacies', 'claims', 'reverts', 'disputes', 'variants',
        'pharmacy_totals', 'daily_totals', 'monthly_totals'
    ] LOOP
        EXECUTE format(
            'CREATE VIEW ledger.%I AS SELECT * FROM ledger.%I
             WHERE from_revision <= (SELECT analytics.viewed_revision())
               AND to_revision > (SELECT analytics.viewed_revision())',
            'viewed_' || ranged, ranged
        );
    END LOOP;
END $$;

CREATE VIEW analytics.dataset_status AS
SELECT
    revision, published_at, cause, accepted_anomalies, fingerprint,
    in_scope_claims, out_of_scope_claims, canonical_reverts, reversed_claims,
    in_scope_claims - reversed_claims AS non_reversed_claims,
    gross_value, non_reversed_value,
    analytics.rate(reversed_claims, in_scope_claims) AS reversal_rate,
    invalid_records, conflicted_ids
FROM ledger.revisions
WHERE revision <= (SELECT analytics.viewed_revision());

CREATE VIEW analytics.claims AS
SELECT
    claim.id, (claim.timestamp AT TIME ZONE 'UTC')::date AS claim_date, claim.timestamp,
    claim.npi, pharmacy.chain, claim.ndc, claim.price, claim.quantity,
    analytics.divide(claim.price, claim.quantity) AS unit_price, claim.reversed
FROM ledger.viewed_claims AS claim
JOIN ledger.viewed_pharmacies AS pharmacy USING (npi);

CREATE VIEW analytics.pharmacy_daily AS
SELECT
    claim_date, npi, chain,
    claim_count, reversed_count, claim_count - reversed_count AS non_reversed_count,
    gross_value, reversed_value, gross_value - reversed_value AS non_reversed_value,
    analytics.rate(reversed_count, claim_count) AS reversal_rate
FROM ledger.viewed_daily_totals
JOIN ledger.viewed_pharmacies USING (npi);

-- A market is one month of one drug. With its positive prices in order, a pharmacy's k-th peer is the k-th price if
-- that is below its own, else the next. So each leave-one-out median takes four look-ups, not a sort.
-- A market's rows travel as arrays, so that one pass does it. OFFSET 0 keeps a value from being computed for each use.
CREATE VIEW analytics.ndc_pricing AS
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
        month, ndc, array_agg(npi) AS npis, array_agg(chain) AS chains, array_agg(claim_count) AS claim_counts,
        array_agg(total_price) AS total_prices, array_agg(total_quantity) AS total_quantities,
        array_agg(analytics.divide(total_price, total_quantity)) AS averages
    FROM ledger.viewed_monthly_totals JOIN ledger.viewed_pharmacies USING (npi)
    GROUP BY month, ndc
) AS market,
LATERAL (
    SELECT
        n, prices[n / 2] AS low, prices[n / 2 + 1] AS after_low,
        prices[(n + 1) / 2] AS high, prices[(n + 1) / 2 + 1] AS after_high
    FROM (
        SELECT count(*)::integer AS n, array_agg(price ORDER BY price) AS prices
        FROM unnest(averages) AS price WHERE price > 0
    ) AS sorted
    OFFSET 0
) AS middle,
LATERAL (
    SELECT
        pharmacy.*, peer_count,
        CASE WHEN avg_unit_price > 0 AND peer_count >= 3 THEN round(0.5 * (
            CASE WHEN low < avg_unit_price THEN low ELSE after_low END
            + CASE WHEN high < avg_unit_price THEN high ELSE after_high END
        ), 6) END AS peer_median_unit_price
    FROM (
        SELECT
            unnest(npis) AS npi, unnest(chains) AS chain, unnest(claim_counts) AS claim_count,
            unnest(total_prices) AS total_price, unnest(total_quantities) AS total_quantity,
            unnest(averages) AS avg_unit_price
    ) AS pharmacy,
    LATERAL (SELECT n - (avg_unit_price > 0)::integer AS peer_count) AS peers
    OFFSET 0
) AS compared;

-- Each canonical revert, and what it points at.
CREATE VIEW ledger.revert_targets AS
SELECT
    revert.id, revert.claim_id, revert.timestamp, claim.timestamp AS claim_timestamp,
    CASE
        WHEN claim.id IS NULL THEN 'no_claim'
        WHEN pharmacy.npi IS NULL THEN 'out_of_scope'
        ELSE 'in_scope'
    END AS target
FROM ledger.viewed_reverts AS revert
LEFT JOIN ledger.viewed_claims AS claim ON claim.id = revert.claim_id
LEFT JOIN ledger.viewed_pharmacies AS pharmacy ON pharmacy.npi = claim.npi;

CREATE VIEW analytics.revert_activity AS
SELECT
    (timestamp AT TIME ZONE 'UTC')::date AS revert_date,
    count(*) AS revert_count,
    count(*) FILTER (WHERE target = 'in_scope') AS in_scope_count,
    count(*) FILTER (WHERE target = 'out_of_scope') AS out_of_scope_count,
    count(*) FILTER (WHERE target = 'no_claim') AS no_claim_count
FROM ledger.revert_targets
GROUP BY 1;
