-- name: publication
SELECT published_at, fingerprint FROM revisions WHERE revision = {revision};

-- name: revisions
SELECT status.*, actor, reason, changes
FROM analytics.dataset_status AS status JOIN revisions USING (revision)
ORDER BY revision;

-- name: occurrences
-- In every file that was ever admitted, the claims first.
WITH found AS MATERIALIZED (SELECT * FROM occurrences WHERE id = {id}),
sources AS MATERIALIZED (
    SELECT
        file_id, feed, path, sha256, from_revision AS admitted_in, to_revision <= {revision} AS withdrawn,
        to_revision > {revision} AND file_id NOT IN (SELECT file_id FROM viewed_counted_files) AS replaced,
        ARRAY(SELECT path FROM paths WHERE file_id = files.id AND path <> admission.path ORDER BY path) AS other_paths
    FROM files,
    LATERAL (
        SELECT * FROM admissions WHERE file_id = files.id AND from_revision <= {revision} ORDER BY from_revision DESC LIMIT 1
    ) AS admission
    WHERE files.id IN (SELECT file_id FROM found)
)
SELECT
    kind, feed, partner_id, path, sha256, position, line, admitted_in, withdrawn, replaced, reason,
    (SELECT jsonb_object_agg(key, value) FROM jsonb_each_text(fields - 'id')) AS fields, other_paths
FROM found JOIN sources USING (file_id)
ORDER BY kind, admitted_in, path, position;

-- name: statuses
-- The revisions at which the status changed.
WITH versions AS MATERIALIZED (
    SELECT * FROM records WHERE (id, kind) = ({id}, {kind}) AND outcome NOT IN ('conflicted', 'tied', 'overruled', 'superseded', 'withdrawn')
),
by_revision AS (
    SELECT
        revision, published_at, actor, cause, reason,
        CASE
            WHEN record.id IS NULL THEN coalesce(dispute.status, 'unknown')
            WHEN record.kind = 'reverts' THEN 'active'
            WHEN outcome IN ('replaced', 'repeated') THEN 'replaced'
            WHEN NOT listed THEN 'out_of_scope'
            ELSE outcome
        END AS status,
        concat_ws(' ', npi, ndc, price, CASE WHEN record.kind = 'claims' THEN net_price END, quantity, timestamp, attributes, target_id) AS version
    FROM revisions
    LEFT JOIN versions AS record ON int4range(record.from_revision, record.to_revision) @> revision
    LEFT JOIN disputes AS dispute
        ON (dispute.kind, dispute.id) = ({kind}, {id}) AND int4range(dispute.from_revision, dispute.to_revision) @> revision
    WHERE revision <= {revision}
)
SELECT revision, status, published_at, actor, cause, reason
FROM (
    SELECT
        *, lag(status, 1, 'unknown') OVER (ORDER BY revision) AS earlier_status,
        lag(version, 1, '') OVER (ORDER BY revision) AS earlier_version
    FROM by_revision
) AS steps
WHERE (status, version) IS DISTINCT FROM (earlier_status, earlier_version)
ORDER BY revision;

-- name: cancelled_by
-- The claim that a reversal cancels.
SELECT claim.id, claim.partner_id
FROM viewed_reverts AS revert JOIN viewed_records AS claim ON claim.id = revert.target_id AND claim.outcome = 'reversed'
WHERE revert.id = {id} AND revert.outcome IN ('reversal', 'repeated');

-- name: reverts_of
-- Every reversal in a current file that names the claim or was matched to it, with its status.
SELECT
    revert.id, timestamp, path, sha256, place.position, place.line, partner_id,
    CASE WHEN target IS NOT NULL OR outcome = 'superseded' THEN 'active' ELSE dispute.status END AS status
FROM viewed_records AS revert
LEFT JOIN viewed_disputes AS dispute USING (kind, id),
LATERAL (
    SELECT revert.file_id, revert.position, revert.line
    UNION ALL
    SELECT file_id, position, line FROM repeated_rows
    WHERE (of_file_id, block, of_position) = (revert.file_id, block_of(revert.position), revert.position)
) AS place
JOIN viewed_counted_files USING (file_id)
JOIN files ON files.id = place.file_id
WHERE coalesce(match_key, claim_id) = ANY(ARRAY(SELECT match_key FROM records WHERE id = {id}) || {id}::uuid)
  AND {id} IN (claim_id, target_id) AND action <> 'adjustment' AND outcome <> 'adjustment'
ORDER BY timestamp, revert.id, path, position;

-- name: netted_rows
-- All the rows that share the record's key, in the order in which they are netted.
WITH keys AS (SELECT ARRAY(SELECT DISTINCT coalesce(match_key, claim_id, id) FROM viewed_records WHERE id = {id}) AS keys),
rows AS (
    SELECT * FROM viewed_records WHERE coalesce(match_key, claim_id) = ANY((TABLE keys)::uuid[])
    UNION ALL
    SELECT * FROM viewed_records WHERE id = ANY((TABLE keys)::uuid[]) AND kind = 'claims' AND match_key IS NULL
)
SELECT
    rows.id, partner_id, CASE WHEN kind = 'claims' THEN 'payment' WHEN 'adjustment' IN (action, outcome) THEN 'adjustment' ELSE 'reversal' END AS kind,
    price AS amount, coalesce(ordered_at, timestamp) AS ordered_at, paid_date,
    CASE WHEN outcome IN ('reversal', 'adjustment') THEN 'applied' ELSE outcome END AS outcome, target_id AS claim_id,
    (SELECT min(path) FROM admissions WHERE file_id = rows.file_id) AS path, line
FROM rows
WHERE outcome NOT IN ('withdrawn', 'superseded')
ORDER BY netting IS NULL AND rows.kind = 'reverts', sequence, coalesce(rows.ordered_at, timestamp), rows.kind, partner_id, rows.id;

-- name: latest_of_key
-- Where the partner's ID names a claim and not a row: its last paid row, or else any.
SELECT id FROM viewed_records WHERE coalesce(match_key, claim_id) = {key} AND match_key IS NOT NULL
ORDER BY outcome IN ('withdrawn', 'superseded', 'overruled', 'repeated'), kind, sequence DESC NULLS LAST, ordered_at DESC NULLS LAST, id
LIMIT 1;

-- name: rules_of_feed
SELECT rules FROM admissions JOIN files ON files.id = file_id WHERE feed = {feed} GROUP BY rules ORDER BY max(from_revision) DESC;
