-- name: files
SELECT paths.path, file_id FROM paths JOIN viewed_admissions USING (file_id) JOIN files ON files.id = file_id
WHERE kind IN ('claims', 'reverts');

-- name: open_items
-- The rows behind the five open terms, and the open rows that have no date.
WITH valid AS (
    SELECT
        record.file_id, record.position, record.line, id, partner_id, feed, item.*,
        CASE WHEN outcome IN ('reversal', 'adjustment') THEN target_date ELSE claim_date END AS claim_date
    FROM viewed_records AS record,
    LATERAL (SELECT paid_on(paid_date, feed, timestamp) AS paid) AS own,
    LATERAL (
        SELECT 'conflicted' AS cause, CASE outcome WHEN 'tied' THEN 'same_order' ELSE 'same_id' END AS reason, {sent} AS amount, paid AS paid_date
        WHERE outcome IN ('conflicted', 'tied')
        UNION ALL
        SELECT 'unmatched', outcome, {sent}, paid WHERE outcome IN ('no_claim', 'ambiguous')
        UNION ALL
        SELECT 'out_of_scope', 'pharmacy_not_listed', CASE WHEN outcome = 'reversal' THEN -{cancelled} ELSE {sent} END, paid
        WHERE NOT listed AND outcome IN ('active', 'reversed', 'replaced', 'reversal', 'adjustment')
        UNION ALL
        SELECT 'out_of_scope', 'replaced', -{sent}, replaced_on WHERE NOT listed AND replaced_by IS NOT NULL AND outcome IN ('replaced', 'adjustment')
        UNION ALL
        SELECT 'reversal_difference', 'other_amount_than_its_claim', {sent} + coalesce({cancelled}, 0), paid
        WHERE outcome = 'reversal' AND {sent} <> 0 AND {sent} + coalesce({cancelled}, 0) <> 0
    ) AS item
    WHERE (outcome NOT IN ('active', 'reversed') OR NOT listed) AND feed = coalesce({feed}, feed)
),
-- A record counts under its own file or, once that is gone, under the earliest that repeats it.
placed AS (
    SELECT place.*, id, partner_id, feed, cause, reason, amount, claim_date, paid_date
    FROM valid,
    LATERAL (
        SELECT file_id, path, position, line
        FROM (
            SELECT valid.file_id, valid.position, valid.line
            UNION ALL
            SELECT file_id, position, line FROM repeated_rows
            WHERE (of_file_id, block, of_position) = (valid.file_id, block_of(valid.position), valid.position)
              AND valid.file_id NOT IN (SELECT file_id FROM viewed_counted_files)
        ) AS places
        JOIN viewed_counted_files USING (file_id)
        JOIN files AS file ON file.id = file_id
        ORDER BY (
            SELECT min(from_revision) FROM files JOIN admissions ON admissions.file_id = files.id
            WHERE (sha256, feed) = (file.sha256, file.feed)
        ), path COLLATE "C", sha256, position
        LIMIT 1
    ) AS place
    UNION ALL
    SELECT
        file_id, path, position, line, id, partner_id, feed, term, concat_ws(': ', field, reason), {sent}, claim_date,
        paid_on(paid_date, feed, claim_date::timestamptz)
    FROM viewed_rejects WHERE term = 'rejected' AND feed = coalesce({feed}, feed)
)
SELECT path AS file, line, position, feed, coalesce(partner_id, id::text) AS partner_id, cause, reason, amount, claim_date, paid_date
FROM placed, LATERAL (SELECT month_of(claim_date) AS fill_month, month_of(paid_date) AS paid_month) AS months
WHERE ({file_ids}::integer[] IS NULL OR file_id = ANY({file_ids}::integer[])) AND coalesce({month_column} = {month}::date, true)
ORDER BY path COLLATE "C", position, cause, reason
