-- name: files
SELECT
    coalesce(array_agg(id) FILTER (WHERE first = {revision}), '{{}}') AS new,
    coalesce(sum(valid_records) FILTER (WHERE first = {revision}), 0) AS new_rows,
    coalesce(array_agg(id) FILTER (WHERE NOT is_current), '{{}}') AS withdrawn,
    coalesce(bool_or(changed AND first < {revision}), false) AS recompute
FROM (
    SELECT
        id, valid_records, min(from_revision) AS first, bool_or(to_revision = open_end()) AS is_current,
        bool_or({revision} IN (from_revision, to_revision)) AS changed
    FROM files JOIN admissions ON file_id = id
    WHERE kind = 'nadac' AND valid_records > 0
    GROUP BY id, valid_records
) AS known;

-- name: stored_rows
SELECT coalesce(sum(cardinality(file_ids)), 0) AS rows FROM nadac_records WHERE revision = {revision};

-- name: current_records
-- Each record that a current file has, with the latest week in which one does.
SELECT *, CASE
    WHEN file_ids && {withdrawn}::integer[] THEN (
        SELECT max(day) FROM unnest(file_ids, as_of_dates) AS listing (file_id, day) WHERE file_id <> ALL({withdrawn}::integer[])
    )
    ELSE latest_as_of_date
END AS as_of_date
FROM nadac_records
WHERE NOT file_ids <@ {withdrawn}::integer[]

-- name: find_rates
SELECT refresh_statistics();

CREATE TEMPORARY VIEW offered_rates AS
WITH offered AS NOT MATERIALIZED (SELECT * FROM ({current_records}) AS record WHERE {recompute} OR revision = {revision})
SELECT ndc, false AS generic, effective_date, as_of_date, per_unit FROM offered
UNION ALL
SELECT ndc, true, coalesce(generic_effective_date, effective_date), as_of_date, generic_per_unit FROM offered
WHERE generic_per_unit IS NOT NULL;

-- A rate that ended before the first day of the new rows stays as it is.
CREATE TEMPORARY TABLE old_rates AS
SELECT ndc, generic, effective_date, as_of_date, per_unit, last_day FROM nadac_rates WHERE {recompute} AND to_revision = open_end()
UNION ALL
SELECT ndc, generic, effective_date, as_of_date, per_unit, last_day
FROM (SELECT ndc, generic, min(effective_date) AS first_day FROM offered_rates GROUP BY ndc, generic) AS offered
JOIN nadac_rates USING (ndc, generic)
WHERE NOT {recompute} AND to_revision = open_end() AND last_day >= first_day AND EXISTS (TABLE nadac_rates);

-- The rule. A row covers its effective date up to six days after its as-of date. Every row that ranks above it reaches at
-- least as far, so it holds until the first of those begins. Of two rates for the same dates, the lower wins.
CREATE TEMPORARY TABLE new_rates AS
SELECT * FROM (
    SELECT *, least(as_of_date + 6, min(effective_date) OVER higher_ranks - 1) AS last_day
    FROM (
        TABLE offered_rates
        UNION ALL
        SELECT ndc, generic, effective_date, as_of_date, per_unit FROM old_rates WHERE NOT {recompute}
    ) AS competing
    WINDOW higher_ranks AS (
        PARTITION BY ndc, generic ORDER BY as_of_date DESC, effective_date DESC, per_unit
        ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING
    )
) AS ranked
WHERE effective_date <= last_day;

ANALYZE old_rates, new_rates;

-- name: store_rates
UPDATE nadac_rates AS rate SET to_revision = {revision}
FROM old_rates AS old
WHERE (rate.ndc, rate.generic, rate.last_day, rate.to_revision) = (old.ndc, old.generic, old.last_day, open_end())
  AND NOT EXISTS (SELECT FROM new_rates AS new WHERE ROW(new.*) = ROW(old.*));

INSERT INTO nadac_rates (ndc, generic, effective_date, as_of_date, per_unit, last_day, from_revision)
SELECT *, {revision} FROM new_rates AS new WHERE NOT EXISTS (SELECT FROM old_rates AS old WHERE ROW(new.*) = ROW(old.*));

-- A rate that only ends on another day has changed just the days between.
INSERT INTO nadac_movements (revision, month)
SELECT DISTINCT {revision}, generate_series(month_of(first_day)::timestamp, last_day, '1 month')::date
FROM (
    SELECT DISTINCT
        CASE WHEN old.last_day IS NULL OR new.last_day IS NULL THEN effective_date ELSE least(old.last_day, new.last_day) + 1 END AS first_day,
        greatest(old.last_day, new.last_day) AS last_day
    FROM old_rates AS old FULL JOIN new_rates AS new USING (ndc, generic, effective_date, per_unit)
    WHERE NOT generic AND old.last_day IS DISTINCT FROM new.last_day
) AS changed;

DROP VIEW offered_rates;
DROP TABLE old_rates, new_rates;

-- name: store_drugs
-- A drug is as its latest row describes it. That can change only where a new row describes it differently.
CREATE TEMPORARY TABLE drugs_to_check AS
SELECT ndc FROM drugs WHERE {recompute} AND to_revision = open_end()
UNION
SELECT ndc FROM (
    SELECT ndc, description, pricing_unit, classification, otc FROM nadac_records WHERE {recompute} OR revision = {revision}
    EXCEPT
    SELECT ndc, description, pricing_unit, classification, otc FROM drugs WHERE to_revision = open_end()
) AS differing;
ANALYZE drugs_to_check;

CREATE TEMPORARY TABLE described_drugs AS
SELECT DISTINCT ON (ndc) ndc, description, pricing_unit, classification, otc
FROM ({current_records}) AS record JOIN drugs_to_check USING (ndc)
ORDER BY ndc, as_of_date DESC, effective_date DESC, description, pricing_unit, classification, otc;

UPDATE drugs SET to_revision = {revision}
WHERE to_revision = open_end() AND ndc = ANY(ARRAY(
    SELECT ndc FROM (
        SELECT ndc, description, pricing_unit, classification, otc FROM drugs JOIN drugs_to_check USING (ndc)
        WHERE to_revision = open_end()
        EXCEPT
        TABLE described_drugs
    ) AS outdated
));

INSERT INTO drugs (ndc, description, pricing_unit, classification, otc, from_revision)
SELECT *, {revision} FROM (
    TABLE described_drugs
    EXCEPT
    SELECT ndc, description, pricing_unit, classification, otc FROM drugs WHERE to_revision = open_end()
) AS new
ORDER BY ndc;

DROP TABLE drugs_to_check, described_drugs;

-- name: any_drug
SELECT ndc FROM analytics.drugs LIMIT 1;

-- name: loaded
SELECT sum(valid_records)::bigint AS valid, sum(invalid_records)::bigint AS invalid
FROM admissions JOIN files ON id = file_id
WHERE from_revision = {revision} AND kind = 'nadac'
HAVING count(*) > 0;

-- name: rejected_rows
SELECT path, coalesce(line, position) AS line, field, reason
FROM admissions JOIN invalid_records USING (file_id)
WHERE from_revision = {revision} AND kind = 'nadac'
ORDER BY path, position
LIMIT {most};
