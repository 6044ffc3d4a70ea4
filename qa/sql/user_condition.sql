-- For DuckDB: which segments' figures fail a team's check.
SELECT "#"
FROM figures
WHERE (
{{ fail_when }}
)
