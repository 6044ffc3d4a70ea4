-- name: record_reverts
-- The reverts of each claim that the revision touched, counted after it less before it.
INSERT INTO touched_claims
SELECT target_id FROM revert_changes WHERE target_id IS NOT NULL
UNION SELECT id FROM claim_changes WHERE reversed
UNION SELECT id FROM contested WHERE kind = 'claims';
ANALYZE touched_claims;

WITH counted AS (
    SELECT
        target_id, revision, sign, min(revert.feed) AS feed, min(npi) AS npi, count(*) AS reverts,
        count(*) FILTER (WHERE revert.timestamp < claim.timestamp) AS before_claim
    FROM touched_claims AS touched
    JOIN reverts AS revert ON target_id = touched.id
    JOIN (VALUES ({revision}, 1), ({revision} - 1, -1)) AS sides (revision, sign)
        ON revert.from_revision <= revision AND revert.to_revision > revision
    LEFT JOIN claims AS claim ON claim.id = touched.id AND claim.from_revision <= revision AND claim.to_revision > revision
    GROUP BY target_id, revision, sign
),
moves (feed, target, reverts, before_claim, repeats) AS (
    SELECT
        feed,
        CASE
            WHEN counted.npi IS NULL THEN coalesce((
                SELECT status FROM disputes
                WHERE id = target_id AND kind = 'claims' AND from_revision <= revision AND to_revision > revision
            ), 'orphan')
            WHEN chain IS NULL THEN 'out_of_scope'
            ELSE 'in_scope'
        END,
        sign * reverts, sign * before_claim, sign * (reverts - 1)
    FROM counted
    LEFT JOIN pharmacies ON pharmacies.npi = counted.npi AND from_revision <= revision AND to_revision > revision
    UNION ALL
    SELECT feed, 'orphan', reverts, 0, 0 FROM revert_changes WHERE target_id IS NULL
)
INSERT INTO revert_movements (revision, feed, target, reverts, before_claim, repeats)
SELECT {revision}, feed, target, sum(reverts), sum(before_claim), sum(repeats)
FROM moves
GROUP BY feed, target
HAVING (sum(reverts), sum(before_claim), sum(repeats)) <> (0, 0, 0);

-- name: record_claims
-- A claim is late when its feed already had a later day. Days still to come don't count, so one typo can't make every
-- claim late.
WITH latest AS (
    SELECT feed, max(claim_date) AS day
    FROM (
        SELECT feed, claim_date FROM movements WHERE claim_date <= {today}::date GROUP BY feed, claim_date HAVING sum(claims) > 0
    ) AS days
    GROUP BY feed
),
changed AS (
    SELECT feed, claim_date, unlisted_npi IS NULL AS in_scope, cause, reversed, sum(claims) AS claims, sum(value) AS value
    FROM claim_changes
    GROUP BY 1, 2, 3, 4, 5
),
moves (feed, claim_date, in_scope, cause, claims, reversed_claims, gross_value, reversed_value) AS (
    SELECT
        feed, claim_date, in_scope, coalesce(cause, CASE WHEN claim_date < day THEN 'late_claims' ELSE 'new_claims' END),
        claims, 0, value, 0
    FROM changed LEFT JOIN latest USING (feed)
    UNION ALL
    SELECT feed, claim_date, in_scope, coalesce(cause, 'reverts'), 0, claims, 0, value FROM changed WHERE reversed
)
INSERT INTO movements (revision, feed, claim_date, in_scope, cause, claims, reversed_claims, gross_value, reversed_value)
SELECT
    {revision}, feed, claim_date, in_scope, coalesce({decision}, cause),
    sum(claims), sum(reversed_claims), sum(gross_value), sum(reversed_value)
FROM moves
GROUP BY 2, 3, 4, 5;

INSERT INTO restatements (revision, id, cause, file_id)
SELECT DISTINCT ON (id) {revision}, id, coalesce({decision}, cause), cause_file
FROM claim_changes
WHERE id IS NOT NULL AND coalesce(cause <> 'scope', {decision}::text IS NOT NULL)
ORDER BY id, claims;

INSERT INTO unlisted_movements (revision, npi, claims)
SELECT {revision}, unlisted_npi, sum(claims) FROM claim_changes
WHERE unlisted_npi IS NOT NULL
GROUP BY unlisted_npi
HAVING sum(claims) <> 0;

-- name: changes
SELECT claims.*, reverts.*, (
    SELECT coalesce(sum(invalid_records), 0)::bigint FROM admissions JOIN files ON files.id = file_id
    WHERE from_revision = {revision} AND kind <> 'nadac'
) AS rejected_records
FROM (
    SELECT
        coalesce(sum(claims) FILTER (WHERE new), 0)::bigint AS new_claims,
        round(coalesce(sum(value) FILTER (WHERE new), 0), 6) AS new_value,
        coalesce(-sum(claims) FILTER (WHERE retracted), 0)::bigint AS retracted_claims,
        round(coalesce(-sum(value) FILTER (WHERE retracted), 0), 6) AS retracted_value,
        coalesce(sum(claims) FILTER (WHERE leaving), 0)::bigint AS claims_leaving_scope,
        round(coalesce(sum(value) FILTER (WHERE leaving), 0), 6) AS value_leaving_scope,
        coalesce(sum(claims) FILTER (WHERE new AND claim_date > {today}::date), 0)::bigint AS future_claims
    FROM claim_changes,
    LATERAL (
        SELECT
            claims > 0 AND carried_over IS NOT TRUE AS new, claims < 0 AND carried_over IS NOT TRUE AS retracted,
            claims > 0 AND cause = 'scope' AND unlisted_npi IS NOT NULL AS leaving
    ) AS marks
) AS claims,
(
    SELECT count(*) FILTER (WHERE reverts > 0) AS new_reverts, count(*) FILTER (WHERE reverts < 0) AS retracted_reverts
    FROM revert_changes WHERE carried_over IS NOT TRUE
) AS reverts;

-- name: totals
SELECT
    coalesce(sum(claims) FILTER (WHERE in_scope), 0) AS in_scope_claims,
    coalesce(sum(claims) FILTER (WHERE NOT in_scope), 0) AS out_of_scope_claims,
    coalesce(sum(reversed_claims) FILTER (WHERE in_scope), 0) AS reversed_claims,
    coalesce(sum(gross_value) FILTER (WHERE in_scope), 0) AS gross_value,
    coalesce(sum(gross_value - reversed_value) FILTER (WHERE in_scope), 0) AS non_reversed_value,
    (SELECT coalesce(sum(reverts), 0) FROM revert_movements) AS canonical_reverts,
    (
        SELECT coalesce(sum(invalid_records), 0) FROM admissions JOIN files ON files.id = file_id
        WHERE to_revision = open_end() AND kind <> 'nadac'
    ) AS invalid_records,
    (SELECT count(*) FROM disputes WHERE status = 'conflicted' AND to_revision = open_end()) AS conflicted_ids
FROM movements;

-- name: net_change
SELECT
    coalesce(sum(claims) FILTER (WHERE unlisted_npi IS NULL AND NOT reversed), 0) AS claims,
    coalesce(sum(value) FILTER (WHERE unlisted_npi IS NULL AND NOT reversed), 0) AS value
FROM claim_changes;
