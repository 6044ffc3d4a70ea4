-- name: copy
-- The ledger's text columns are COLLATE "C", so the order is the same on every server.
COPY (SELECT {columns} FROM {view} WHERE {condition} ORDER BY {key}) TO STDOUT (FORMAT csv)

-- name: guarded
CASE WHEN ascii({column}) IN (ascii('='), ascii('+'), ascii('-'), ascii('@')) THEN '''' || {column} ELSE {column} END

-- name: period
{column} >= {start}::date AND {column} < {end}::date

-- name: cuts
-- Months that divide the claims into about equal parts. Any cuts would give the same file.
SELECT DISTINCT ON (part) month
FROM (
    SELECT month, floor({parts} * (sum(claims) OVER (ORDER BY month) - claims / 2) / sum(claims) OVER ()) AS part
    FROM (SELECT month, sum(claims) AS claims FROM movements GROUP BY month HAVING sum(claims) > 0) AS months
) AS parts
WHERE part > 0
ORDER BY part, month;
