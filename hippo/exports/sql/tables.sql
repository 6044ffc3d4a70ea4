-- name: pieces
SELECT source, revision, start, bytes, checksum FROM exported_pieces WHERE software = {software} AND source = ANY({sources}::text[]);

-- name: remember
INSERT INTO exported_pieces (software, source, revision, start, bytes, checksum)
SELECT {software}, * FROM jsonb_to_recordset({pieces}::jsonb) AS piece (source text, revision integer, start bigint, bytes bigint, checksum text)
ORDER BY source
ON CONFLICT (source, software) DO UPDATE SET revision = excluded.revision, start = excluded.start, bytes = excluded.bytes, checksum = excluded.checksum
WHERE excluded.revision >= exported_pieces.revision;

-- name: parquet
-- In DuckDB. One thread gives the same bytes every time.
SET threads = 1;
COPY (SELECT {columns} FROM {view} ORDER BY {key}) TO {path} (FORMAT parquet, COMPRESSION zstd);
