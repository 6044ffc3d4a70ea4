-- name: lines
-- This is quicker than DuckDB's CSV writer, and needs no file.
SELECT concat({fields}, chr(10)) FROM {view};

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
