-- What `formulas.sql` needs of PostgreSQL. A test holds the totals to those of `duckdb.sql`.

-- name: functions
-- Division rounded half away from zero. `round(a / b, n)` rounds twice, and can end on the wrong side.
CREATE OR REPLACE FUNCTION analytics.divide(dividend numeric, divisor numeric) RETURNS numeric
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN round(div(dividend * 10000000, nullif(divisor, 0)) * 0.0000001, 6);

CREATE OR REPLACE FUNCTION analytics.rate(part numeric, whole numeric) RETURNS numeric
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN analytics.divide(part * 1000, whole) * 0.001;

CREATE FUNCTION ledger.month_of(day date) RETURNS date LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN date_trunc('month', day::timestamp)::date;

CREATE FUNCTION ledger.month_after(month date) RETURNS date LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN (month + interval '1 month')::date;

-- Like sum(), but several times as quick on the groups of one or two rows that these views mostly have.
CREATE AGGREGATE ledger.add_up(numeric) (SFUNC = numeric_add, STYPE = numeric, COMBINEFUNC = numeric_add, PARALLEL = SAFE);

-- The standard files have no paid date, and their timestamp stands for it.
CREATE FUNCTION ledger.paid_on(paid_date date, feed text, moment timestamptz) RETURNS date LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN coalesce(paid_date, CASE WHEN feed = 'default' THEN (moment AT TIME ZONE 'UTC')::date END);

CREATE FUNCTION ledger.cost(quantity numeric, per_unit numeric) RETURNS numeric LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN round(quantity * per_unit, 6);

-- As analytics.rate, but quick for all or nothing.
CREATE FUNCTION ledger.share(part numeric, whole numeric) RETURNS numeric LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN CASE WHEN whole = 0 THEN NULL WHEN part = whole THEN 1.000000000 WHEN part = 0 THEN 0.000000000 ELSE analytics.rate(part, whole) END;

-- name: totals
-- Each month that has claims in scope, and the revision that last changed it.
CREATE VIEW ledger.viewed_months AS
SELECT month, revision, claims
FROM (
    SELECT ledger.month_of(claim_date) AS month, sum(claims) AS claims FROM ledger.viewed_movements WHERE in_scope GROUP BY 1 HAVING sum(claims) > 0
) AS months,
LATERAL (SELECT max(revision) AS revision FROM ledger.viewed_changed_months WHERE month = months.month) AS latest;

-- Each pharmacy's price beside the middle prices of its market. Those are computed for a month that has changed since the
-- lake stored them. The view goes month by month, so that a condition on `month` finds the claims by their dates.
CREATE VIEW ledger.market_prices AS
SELECT month, market.*
FROM ledger.viewed_months AS viewed,
LATERAL (
    SELECT EXISTS (SELECT FROM ledger.market_middles WHERE (month, revision) = (viewed.month, viewed.revision) OFFSET 0) AS stored OFFSET 0
) AS export,
LATERAL (
    WITH own AS NOT MATERIALIZED (
        SELECT totals.*, chain, analytics.divide(total_price, total_quantity) AS avg_unit_price
        FROM (
            SELECT ndc, npi, count(*) AS claim_count, ledger.add_up(price) AS total_price, ledger.add_up(quantity) AS total_quantity
            FROM ledger.viewed_claims
            WHERE claim_date >= month AND claim_date < ledger.month_after(month) AND reversed_at IS NULL
            GROUP BY ndc, npi
        ) AS totals
        JOIN ledger.viewed_pharmacies USING (npi)
        WHERE month BETWEEN first_month AND last_month
    )
    SELECT own.*, middles.*
    FROM own, LATERAL (
        SELECT priced, low, high, median_if_low, median_if_between, median_if_high FROM ledger.market_middles
        WHERE (month, revision, ndc) = (viewed.month, viewed.revision, own.ndc)
        OFFSET 0
    ) AS middles
    WHERE stored
    UNION ALL
    -- A market's rows travel as arrays, so that one pass does it, whatever the planner expects.
    -- The outer SELECT lets a condition on the NPI into the first branch, which `unnest` here would forbid.
    SELECT * FROM (
        SELECT
            ndc, unnest(npis), unnest(claim_counts), unnest(total_prices), unnest(total_quantities), unnest(chains),
            unnest(averages), middles.*
        FROM (
            SELECT
                ndc, array_agg(npi) AS npis, array_agg(claim_count) AS claim_counts, array_agg(total_price) AS total_prices,
                array_agg(total_quantity) AS total_quantities, array_agg(chain) AS chains, array_agg(avg_unit_price) AS averages
            FROM own
            WHERE NOT stored
            GROUP BY ndc
        ) AS markets,
        LATERAL (
            SELECT
                n, prices[n / 2], prices[(n + 1) / 2],
                round(0.5 * (prices[n / 2 + 1] + prices[(n + 1) / 2 + 1]), 6),
                round(0.5 * (prices[n / 2] + prices[(n + 1) / 2 + 1]), 6),
                round(0.5 * (prices[n / 2] + prices[(n + 1) / 2]), 6)
            FROM (
                SELECT count(*)::integer AS n, array_agg(price ORDER BY price) AS prices FROM unnest(averages) AS price WHERE price > 0
            ) AS sorted
            OFFSET 0
        ) AS middles
    ) AS computed
) AS market;

-- Month by month, as market_prices, and against that month's rates alone. The days are listed, and the joins are outer ones:
-- of a range or an inner join the planner would expect few claims, and look up each one's rate.
CREATE VIEW ledger.margin_totals AS
SELECT month, totals.*
FROM ledger.viewed_months,
LATERAL (
    SELECT
        claim.ndc, chain, count(*) AS claim_count, ledger.add_up(price) AS total_price, count(per_unit) AS matched_count,
        ledger.add_up(quantity) FILTER (WHERE per_unit IS NOT NULL) AS matched_quantity,
        ledger.add_up(price) FILTER (WHERE per_unit IS NOT NULL) AS matched_price,
        ledger.add_up(ledger.cost(quantity, per_unit)) AS nadac_cost
    FROM ledger.viewed_claims AS claim
    LEFT JOIN ledger.viewed_pharmacies AS pharmacy ON pharmacy.npi = claim.npi AND month BETWEEN first_month AND last_month
    LEFT JOIN ledger.viewed_nadac_rates AS rate
        ON rate.ndc = claim.ndc AND NOT generic AND claim_date BETWEEN effective_date AND rate.last_day
        AND rate.last_day >= month AND effective_date < ledger.month_after(month)
    WHERE claim_date = ANY(ARRAY(SELECT month + generate_series(0, ledger.month_after(month) - month - 1)))
      AND reversed_at IS NULL
    GROUP BY claim.ndc, chain
) AS totals;
