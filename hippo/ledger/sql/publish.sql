-- name: mark
SAVEPOINT untouched;

-- name: take_back
ROLLBACK TO SAVEPOINT untouched;

-- name: record
INSERT INTO publications (run_id, revision, new_revision, carried_snapshot, notes, quarantined)
VALUES ({run}, {revision}, {is_new}, {carried_snapshot}, {notes}::text[], {quarantined});

INSERT INTO paths (path, file_id)
SELECT listed.path, file_id FROM unnest({ids}::integer[], {paths}::text[]) AS listed (file_id, path) JOIN admissions USING (file_id)
WHERE to_revision = open_end()
ON CONFLICT DO NOTHING;

-- name: invalid_reasons
-- A sentence on the revision's invalid records, if it has any.
SELECT 'Invalid records by reason: ' || string_agg(concat_ws(' ', records, code, '(' || nullif(field, '') || ')'), ', ' ORDER BY records DESC, code, field) || '.'
FROM (
    SELECT code, field, sum(records) AS records FROM admissions JOIN file_counts USING (file_id)
    WHERE from_revision = {revision} AND invalid AND kind <> 'nadac'
    GROUP BY code, field
) AS reasons
HAVING count(*) > 0;
