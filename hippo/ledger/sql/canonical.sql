-- name: store_reverts
ANALYZE reverts_closing;

WITH closed AS (
    UPDATE reverts SET to_revision = {revision}
    FROM reverts_closing AS closing WHERE reverts.id = closing.id AND to_revision = open_end()
    RETURNING closing.*, feed, target_id
)
INSERT INTO revert_changes SELECT *, -1 FROM closed;

WITH opening AS (
    SELECT *, coalesce(claim_id, paired_id) AS target_id FROM reverts_opening LEFT JOIN pairs USING (id)
),
opened AS (
    INSERT INTO reverts (
        id, timestamp, from_revision, file_id, position, line, target_id, claim_id, feed, partner_id, match_key, amount
    )
    SELECT id, timestamp, {revision}, file_id, position, line, target_id, claim_id, feed, partner_id, match_key, amount
    FROM opening
)
INSERT INTO revert_changes
SELECT id, coalesce(cause, 'reverts'), coalesce(cause_file, file_id), carried_over, feed, target_id, 1 FROM opening;
ANALYZE revert_changes;

-- name: carry_over_claims
-- The claims that stand, but whose earliest revert is another one now, or none.
WITH targets AS (
    SELECT DISTINCT target_id AS id FROM revert_changes AS change
    WHERE NOT EXISTS (SELECT FROM claims_opening WHERE id = change.target_id)
      AND NOT EXISTS (SELECT FROM claims_closing WHERE id = change.target_id)
),
moved AS MATERIALIZED (
    SELECT claim.*, earliest IS NOT NULL AS reversed
    FROM targets,
    LATERAL (SELECT * FROM claims WHERE id = targets.id AND to_revision = open_end() OFFSET 0) AS claim,
    LATERAL (SELECT min(timestamp) AS earliest FROM reverts WHERE target_id = claim.id AND to_revision = open_end()) AS revert
    WHERE reversed_at IS DISTINCT FROM earliest
),
explained AS (
    SELECT DISTINCT ON (moved.id) moved.*, cause, cause_file
    FROM moved JOIN revert_changes ON target_id = moved.id
    ORDER BY moved.id, (reverts > 0) = reversed DESC, cause, cause_file
),
closed AS (
    INSERT INTO claims_closing (id, cause, cause_file, carried_over) SELECT id, cause, cause_file, true FROM explained
)
INSERT INTO claims_opening (
    id, timestamp, file_id, line, feed, npi, ndc, price, quantity, attributes, partner_id, match_key, ordered_at,
    cause, cause_file, carried_over
)
SELECT
    id, timestamp, file_id, line, feed, npi, ndc, price, quantity, attributes, partner_id, match_key, ordered_at,
    cause, cause_file, true
FROM explained;
ANALYZE claims_opening, claims_closing;

-- name: store_claims
WITH closed AS (
    UPDATE claims SET to_revision = {revision}
    FROM claims_closing AS closing WHERE claims.id = closing.id AND to_revision = open_end()
    RETURNING closing.*, feed, claim_date, npi, reversed_at, price
)
INSERT INTO claim_changes
SELECT
    id, cause, cause_file, carried_over, feed, claim_date, CASE WHEN chain IS NULL THEN closed.npi END,
    reversed_at IS NOT NULL, -1, -price
FROM closed LEFT JOIN pharmacies ON pharmacies.npi = closed.npi AND to_revision = open_end();

-- The delivery stores the keys of first records. These are the versions that a verdict opened.
INSERT INTO claim_keys (match_key, id, revision)
SELECT match_key, id, {revision} FROM claims_opening
WHERE match_key IS NOT NULL AND position IS NULL AND carried_over IS NOT TRUE
ORDER BY match_key;

-- A claim is reversed while any canonical revert points at it.
WITH opening AS (
    SELECT *, timestamp::date AS claim_date
    FROM claims_opening
    LEFT JOIN (
        SELECT target_id AS id, min(timestamp) AS reversed_at FROM reverts
        WHERE target_id IN (SELECT id FROM claims_opening) AND to_revision > {revision}
        GROUP BY target_id
    ) AS earliest USING (id)
    ORDER BY month_of(timestamp::date), id
),
opened AS (
    INSERT INTO claims (
        id, timestamp, claim_date, from_revision, file_id, position, line, reversed_at, npi, ndc, price, quantity,
        feed, attributes, partner_id, match_key, ordered_at
    )
    SELECT
        id, timestamp, claim_date, {revision}, file_id, position, line, reversed_at, npi, ndc, price, quantity,
        feed, attributes, partner_id, match_key, ordered_at
    FROM opening
)
INSERT INTO claim_changes
SELECT
    id, cause, coalesce(cause_file, file_id), carried_over, feed, claim_date, CASE WHEN chain IS NULL THEN opening.npi END,
    reversed_at IS NOT NULL, 1, price
FROM opening LEFT JOIN pharmacies ON pharmacies.npi = opening.npi AND to_revision = open_end();
