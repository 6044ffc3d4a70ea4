-- name: limited
SELECT * FROM ({query}) AS listed LIMIT {limit}

-- name: named
{value} AS {name}

-- name: copy
COPY (SELECT {columns} FROM ({query}) AS listed) TO STDOUT (FORMAT csv, HEADER)

-- name: guarded
-- For both engines.
CASE WHEN ascii({column}) IN (ascii('='), ascii('+'), ascii('-'), ascii('@')) THEN '''' || {column} ELSE {column} END
