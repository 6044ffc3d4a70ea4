-- name: any_keys
ANALYZE claims_opening, claims_closing, reverts_opening, reverts_closing;
SET LOCAL cursor_tuple_fraction = 1;
SELECT
    EXISTS (SELECT FROM reverts_opening WHERE match_key IS NOT NULL) AS new_reversals,
    (SELECT match_key FROM reverts WHERE match_key IS NOT NULL ORDER BY match_key LIMIT 1) IS NOT NULL AS stored_reversals,
    (SELECT match_key FROM claim_keys ORDER BY match_key LIMIT 1) IS NOT NULL AS stored_claims;

-- name: events
-- The trusted paid rows and reversals of each touched prescription, as they will stand after this revision.
WITH touched AS (  -- for the look-ups, which a backfill or a rebuild starts without
    SELECT match_key FROM claims_opening WHERE {has_history}
    UNION SELECT match_key FROM reverts_opening WHERE {has_history}
    UNION SELECT (SELECT match_key FROM claims WHERE id = closing.id AND to_revision = open_end()) FROM claims_closing AS closing
    UNION SELECT (SELECT match_key FROM reverts WHERE id = closing.id AND to_revision = open_end()) FROM reverts_closing AS closing
),
keyed AS (
    SELECT DISTINCT match_key AS key, id AS keyed_id
    FROM touched, LATERAL (SELECT id FROM claim_keys WHERE match_key = touched.match_key OFFSET 0) AS found
),
events AS (
    SELECT match_key, false AS is_reversal, id, ordered_at, price AS amount FROM claims_opening
    UNION ALL
    SELECT match_key, true, id, timestamp, amount FROM reverts_opening
    UNION ALL
    SELECT match_key, false, id, ordered_at, price
    FROM keyed, LATERAL (SELECT * FROM claims WHERE id = keyed_id AND to_revision = open_end() OFFSET 0) AS claim
    WHERE match_key = key AND NOT EXISTS (SELECT FROM claims_closing WHERE id = claim.id)
    UNION ALL
    SELECT revert.match_key, true, id, timestamp, amount
    FROM touched, LATERAL (SELECT * FROM reverts WHERE match_key = touched.match_key OFFSET 0) AS revert
    WHERE to_revision = open_end() AND NOT EXISTS (SELECT FROM reverts_closing WHERE id = revert.id)
)
SELECT uuid_send(match_key), is_reversal, uuid_send(id), timestamptz_send(ordered_at), numeric_send(amount)
FROM (SELECT * FROM events WHERE match_key IS NOT NULL ORDER BY match_key, ordered_at, is_reversal, id) AS ordered

-- name: copy_pairs
COPY pairs (id, paired_id) FROM STDIN (NULL '')

-- name: carry_over
ANALYZE pairs;

WITH moved AS (
    SELECT revert.*
    FROM pairs, LATERAL (SELECT * FROM reverts WHERE id = pairs.id AND to_revision = open_end() OFFSET 0) AS revert
    WHERE {has_history} AND target_id IS DISTINCT FROM paired_id AND NOT EXISTS (SELECT FROM reverts_closing WHERE id = pairs.id)
),
closed AS (
    INSERT INTO reverts_closing (id, cause, cause_file, carried_over) SELECT id, 'reverts', file_id, true FROM moved
)
INSERT INTO reverts_opening (id, timestamp, file_id, line, feed, partner_id, match_key, amount, carried_over)
SELECT id, timestamp, file_id, line, feed, partner_id, match_key, amount, true FROM moved;
