-- name: recorded
SELECT * FROM lake_files WHERE revision <= {revision} ORDER BY revision, month, name;

-- name: stored_middles
SELECT * FROM market_middles WHERE (month, revision) = ({month}, {revision})

-- name: declare_middles
-- In DuckDB, as is the next.
CREATE OR REPLACE TABLE stored_middles AS FROM ({computed}) LIMIT 0;

-- name: checksum
-- The order of the rows makes no difference.
SELECT count(*) AS rows, sum(hash(line)) AS checksum FROM ({rows}) AS line;

-- name: of_file
FROM read_parquet({path}, hive_partitioning = false)
