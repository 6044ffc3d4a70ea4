-- The compute step's results, in DuckDB, with the columns of the PostgreSQL tables that take them.

-- name: ended_records
SELECT id, file_id, position FROM ended ORDER BY id

-- name: changed_disputes
-- A dispute that has ended has no status.
SELECT kind, id, new.feed, new.status FROM disputes AS new FULL JOIN stored_disputes AS old USING (kind, id)
WHERE new.status IS DISTINCT FROM old.status
ORDER BY id

-- name: filled_in_lone_claims
SELECT count(COLUMNS(*)), count(*) AS outcome, count(*) AS listed, count(*) AS late
FROM (SELECT {record} FROM delivered WHERE kind = 'claims')

-- name: filled_in_versions
SELECT count(COLUMNS(*)) FROM (SELECT {record}, {state}, late FROM versions)

-- name: records
-- By month, so that a month's claims lie together; then by ID, the order in which the index, if it is there, fills fastest.
SELECT {columns}, {revision}::INTEGER AS from_revision FROM {source} ORDER BY kind = 'reverts', month_of(claim_date), if({by_id}, id, NULL)

-- name: repeats
-- In parts of bounded size, since one row may come a million times.
SELECT
    file_id, of_file_id, block, [each.of_position FOR each IN part] AS of_positions, [each.position FOR each IN part] AS positions,
    [each.line FOR each IN part] AS lines
FROM (
    SELECT * EXCLUDE (repeats), unnest([repeats[first:first + 4095] FOR first IN range(1, len(repeats) + 1, 4096)]) AS part
    FROM (
        SELECT
            file_of(place) AS file_id, file_of(record) AS of_file_id, block_of(position_of(record)) AS block,
            list_sort(list({{'position': position_of(place), 'of_position': position_of(record), 'line': line}})) AS repeats
        FROM new_repeats
        GROUP BY ALL
    )
)

-- name: superseded_rows
SELECT * EXCLUDE (is_new), {revision}::INTEGER AS revision FROM superseded_rows WHERE is_new

-- name: file_totals
FROM file_totals

-- name: of_revision
SELECT *, {revision}::INTEGER AS revision FROM {table}

-- name: changed_months
-- A pharmacy's new chain gives no record a new version, but changes its months.
SELECT {revision}::INTEGER AS revision, month_of(if(kind = 'reverts', target_date, claim_date)) AS month
FROM (FROM versions UNION ALL BY NAME FROM ended UNION ALL BY NAME SELECT claim_date, listed, 'active' AS outcome FROM lone_totals)
WHERE listed AND outcome IN ('active', 'reversed', 'replaced', 'reversal', 'adjustment')
UNION SELECT {revision}::INTEGER, month FROM relisted_months

-- name: assertions
-- Each must be true. A placeholder is the rise in that total, as PostgreSQL adds it up.
SELECT
    lone + (SELECT count(*) FROM versions WHERE NOT is_stored) + (SELECT count(*) FROM new_repeats)
        = (SELECT coalesce(sum(valid_records), 0) FROM files WHERE is_new) AS "the rows stored are those staged",
    lone + (SELECT count(*) FROM versions WHERE counts(outcome)) - (SELECT count(*) FROM ended WHERE counts(outcome))
        = {in_scope_claims} + {out_of_scope_claims} AS "claims moved by those opened less closed",
    (SELECT count(target) FROM versions) - (SELECT count(target) FROM ended) = {canonical_reverts} AS "reverts moved by those opened less closed",
    net_claims = {in_scope_claims} - {reversed_claims} AS "the causes add up to the change in claims",
    net_value = {non_reversed_value} AS "the causes add up to the change in value",
    NOT EXISTS (FROM unbalanced) AS "each file's terms add up to what it holds",
    NOT EXISTS (FROM unexplained) AS "each feed's and month's terms end at its net value"
FROM (SELECT coalesce(sum(claims), 0) AS lone FROM lone_totals),
    (SELECT coalesce(sum(claims - reversed_claims), 0) AS net_claims, coalesce(sum(gross_value - reversed_value), 0) AS net_value FROM daily WHERE in_scope)

-- name: changes
FROM changes
