-- For DuckDB. The paths are bound to a variable first, because a view takes no parameters.
CREATE VIEW checked AS
FROM read_parquet(
    getvariable('files'),
    union_by_name = true,
    can_have_nan = true,  -- Arrow leaves NaN out of a file's statistics, and trusting those would hide it
    hive_partitioning = {{ partitioned }},
    hive_types_autocast = false  -- or the code 001 would become 1
)
