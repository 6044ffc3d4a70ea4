-- name: write
COPY (SELECT {fields} FROM {view}) TO {path} (FORMAT csv, HEADER false, QUOTE '', ESCAPE '');

-- name: field
-- Quoted as PostgreSQL would. DuckDB's own writer also quotes a field that has a `#`.
CASE WHEN regexp_matches({text}, '^$|[,"\r\n]') THEN '"' || replace({text}, '"', '""') || '"' ELSE {text} END
