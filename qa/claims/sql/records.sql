-- name: fates
-- Where each admitted record of one kind went. Counted from the evidence, so that a record in no fate shows.
SELECT
    coalesce(sum(records - 1) FILTER (WHERE canonical.id IS NOT NULL), 0)::bigint AS repeated,
    coalesce(sum(records) FILTER (WHERE dispute.status = 'conflicted'), 0)::bigint AS in_conflict,
    (SELECT count(*) FROM {canonical}) AS canonical,
    (SELECT count(*) FROM quality.record_issues WHERE kind = {kind}) AS invalid
FROM (
    SELECT id, count(*) AS records FROM {evidence} JOIN ledger.viewed_admissions USING (file_id) GROUP BY id
) AS received
LEFT JOIN {canonical} AS canonical USING (id)
LEFT JOIN ledger.viewed_disputes AS dispute ON dispute.kind = {kind} AND dispute.id = received.id;

-- name: rows_of_invalid_share
SELECT * FROM quality.record_issues;

-- name: rows_of_conflict_share
SELECT * FROM quality.conflicts;

-- name: rows_of_orphan_share
SELECT * FROM quality.revert_relationships WHERE target = 'orphan';
