-- Where the dollars of each file went: the change in each term of the reconciliation.

-- name: balances
-- What the new files hold, whatever becomes of it: a row for each field of money.
CREATE TABLE file_totals AS
SELECT
    file_id, ignored, fill_month, paid_month, unnest([{money_names}]) AS amount, rows, rows - unnest(read_rows) AS unread_rows,
    coalesce(unnest(sums), 0)::DECIMAL(38, 6) AS value
FROM (
    SELECT
        file_id, ignored, month_of(claim_date) AS fill_month, month_of(paid_on(paid_date, feed, timestamp)) AS paid_month, count(*) AS rows,
        list_value(UNPACK(count(COLUMNS([{money_names}])))) AS read_rows, list_value(UNPACK(sum(COLUMNS([{money_names}])))) AS sums
    FROM (
        SELECT *, false AS ignored FROM delivered
        UNION ALL BY NAME
        SELECT *, true AS ignored FROM staged_ignored SEMI JOIN new_files USING (file_id)
    )
    GROUP BY 1, 2, 3, 4
);

-- Each record under the file that it counts for: taken away as it was (-1), and added as it is (1).
CREATE TABLE moved_records AS FROM backing
WHERE file_before IS DISTINCT FROM file_now OR place IN (SELECT place FROM ended);

CREATE VIEW record_sides AS
SELECT stored.* REPLACE (file_before AS file_id), -1 AS sign FROM stored JOIN moved_records USING (place) WHERE file_before IS NOT NULL
UNION ALL BY NAME
SELECT stored.* REPLACE (file_now AS file_id), 1 AS sign
FROM (FROM stored ANTI JOIN ended USING (place)) AS stored JOIN moved_records USING (place) WHERE file_now IS NOT NULL
UNION ALL BY NAME
SELECT versions.* REPLACE (coalesce(file_now, file_id) AS file_id), 1 AS sign
FROM versions LEFT JOIN backing USING (place) WHERE outcome <> 'withdrawn';

-- Every other place where a record came is a repeat, and counts as it was sent.
CREATE VIEW repeat_sides AS
SELECT feed, claim_date, paid_date, timestamp, {money}, change.file_id, sign, 'repeated' AS outcome
FROM shared_records
JOIN (
    SELECT record, file_id, (counts_now AND came.place <> place_now)::INTEGER - (counted_before AND came.place <> place_before)::INTEGER AS sign
    FROM sightings AS came JOIN backing ON backing.place = record
    WHERE sign <> 0
) AS change ON change.record = shared_records.place;

-- A revert that applies to a claim belongs to that claim's month of fill. Each reversal stays a row of its own, with what it
-- takes away as `cancelled`.
CREATE TABLE side_totals AS
SELECT
    * EXCLUDE (read_rows, sums, net_sums), if(listed, 'net', 'out_of_scope') AS counted_as, unnest([{money_names}]) AS amount,
    rows - unnest(read_rows) AS unread_rows, coalesce(unnest(sums), 0) AS sent, unnest(net_sums) AS cancelled
FROM (
    SELECT
        file_id, outcome, listed, replaced_by IS NOT NULL AS is_replaced,
        month_of(if(outcome IN ('reversal', 'adjustment'), target_date, claim_date)) AS fill_month,
        month_of(paid_on(paid_date, feed, timestamp)) AS paid_month, month_of(replaced_on) AS replaced_month, sign,
        if(outcome = 'reversal', place, NULL) AS reversal, count(*) AS rows, list_value(UNPACK(count(COLUMNS([{money_names}])))) AS read_rows,
        list_value(UNPACK(sum(COLUMNS([{money_names}])))) AS sums, list_value(UNPACK(sum(COLUMNS('^net_.*')))) AS net_sums
    FROM (FROM record_sides UNION ALL BY NAME FROM repeat_sides)
    GROUP BY 1, 2, 3, 4, 5, 6, 7, 8, 9
    UNION ALL BY NAME
    SELECT file_id, 'active' AS outcome, listed, month_of(claim_date) AS fill_month, paid_month, 1 AS sign, claims AS rows, read_rows, sums
    FROM lone_totals
);

CREATE TABLE balances AS
WITH lines (file_id, fill_month, paid_month, term, amount, sign, rows, unread_rows, value) AS (
    SELECT
        file_id, fill_month, paid_month,
        CASE
            WHEN outcome IN ('active', 'reversed', 'replaced', 'adjustment') THEN counted_as
            WHEN outcome IN ('repeated', 'superseded') THEN 'repeated'
            WHEN outcome IN ('conflicted', 'tied') THEN 'conflicted'
            WHEN outcome IN ('no_claim', 'ambiguous') THEN 'unmatched'
            WHEN outcome = 'overruled' THEN 'replaced'
        END,
        amount, sign, rows, unread_rows, sent
    FROM side_totals WHERE outcome <> 'reversal'
    -- A version was paid in its own month, and is taken back in the month of the one that replaces it.
    UNION ALL
    SELECT file_id, fill_month, replaced_month, term, amount, sign * side, rows, unread_rows, sent
    FROM side_totals, LATERAL (VALUES (counted_as, -1), ('replaced', 1)) AS sides (term, side)
    WHERE is_replaced AND outcome IN ('replaced', 'adjustment')
    -- A reversal takes away its claim's amount. Where it gives another, the difference is an open item.
    UNION ALL
    SELECT file_id, fill_month, paid_month, counted_as, amount, sign, rows, if(cancelled IS NULL, rows, 0), -coalesce(cancelled, 0)
    FROM side_totals WHERE outcome = 'reversal'
    UNION ALL
    SELECT file_id, fill_month, paid_month, 'reversal_difference', amount, sign, rows, 0, sent + coalesce(cancelled, 0) AS difference
    FROM side_totals WHERE outcome = 'reversal' AND sent <> 0 AND difference <> 0
)
FROM (
    SELECT
        file_id, fill_month, paid_month, term, amount, sum(sign * rows)::BIGINT AS rows,
        sum(sign * unread_rows)::BIGINT AS unread_rows, sum(sign * value)::DECIMAL(38, 6) AS value
    FROM lines
    GROUP BY ALL
)
WHERE (rows, unread_rows, value) <> (0, 0, 0);

-- The files whose terms have not moved by what they hold. Reversals without an amount have taken their claims'.
CREATE VIEW unbalanced AS
SELECT file_id, amount
FROM (
    SELECT file_id, amount, value FROM balances
    UNION ALL
    SELECT file_id, amount, sign * cancelled FROM side_totals WHERE outcome = 'reversal' AND sent = 0
    UNION ALL
    SELECT file_id, amount, (counted_before::INTEGER - counts_now::INTEGER) * value
    FROM (SELECT file_id, amount, value FROM file_totals WHERE NOT ignored UNION ALL FROM stored_totals) JOIN files USING (file_id)
)
GROUP BY ALL
HAVING sum(value) <> 0;

-- The feeds and months in which the term `net` has not moved like the claims.
CREATE VIEW unexplained AS
SELECT feed, month
FROM (
    SELECT feed, fill_month AS month, value FROM balances JOIN files USING (file_id) WHERE term = 'net' AND amount = 'price'
    UNION ALL
    SELECT feed, month_of(claim_date), reversed_value - gross_value FROM movements WHERE in_scope
)
GROUP BY ALL
HAVING sum(value) <> 0;
