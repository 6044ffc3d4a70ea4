-- name: reverts
ANALYZE reverts_opening, reverts_closing;

UPDATE reverts SET to_revision = {revision} WHERE to_revision = open_end() AND id IN (SELECT id FROM reverts_closing);

INSERT INTO reverts (id, claim_id, timestamp, from_revision)
SELECT id, claim_id, timestamp, {revision} FROM reverts_opening;

SELECT refresh_statistics() WHERE EXISTS (SELECT FROM reverts_opening);

-- name: close_claims
ANALYZE claims_closing;

UPDATE claims_closing AS closing SET reversed = true
FROM claims WHERE claims.id = closing.id AND claims.to_revision = open_end() AND claims.reversed;

-- The claims that stand, but gained their first revert or lost their last.
WITH targets AS (
    SELECT claim_id AS id, true AS gained, coalesce(nullif(cause, ''), 'reverts') AS cause FROM reverts_opening
    UNION ALL
    SELECT claim_id, false, cause FROM reverts_closing
),
flips AS (
    SELECT DISTINCT ON (id) id, npi, ndc, price, quantity, timestamp, reversed, cause
    FROM targets JOIN claims USING (id)
    WHERE to_revision = open_end() AND gained <> reversed
      AND NOT EXISTS (SELECT FROM claims_closing WHERE id = claims.id)
      AND (gained OR NOT EXISTS (SELECT FROM reverts WHERE claim_id = claims.id AND to_revision = open_end() OFFSET 0))
    ORDER BY id, cause
),
closed AS (
    INSERT INTO claims_closing (id, npi, ndc, price, quantity, timestamp, reversed, flipped, cause)
    SELECT id, npi, ndc, price, quantity, timestamp, reversed, true, cause FROM flips
)
INSERT INTO claims_opening (id, npi, ndc, price, quantity, timestamp, reversed, flipped, cause)
SELECT id, npi, ndc, price, quantity, timestamp, NOT reversed, true, cause FROM flips;
ANALYZE claims_opening, claims_closing;

UPDATE claims SET to_revision = {revision} WHERE to_revision = open_end() AND id IN (SELECT id FROM claims_closing);

-- name: open_claims
INSERT INTO claims (id, npi, ndc, price, quantity, timestamp, reversed, from_revision)
SELECT id, npi, ndc, price, quantity, timestamp, reversed, {revision} FROM claims_opening;

-- name: drop_key_if_first
SELECT drop_claims_key() AS dropped;

-- name: add_key
SELECT add_claims_key();
