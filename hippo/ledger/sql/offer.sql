-- name: later_snapshot
SELECT run_id FROM publications JOIN runs ON runs.id = run_id WHERE carried_snapshot AND freeze_order > {order} LIMIT 1;

-- name: known_paths
SELECT DISTINCT paths.path
FROM paths JOIN admissions USING (file_id) JOIN files ON files.id = file_id
WHERE paths.path IN (SELECT unnest({paths}::text[])) AND to_revision = open_end() AND sha256 <> ALL({accounted_for}::text[])
ORDER BY 1;

-- name: probable_versions
-- Two overlapping files, one of them published, that were never in one pharmacy list. This also catches the run
-- after `--pharmacy-files latest`, when both are published.
-- It groups, because the planner takes a file that was just staged for one row, and would loop over it in a join.
WITH shared AS (
    SELECT DISTINCT array_agg(DISTINCT file_id ORDER BY file_id) AS file_ids
    FROM pharmacy_records WHERE file_id = ANY({ids}::integer[]) AND cardinality({ids}::integer[]) > 1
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

-- name: ends_before_it_starts
SELECT file_id, position FROM pharmacy_records
WHERE file_id = ANY({ids}::integer[]) AND effective_to < effective_from
ORDER BY file_id, position
LIMIT 1;

-- name: overlapping_rows
-- Two different rows of an NPI that share a day. In the order of their first days, any overlap shows between neighbours.
WITH listed AS (
    SELECT
        file_id, position, npi, chain, coalesce(effective_from, effective_to) IS NOT NULL AS dated,
        coalesce(effective_from, '-infinity') AS first_day, coalesce(effective_to, 'infinity') AS last_day
    FROM pharmacy_records
    WHERE file_id = ANY({ids}::integer[])
      AND npi IN (SELECT npi FROM pharmacy_records WHERE file_id = ANY({ids}::integer[]) GROUP BY npi HAVING count(*) > 1)
),
neighbours AS (
    SELECT
        file_id, position, dated OR lag(dated) OVER same_npi AS dated,
        lag(file_id) OVER same_npi AS first_file_id, lag(position) OVER same_npi AS first_position,
        first_day <= lag(last_day) OVER same_npi
            AND (chain, first_day, last_day) <> (lag(chain) OVER same_npi, lag(first_day) OVER same_npi, lag(last_day) OVER same_npi) AS clashes
    FROM listed
    WINDOW same_npi AS (PARTITION BY npi ORDER BY first_day, file_id, position)
)
SELECT * FROM neighbours WHERE clashes ORDER BY file_id, position LIMIT 1;

-- name: snapshot_differs
WITH offered AS (
    SELECT npi, chain, coalesce(effective_from, '-infinity'), coalesce(effective_to, 'infinity')
    FROM pharmacy_records WHERE file_id = ANY({ids}::integer[])
),
current AS (SELECT npi, chain, first_day, last_day FROM pharmacies WHERE to_revision = open_end())
SELECT EXISTS ((TABLE offered EXCEPT TABLE current) UNION ALL (TABLE current EXCEPT TABLE offered)) AS differs;

-- name: admissions
SELECT file_id, path, file_id NOT IN (SELECT file_id FROM counted_files WHERE to_revision = open_end())
    AND path IN (SELECT admissions.path FROM admissions JOIN counted_files USING (file_id, to_revision) WHERE to_revision = open_end()) AS overwritten
FROM admissions WHERE file_id = ANY({ids}::integer[]) AND to_revision = open_end();
