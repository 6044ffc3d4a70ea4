-- name: grouped
-- In DuckDB.
SELECT
    * EXCLUDE (listings), {revision}::INTEGER AS revision,
    [listing.file_id FOR listing IN listings] AS file_ids, [listing.day FOR listing IN listings] AS as_of_dates
FROM (
    SELECT
        ndc, effective_date, per_unit, generic_effective_date, generic_per_unit, description, pricing_unit, classification, otc,
        max(as_of_date) AS latest_as_of_date, list_sort(list({{'file_id': file_id, 'day': as_of_date}})) AS listings
    FROM read_parquet([{paths}], hive_partitioning = false)
    WHERE file_id IN ({ids}) AND hash(ndc) % {parts} = {part}
    GROUP BY ALL
);
