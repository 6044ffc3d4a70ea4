-- name: position
SELECT
    coalesce(sum(claims - reversed_claims), 0)::bigint AS claims, coalesce(sum(gross_value - reversed_value), 0.000000) AS value
FROM movements
WHERE in_scope AND revision <= {revision} AND ({month}::date IS NULL OR month_of(claim_date) = {month});

-- name: kept_columns
SELECT DISTINCT rules FROM files WHERE feed <> 'default' AND id IN (SELECT file_id FROM admissions);

-- name: kept_value
coalesce(attributes ->> {name}, '')

-- name: parts
WITH moved AS (
    SELECT {key} AS key, cause, sum(claims) AS claims, sum(value) AS value FROM moved_claims
    GROUP BY 1, 2
    HAVING (sum(claims), sum(value)) <> (0, 0)
),
at_end AS (
    SELECT {key} AS key, count(*) AS claims, sum(value) AS value
    FROM (SELECT *, coalesce(net_price, price) AS value FROM records) AS claims JOIN pharmacies USING (npi)
    WHERE claims.from_revision <= {end} AND claims.to_revision > {end} AND outcome = 'active'
      AND pharmacies.from_revision <= {end} AND pharmacies.to_revision > {end} AND claim_date BETWEEN first_day AND last_day
      AND ({month}::date IS NULL OR (claim_date >= {month} AND claim_date < month_after({month})))
    GROUP BY 1
)
SELECT moved.*, coalesce(at_end.claims, 0) AS to_claims, coalesce(at_end.value, 0.000000) AS to_value
FROM moved LEFT JOIN at_end USING (key)
ORDER BY key;

-- name: claims
SELECT
    revision, id, feed, claim_date, npi, chain, ndc, cause, sum(claims) AS claims, sum(value) AS value, min(file) AS file,
    min(partner_id) AS partner_id
FROM moved_claims_with_files
GROUP BY revision, id, feed, claim_date, npi, chain, ndc, cause
HAVING (sum(claims), sum(value)) <> (0, 0)
ORDER BY revision, id, claims, cause COLLATE "C", chain
