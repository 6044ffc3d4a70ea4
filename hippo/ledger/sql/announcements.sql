-- name: add_channel
-- A retry of a run that has published must not announce its revision again.
UPDATE runs SET unannounced = unannounced || {channel}::text
WHERE key = {key} AND {channel} <> ALL(unannounced) AND id NOT IN (SELECT run_id FROM publications);

-- name: unannounced
-- A revision that was published after this run started is left to its own run, which may still be exporting it.
SELECT revision, fingerprint
FROM runs AS this, runs AS publisher
JOIN publications ON run_id = publisher.id AND new_revision
JOIN revisions USING (revision)
WHERE this.key = {key} AND NOT (this.request ->> 'dry_run')::boolean AND {channel} = ANY(publisher.unannounced)
  AND (publisher.id = this.id OR published_at < this.started_at)
ORDER BY revision;

-- name: mark_announced
UPDATE runs SET unannounced = array_remove(unannounced, {channel})
WHERE id IN (SELECT run_id FROM publications WHERE revision = {revision} AND new_revision);
