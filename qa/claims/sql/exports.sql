-- name: view_totals
SELECT count(*) AS rows, {sums} FROM {view};

-- name: sum
coalesce(sum({column}), 0) AS {column}

-- name: claim_totals
SELECT
    count(*) AS in_scope_claims,
    count(*) FILTER (WHERE reversed) AS reversed_claims,
    coalesce(sum(price), 0) AS gross_value,
    coalesce(sum(price) FILTER (WHERE NOT reversed), 0) AS non_reversed_value
FROM analytics.claims;
