-- name: position
SELECT
    coalesce(sum(claims - reversed_claims), 0)::bigint AS claims, coalesce(sum(gross_value - reversed_value), 0.000000) AS value
FROM movements
WHERE in_scope AND revision <= {revision} AND ({month}::date IS NULL OR month_of(claim_date) = {month});

-- name: causes
SELECT cause, (direction * sum(claims - reversed_claims))::bigint AS claims, direction * sum(gross_value - reversed_value) AS value
FROM movements, LATERAL (SELECT sign({end} - {start})::integer AS direction) AS bridge
WHERE in_scope AND revision > least({start}, {end}) AND revision <= greatest({start}, {end})
  AND ({month}::date IS NULL OR month_of(claim_date) = {month})
GROUP BY cause, direction
HAVING sum(claims - reversed_claims) <> 0 OR sum(gross_value - reversed_value) <> 0;

-- name: parts
WITH moved AS (
    SELECT {key} AS key, cause, sum(claims) AS claims, sum(value) AS value FROM moved_claims
    GROUP BY 1, 2
    HAVING (sum(claims), sum(value)) <> (0, 0)
),
at_end AS (
    SELECT {key} AS key, count(*) AS claims, sum(price) AS value
    FROM claims JOIN pharmacies USING (npi)
    WHERE claims.from_revision <= {end} AND claims.to_revision > {end} AND reversed_at IS NULL
      AND pharmacies.from_revision <= {end} AND pharmacies.to_revision > {end}
      AND ({month}::date IS NULL OR (claim_date >= {month} AND claim_date < month_after({month})))
    GROUP BY 1
)
SELECT moved.*, coalesce(at_end.claims, 0) AS to_claims, coalesce(at_end.value, 0.000000) AS to_value
FROM moved LEFT JOIN at_end USING (key)
ORDER BY key;

-- name: claims
SELECT
    revision, id, feed, claim_date, npi, chain, ndc, cause, sum(claims) AS claims, sum(value) AS value, min(file) AS file
FROM moved_claims_with_files
GROUP BY revision, id, feed, claim_date, npi, chain, ndc, cause
HAVING (sum(claims), sum(value)) <> (0, 0)
ORDER BY revision, id, claims, cause COLLATE "C", chain
