-- For DuckDB. The paths are bound to a variable first, because a view takes no parameters.
{% from "terms.sql" import read_parquet %}
CREATE VIEW checked AS FROM {{ read_parquet("getvariable('files')", partitions, folder_length) }}
