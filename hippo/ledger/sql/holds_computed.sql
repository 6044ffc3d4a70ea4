-- In DuckDB, on the tables of the compute step.

-- name: closed_months_losing
SELECT month, count(*) AS claims FROM steps JOIN closed_months ON month = month_of(claim_date)
WHERE step = 'scope' AND claims < 0 AND in_scope
GROUP BY month
ORDER BY month;

-- name: rebills
-- Within one file and one order, an ID is paid more often than it is reversed, or has reversals that conflict.
SELECT file_id, count(DISTINCT key) AS ids
FROM (
    SELECT file_id, key FROM delivered
    WHERE list_contains({files}::INTEGER[], file_id) AND key IN (FROM netted_keys)
    GROUP BY file_id, key, ordered_at, sequence
    HAVING count(*) FILTER (WHERE kind = 'claims') > nullif(count(*) FILTER (WHERE action IN ('reversal', 'negative')), 0)
        OR count(DISTINCT (timestamp, price)) FILTER (WHERE action IN ('reversal', 'negative') AND netting IS NULL) > 1
)
GROUP BY file_id
ORDER BY file_id;

-- name: conflicted_rows
SELECT file_id, count(*) AS rows
FROM (
    SELECT kind, id, file_id FROM delivered
    UNION ALL
    SELECT kind, id, sightings.file_id FROM sightings JOIN stored ON stored.place = record WHERE cause IS NOT NULL AND counts_now
)
SEMI JOIN (FROM disputes WHERE status = 'conflicted') USING (kind, id)
GROUP BY file_id;

-- name: ambiguous_rows
-- Those that weren't ambiguous before, and the fields in which the rival claims mostly differ.
WITH ambiguous AS (
    FROM versions ANTI JOIN (FROM ended WHERE outcome = 'ambiguous') USING (place) WHERE outcome = 'ambiguous'
),
rival_values AS (
    SELECT feed, key, name, if(name = 'ndc', ndc, attributes ->> name) AS value
    FROM (
        SELECT *, unnest(['ndc'] || coalesce(json_keys(attributes), [])) AS name
        FROM to_net SEMI JOIN ambiguous USING (key) WHERE kind = 'claims'
    )
),
differing AS (
    SELECT feed, name FROM (SELECT feed, name, count(DISTINCT value) > 1 AS differs FROM rival_values GROUP BY feed, name, key)
    GROUP BY ALL
    HAVING avg(differs::INTEGER) > 0.5
)
SELECT
    feed, count(*) AS rows, bool_or(coalesce(price, 0) = 0) AS without_amount,
    coalesce((SELECT list(name ORDER BY name) FROM differing WHERE differing.feed = ambiguous.feed), []) AS differing
FROM ambiguous
GROUP BY feed
ORDER BY feed;

-- name: dropped_records
-- For each file that stops counting, its valid rows whose ID no current file has. With `versions`, the claim's key is used.
WITH subjects AS (SELECT place, kind, if(netting = 'versions', key, id) AS subject FROM shared_records),
remaining AS (
    SELECT kind, subject FROM subjects JOIN backing USING (place) WHERE file_now IS NOT NULL
    UNION ALL
    SELECT kind, key FROM versions WHERE netting = 'versions' AND outcome <> 'withdrawn'
)
SELECT file_id, count(*) AS dropped
FROM sightings JOIN (FROM subjects ANTI JOIN remaining USING (kind, subject)) AS lost ON lost.place = record
WHERE counted_before AND NOT counts_now
GROUP BY file_id, rank
ORDER BY rank;

-- name: days
SELECT DISTINCT coalesce(paid_date, claim_date, make_timestamp(epoch_us(timestamp))::DATE) AS day FROM delivered WHERE file_id = {file};

-- name: declare_earlier_claims
CREATE TABLE earlier_claims (feed VARCHAR, ndc VARCHAR, price DOUBLE, quantity DOUBLE);

-- name: changed_scale
-- A sample of each new file against the usual value for each drug: in the ledger or, for a new feed, in its first file.
-- These are only ratios, so floats will do.
WITH sample AS MATERIALIZED (
    SELECT file_id, rank, delivered.feed, ndc, price::DOUBLE AS price, quantity::DOUBLE AS quantity
    FROM delivered JOIN (
        SELECT file_id, rank, (valid_records // 100 + 1)::UBIGINT AS one_in FROM files WHERE list_contains({files}::INTEGER[], file_id)
    ) USING (file_id)
    WHERE kind = 'claims' AND hash(position) % one_in = 0
),
usual AS (
    SELECT feed, ndc, field, median(value) AS usual_value, count(*) AS earlier_rows
    FROM (
        FROM earlier_claims
        UNION ALL
        SELECT feed, ndc, price, quantity FROM sample ANTI JOIN earlier_claims USING (feed) QUALIFY rank = min(rank) OVER (PARTITION BY feed)
    ) UNPIVOT (value FOR field IN (price, quantity))
    WHERE value > 0
    GROUP BY ALL
)
SELECT file_id, field, count(*) AS rows, median(ratio) AS factor
FROM (
    SELECT *, value / usual_value AS ratio, earlier_rows / count(*) OVER (PARTITION BY file_id, field, ndc) AS support
    FROM sample UNPIVOT (value FOR field IN (price, quantity)) JOIN usual USING (feed, ndc, field)
    WHERE value > 0
)
GROUP BY file_id, field
HAVING least(rows, round(sum(support))) >= {fewest_rows} AND (
    (factor >= {factor} AND avg((ratio >= {factor} / 2)::INTEGER) >= 0.8) OR (1 / factor >= {factor} AND avg((1 / ratio >= {factor} / 2)::INTEGER) >= 0.8)
)
ORDER BY file_id, field;
