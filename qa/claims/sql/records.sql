-- name: fates
-- Where each admitted record of one kind went. Counted from the stored records, so that one in no fate shows.
WITH standing AS (
    SELECT count(*) AS canonical, count(position) FILTER (WHERE file_id IN (SELECT file_id FROM viewed_admissions)) AS records
    FROM {versions} WHERE from_revision <= {revision} AND to_revision > {revision}
),
others AS (
    SELECT
        count(*) FILTER (WHERE EXISTS (
            SELECT FROM {versions} WHERE id = record.id AND from_revision <= {revision} AND to_revision > {revision} OFFSET 0
        )) AS of_canonical_ids,
        count(dispute.id) AS in_conflict
    FROM (
        SELECT id, file_id FROM {versions} WHERE position IS NOT NULL AND to_revision <= {revision}
        UNION ALL
        SELECT id, file_id FROM {further}
    ) AS record
    JOIN viewed_admissions USING (file_id)
    LEFT JOIN viewed_disputes AS dispute ON (dispute.kind, dispute.id, dispute.status) = ({kind}, record.id, 'conflicted')
)
SELECT
    greatest(records + of_canonical_ids - canonical, 0) AS repeated, in_conflict,
    least(canonical, records + of_canonical_ids) AS canonical,
    (SELECT count(*) FROM quality.record_issues WHERE kind = {kind}) AS invalid
FROM standing, others;

-- name: rows_of_invalid_share
SELECT * FROM quality.record_issues WHERE kind <> 'nadac';

-- name: rows_of_conflict_share
SELECT * FROM quality.conflicts;

-- name: rows_of_orphan_share
SELECT * FROM quality.revert_relationships WHERE target = 'orphan';
