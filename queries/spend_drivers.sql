-- Why non-reversed spend moved from the period before: as many months if the period is whole months, else as many days.
-- First all drugs, then the twenty that moved most, then the others. In each row the five causes sum to the change.
-- hippo db psql -- -v start_date=2025-04-01 -v end_date=2025-07-01 -f queries/spend_drivers.sql
WITH spending AS (
    SELECT
        ndc,
        count(*) FILTER (WHERE claim_date < :'start_date') AS fills_before,
        count(*) FILTER (WHERE claim_date >= :'start_date') AS fills,
        sum(quantity) FILTER (WHERE claim_date < :'start_date') AS quantity_before,
        sum(quantity) FILTER (WHERE claim_date >= :'start_date') AS quantity,
        coalesce(sum(price) FILTER (WHERE claim_date < :'start_date'), 0.000000) AS spend_before,
        coalesce(sum(price) FILTER (WHERE claim_date >= :'start_date'), 0.000000) AS spend
    FROM analytics.claims
    WHERE NOT reversed AND claim_date < :'end_date' AND claim_date >= CASE
        WHEN extract(day FROM :'start_date'::date) = 1 AND extract(day FROM :'end_date'::date) = 1
            THEN (:'start_date'::date - age(:'end_date'::timestamp, :'start_date'::timestamp))::date
        ELSE :'start_date'::date - (:'end_date'::date - :'start_date'::date)::integer
    END
    GROUP BY ndc
),
-- The drugs of both periods. Their volume is counted in fills, because tablets and millilitres don't add up.
continuing AS (
    SELECT sum(fills_before) AS all_fills_before, sum(fills) AS all_fills FROM spending WHERE fills_before > 0 AND fills > 0
),
causes AS (
    SELECT
        ndc, spend_before, spend, row_number() OVER (ORDER BY abs(spend - spend_before) DESC, ndc) AS rank,
        CASE WHEN fills_before = 0 THEN spend ELSE 0.000000 END AS new_drugs,
        CASE WHEN fills = 0 THEN -spend_before ELSE 0.000000 END AS dropped_drugs,
        -- Had its fills grown as all did, then with its real quantity, then at its real price.
        coalesce(at_common_growth - spend_before, 0.000000) AS volume,
        coalesce(at_old_price - at_common_growth, 0.000000) AS mix,
        coalesce(spend - at_old_price, 0.000000) AS unit_price
    FROM spending, continuing,
    LATERAL (
        SELECT
            CASE WHEN fills_before > 0 AND fills > 0 THEN analytics.divide(spend_before * all_fills, all_fills_before) END AS at_common_growth,
            analytics.divide(spend_before * quantity, quantity_before) AS at_old_price
    ) AS steps
),
totals AS (
    SELECT
        CASE WHEN GROUPING(named_ndc) = 1 THEN 0 ELSE min(rank) END AS place, named_ndc AS ndc,
        sum(spend_before) AS spend_before, sum(spend) AS spend, sum(volume) AS volume, sum(mix) AS mix,
        sum(unit_price) AS unit_price, sum(new_drugs) AS new_drugs, sum(dropped_drugs) AS dropped_drugs
    FROM causes, LATERAL (SELECT CASE WHEN rank <= 20 THEN ndc END AS named_ndc) AS named
    GROUP BY ROLLUP (named_ndc)
    HAVING count(*) > 0
)
SELECT
    ndc, CASE WHEN place = 0 THEN 'All drugs' WHEN ndc IS NULL THEN 'Other drugs' ELSE description END AS description,
    spend_before, spend, spend - spend_before AS change, volume, mix, unit_price, new_drugs, dropped_drugs
FROM totals LEFT JOIN analytics.drugs USING (ndc)
ORDER BY place;
