-- name: write
-- Joining the fields here is quicker than having the writer do it.
COPY (SELECT concat({fields}) FROM {view}) TO {path} (FORMAT csv, HEADER false, QUOTE '', ESCAPE '');

-- name: text
-- Quoted as PostgreSQL would. DuckDB's own writer also quotes a field that has a `#`.
CASE
    WHEN {text} = '' OR contains({text}, ',') OR contains({text}, '"') OR contains({text}, chr(10)) OR contains({text}, chr(13))
    THEN '"' || replace({guarded}, '"', '""') || '"'
    ELSE {guarded}
END

-- name: long_decimal
-- One that fits 64 bits is printed several times as fast.
coalesce(TRY_CAST({number} AS DECIMAL({digits}, {scale}))::VARCHAR, {number}::VARCHAR)
