-- name: waiting
-- A file leaves quarantine when it is published or withdrawn, a new version of its path is published, or a later run of
-- the same sources doesn't find it. A rebuilt ledger has no runs, so it uses the journal until that folder is loaded again.
WITH by_runs AS (
    SELECT DISTINCT ON (sources) revision, quarantined
    FROM publications JOIN runs ON runs.id = run_id,
    LATERAL (SELECT ARRAY(SELECT request -> name FROM unnest({sources}::text[]) AS name) AS sources) AS given
    ORDER BY sources, freeze_order DESC
),
left_out AS (
    SELECT revision, file.*, false AS by_journal
    FROM by_runs, jsonb_to_recordset(quarantined) AS file (path text, sha256 text, cause text, reason text)
    UNION ALL
    SELECT revision, file.*, true
    FROM revisions, jsonb_to_recordset(quarantined) AS file (path text, sha256 text, cause text, reason text)
    WHERE revision NOT IN (SELECT revision FROM publications WHERE new_revision)
)
SELECT DISTINCT ON (path COLLATE "C")
    path, sha256, cause, reason,
    least(revision, (SELECT min(revision) FROM publications WHERE quarantined @> jsonb_build_array(jsonb_build_object('sha256', sha256))))
        AS since_revision
FROM left_out
WHERE sha256 NOT IN (SELECT sha256 FROM withdrawals WHERE to_revision = open_end())
  AND NOT EXISTS (
      SELECT FROM admissions JOIN files ON files.id = file_id
      WHERE from_revision > revision AND (
          files.sha256 = left_out.sha256 OR admissions.path = left_out.path
          OR (by_journal AND regexp_replace(admissions.path, '[^/]*$', '') = regexp_replace(left_out.path, '[^/]*$', ''))
      )
  )
ORDER BY path COLLATE "C", revision DESC;
