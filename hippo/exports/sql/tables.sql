-- name: copy
-- The ledger's text columns are COLLATE "C", so the order is the same on every server.
COPY (SELECT {columns} FROM {view} WHERE {condition} ORDER BY {key}) TO STDOUT (FORMAT csv)

-- name: guarded
CASE WHEN ascii({column}) IN (ascii('='), ascii('+'), ascii('-'), ascii('@')) THEN '''' || {column} ELSE {column} END

-- name: period
{column} >= {start}::date AND {column} < {end}::date

-- name: months
-- Every month that has had a claim.
SELECT DISTINCT month FROM changed_months WHERE revision <= {revision};
