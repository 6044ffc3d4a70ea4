-- name: later_snapshot
SELECT run_id FROM publications JOIN runs ON runs.id = run_id WHERE carried_snapshot AND freeze_order > {order} LIMIT 1;

-- name: known_paths
SELECT DISTINCT paths.path
FROM paths JOIN admissions USING (file_id) JOIN files ON files.id = file_id
WHERE paths.path IN (SELECT unnest({paths}::text[])) AND to_revision = open_end() AND sha256 <> ALL({accounted_for}::text[])
ORDER BY 1;

-- name: probable_versions
-- Two overlapping files, one of them published, that were never one snapshot. This also catches the run after
-- `--pharmacy-files latest`, when both are published.
-- It groups, because the planner takes a file that was just staged for one row, and would loop over it in a join.
WITH shared AS (
    SELECT DISTINCT array_agg(DISTINCT file_id ORDER BY file_id) AS file_ids
    FROM pharmacy_records WHERE file_id = ANY({ids}::integer[])
    GROUP BY npi
    HAVING min(file_id) < max(file_id)
),
overlapping AS (
    SELECT DISTINCT published, other FROM shared, unnest(file_ids) AS published, unnest(file_ids) AS other WHERE other <> published
)
SELECT published, other FROM overlapping
WHERE published IN (SELECT file_id FROM snapshots)
  AND (SELECT max(revision) FROM snapshots WHERE file_id = published)
      IS DISTINCT FROM (SELECT max(revision) FROM snapshots WHERE file_id = other)
ORDER BY published, other
LIMIT 1;

-- name: two_chains
SELECT * FROM (
    SELECT
        file_id, position, chain <> first_value(chain) OVER same_npi AS differs,
        first_value(file_id) OVER same_npi AS first_file_id, first_value(position) OVER same_npi AS first_position
    FROM pharmacy_records
    WHERE file_id = ANY({ids}::integer[])
    WINDOW same_npi AS (PARTITION BY npi ORDER BY file_id, position)
) AS listed
WHERE differs
ORDER BY file_id, position
LIMIT 1;

-- name: snapshot_differs
WITH offered AS (SELECT npi, chain FROM pharmacy_records WHERE file_id = ANY({ids}::integer[])),
standing AS (SELECT npi, chain FROM pharmacies WHERE to_revision = open_end())
SELECT EXISTS ((TABLE offered EXCEPT TABLE standing) UNION ALL (TABLE standing EXCEPT TABLE offered)) AS differs;
