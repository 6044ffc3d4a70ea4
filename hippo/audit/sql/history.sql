-- name: publication
SELECT published_at, fingerprint FROM revisions WHERE revision = {revision};

-- name: revisions
SELECT status.*, actor, reason, changes
FROM analytics.dataset_status AS status JOIN revisions USING (revision)
ORDER BY revision;

-- name: position
-- From the totals, not from the movements, so that the causes are checked against something.
SELECT set_config('hippo.revision', greatest({revision}, 1)::text, true);
SELECT coalesce(sum(non_reversed_count), 0)::bigint AS claims, coalesce(sum(non_reversed_value), 0.000000) AS value
FROM analytics.pharmacy_daily
WHERE {revision} > 0
  AND claim_date >= coalesce({month}::date, '-infinity')
  AND claim_date < coalesce(({month}::date + interval '1 month')::date, 'infinity');

-- name: causes
SELECT cause, (direction * sum(claims))::bigint AS claims, direction * sum(value) AS value
FROM movements, LATERAL (SELECT sign({end} - {start})::integer AS direction) AS bridge
WHERE revision > least({start}, {end}) AND revision <= greatest({start}, {end})
  AND month = coalesce({month}::date, month)
GROUP BY cause, direction
HAVING sum(claims) <> 0 OR sum(value) <> 0;

-- name: variants
SELECT
    kind, id, variant, valid, reason, digest, since_revision,
    (SELECT jsonb_object_agg(key, value) FROM jsonb_each_text(fields - 'id')) AS fields
FROM quality.conflicts
WHERE {id}::uuid IS NULL OR id = {id}
ORDER BY kind, id, variant;

-- name: occurrences
-- In every file that was ever admitted. Evidence is indexed by file only, so this scans it.
SELECT
    {kind} AS kind, admission.path, sha256, position, admission.from_revision AS admitted_in,
    admission.to_revision <= {revision} AS withdrawn, reason,
    (SELECT jsonb_object_agg(key, value) FROM jsonb_each_text(fields - 'id')) AS fields,
    ARRAY(SELECT path FROM paths WHERE file_id = files.id AND path <> admission.path ORDER BY path) AS other_paths
FROM (
    SELECT file_id, position, to_jsonb(record) - 'file_id' - 'position' AS fields, NULL AS reason
    FROM {records} AS record WHERE id = {id}
    UNION ALL
    SELECT file_id, position, fields, reason FROM invalid_records WHERE id = {id}
) AS occurrence
JOIN files ON files.id = file_id AND files.kind = {kind},
LATERAL (
    SELECT * FROM admissions WHERE file_id = files.id AND from_revision <= {revision} ORDER BY from_revision DESC LIMIT 1
) AS admission
ORDER BY admitted_in, path, position;

-- name: statuses
-- The revisions at which the status changed.
WITH by_revision AS (
    SELECT
        revision, published_at, actor, cause, reason,
        CASE
            WHEN revert.id IS NOT NULL THEN 'active'
            WHEN claim.id IS NULL THEN coalesce(dispute.status, 'unknown')
            WHEN pharmacy.npi IS NULL THEN 'out_of_scope'
            WHEN claim.reversed THEN 'reversed'
            ELSE 'active'
        END AS status,
        coalesce(claim.from_revision, revert.from_revision) AS version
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
        lag(version) OVER (ORDER BY revision) AS earlier_version
    FROM by_revision
) AS steps
WHERE (status, version) IS DISTINCT FROM (earlier_status, earlier_version)
ORDER BY revision;

-- name: reverts_of
-- Every admitted revert that names the claim, and whether it counts.
SELECT
    record.id, record.timestamp, path, sha256, position,
    CASE WHEN revert.claim_id = {id} THEN 'active' ELSE dispute.status END AS status
FROM revert_records AS record
JOIN viewed_admissions USING (file_id)
JOIN files ON files.id = file_id
LEFT JOIN viewed_reverts AS revert ON revert.id = record.id
LEFT JOIN viewed_disputes AS dispute ON (dispute.kind, dispute.id) = ('reverts', record.id)
WHERE record.claim_id = {id}
ORDER BY record.timestamp, record.id, path, position;
