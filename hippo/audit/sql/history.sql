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
        ARRAY(SELECT path FROM paths WHERE file_id = files.id AND path <> admission.path ORDER BY path) AS other_paths
    FROM files,
    LATERAL (
        SELECT * FROM admissions WHERE file_id = files.id AND from_revision <= {revision} ORDER BY from_revision DESC LIMIT 1
    ) AS admission
    WHERE files.id IN (SELECT file_id FROM found)
)
SELECT
    kind, feed, partner_id, path, sha256, position, line, admitted_in, withdrawn, reason,
    (SELECT jsonb_object_agg(key, value) FROM jsonb_each_text(fields - 'id')) AS fields, other_paths
FROM found JOIN sources USING (file_id)
ORDER BY kind, admitted_in, path, position;

-- name: statuses
-- The revisions at which the status changed.
WITH by_revision AS (
    SELECT
        revision, published_at, actor, cause, reason,
        CASE
            WHEN revert.id IS NOT NULL THEN 'active'
            WHEN claim.id IS NULL THEN coalesce(dispute.status, 'unknown')
            WHEN pharmacy.npi IS NULL THEN 'out_of_scope'
            WHEN claim.reversed_at IS NOT NULL THEN 'reversed'
            ELSE 'active'
        END AS status,
        concat_ws(' ', claim.npi, claim.ndc, claim.price, claim.quantity, claim.timestamp, claim.attributes, revert.target_id, revert.timestamp)
            AS version
    FROM revisions
    LEFT JOIN claims AS claim
        ON {kind} = 'claims' AND claim.id = {id} AND int4range(claim.from_revision, claim.to_revision) @> revision
    LEFT JOIN pharmacies AS pharmacy
        ON pharmacy.npi = claim.npi AND int4range(pharmacy.from_revision, pharmacy.to_revision) @> revision
    LEFT JOIN reverts AS revert
        ON {kind} = 'reverts' AND revert.id = {id} AND int4range(revert.from_revision, revert.to_revision) @> revision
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
-- The canonical claim that a canonical revert names, or is paired with.
SELECT claim.id, claim.partner_id
FROM viewed_reverts AS revert JOIN viewed_claims AS claim ON claim.id = target_id
WHERE revert.id = {id};

-- name: reverts_of
-- Every admitted revert that names the claim or is paired with it, and whether it counts.
SELECT
    named.id, timestamp, path, sha256, position, line, partner_id,
    CASE
        WHEN EXISTS (SELECT FROM viewed_reverts WHERE id = named.id AND target_id = {id} OFFSET 0) THEN 'active'
        ELSE (SELECT status FROM viewed_disputes WHERE (kind, id) = ('reverts', named.id))
    END AS status
FROM (
    SELECT id FROM reverts WHERE target_id = {id} AND (claim_id IS NOT NULL OR to_revision > {revision})
    UNION
    SELECT id FROM further_reverts WHERE claim_id = {id}
) AS named,
LATERAL (SELECT * FROM revert_records WHERE id = named.id AND coalesce(claim_id, {id}) = {id} OFFSET 0) AS record
JOIN viewed_admissions USING (file_id)
JOIN files ON files.id = file_id
ORDER BY timestamp, named.id, path, position;
