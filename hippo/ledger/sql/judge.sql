-- The event rules, once for claims and reverts. `LATERAL (... OFFSET 0)` is a look-up by index, whatever the statistics.

-- name: has_events
SELECT EXISTS (SELECT FROM {canonical}) AS any;

-- name: few_offered
-- A look-up costs as much as scanning some 3,000 bytes of rows. The planner takes it for far more.
ANALYZE offered;
SELECT count(*) * 3000 < pg_relation_size({kind}::regclass) AS few FROM offered;

-- name: mentions_of_few
SELECT found.* FROM (SELECT DISTINCT id FROM offered ORDER BY id) AS asked,
LATERAL (
    SELECT id, mention FROM mentions
    WHERE kind = {kind} AND id = asked.id AND (invalid_in IS NULL OR invalid_in IN (SELECT file_id FROM admissions))
    OFFSET 0
) AS found

-- name: mentions_of_many
SELECT id, mention FROM mentions
WHERE kind = {kind} AND id IN (TABLE offered) AND (invalid_in IS NULL OR invalid_in IN (SELECT file_id FROM admissions))

-- name: all_mentions
SELECT id, mention FROM mentions
WHERE kind = {kind} AND id IS NOT NULL AND (invalid_in IS NULL OR invalid_in IN (SELECT file_id FROM admissions))

-- name: mentions_by_new_reverts
SELECT coalesce(claim_id, match_key), CASE WHEN claim_id IS NULL THEN 'key' ELSE 'revert' END FROM reverts_opening
WHERE {kind} = 'claims'

-- name: find_contested
-- A further record changes nothing while it equals the version that stands or is about to.
TRUNCATE offered;
ANALYZE {again}, {opening};
INSERT INTO {further} TABLE {again};

INSERT INTO contested (kind, id, reopened, cause_file)
SELECT {kind}, id, bool_or(reopened), coalesce(min(file_id) FILTER (WHERE reopened), min(file_id))
FROM (
    SELECT id, false AS reopened, file_id FROM {again} AS new
    WHERE NOT EXISTS (SELECT FROM {opening} AS old WHERE old.id = new.id AND ROW({old_values}) IS NOT DISTINCT FROM ROW({new_values}))
      AND NOT EXISTS (
        SELECT FROM {canonical} AS old
        WHERE old.id = new.id AND to_revision = open_end() AND ROW({old_values}) IS NOT DISTINCT FROM ROW({new_values})
        OFFSET 0
      )
    UNION ALL
    SELECT id, false, file_id FROM invalid_records WHERE kind = {kind} AND file_id = ANY({admitted}::integer[])
    UNION ALL
    SELECT id, false, NULL FROM resolutions WHERE kind = {kind} AND {revision} IN (from_revision, to_revision)
    UNION ALL
    SELECT id, true, file_id FROM occurrences
    WHERE cardinality({reopened}::integer[]) > 0 AND kind = {kind} AND file_id = ANY({reopened}::integer[])
) AS reasons
WHERE id IS NOT NULL
GROUP BY id
ORDER BY id;
ANALYZE contested;

SELECT EXISTS (SELECT FROM contested WHERE kind = {kind}) AS any;

-- name: reach_verdicts
-- A contested ID's first record can't stand as its canonical row yet.
WITH taken AS (DELETE FROM {opening} WHERE id IN (SELECT id FROM contested WHERE kind = {kind}) RETURNING *)
INSERT INTO {further} (position, {columns}) SELECT position, {columns} FROM taken;

-- An ID is canonical when its only variant is valid, or while an operator has seen all its variants and kept one.
TRUNCATE verdicts;
INSERT INTO verdicts
SELECT
    contested.*,
    CASE
        WHEN agreed OR digests IS NULL THEN NULL
        WHEN resolved THEN 'resolved'
        WHEN any_valid THEN 'conflicted'
        ELSE 'invalid'
    END,
    feed, CASE WHEN agreed OR resolved THEN favoured[1] END, favoured[2]
FROM contested
LEFT JOIN resolutions ON (resolutions.id, resolutions.kind, to_revision) = (contested.id, {kind}, open_end()),
LATERAL (
    SELECT
        array_agg(digest) AS digests, min(digest) = max(digest) AND bool_and(reason IS NULL) AS agreed,
        bool_or(reason IS NULL) AS any_valid, min(feed) AS feed,
        min(ARRAY[file_id, position]) FILTER (WHERE digest = kept OR kept IS NULL) AS kept_place,
        min(ARRAY[file_id, position]) AS first_place
    FROM (
        SELECT file_id, position, reason, digest(reason, fields) COLLATE "C" AS digest FROM occurrences
        WHERE kind = {kind} AND id = contested.id
        OFFSET 0
    ) AS occurrence,
    LATERAL (
        SELECT feed FROM admissions JOIN files ON files.id = file_id
        WHERE file_id = occurrence.file_id AND to_revision = open_end()
        OFFSET 0
    ) AS standing
) AS variants,
LATERAL (
    SELECT
        coalesce(kept_place, first_place) AS favoured,
        kept IS NOT NULL AND kept_place IS NOT NULL
            AND NOT EXISTS (SELECT unnest(digests) EXCEPT SELECT unnest(considered)) AS resolved
    OFFSET 0
) AS decision
WHERE contested.kind = {kind};
ANALYZE verdicts;

-- name: apply_verdicts
UPDATE disputes AS old SET to_revision = {revision}
FROM verdicts
WHERE (old.id, old.kind, to_revision) = (verdicts.id, {kind}, open_end()) AND status IS DISTINCT FROM dispute;

INSERT INTO disputes (kind, id, feed, status, from_revision)
SELECT kind, id, feed, dispute, {revision} FROM verdicts WHERE dispute IS NOT NULL
ON CONFLICT DO NOTHING;

WITH changed AS MATERIALIZED (
    SELECT old.id AS old_id, new.*, reopened, cause_file
    FROM verdicts
    LEFT JOIN LATERAL (
        SELECT * FROM {records} WHERE (id, file_id, position) = (verdicts.id, trusted_file, trusted_position) LIMIT 1
    ) AS new ON true
    LEFT JOIN LATERAL (SELECT * FROM {canonical} WHERE id = verdicts.id AND to_revision = open_end() OFFSET 0) AS old ON true
    WHERE ROW({old_values}) IS DISTINCT FROM ROW({new_values})
),
opened AS (
    INSERT INTO {opening} ({columns}, cause, cause_file)
    SELECT {columns}, CASE WHEN reopened THEN 'withdrawals' END, cause_file FROM changed WHERE id IS NOT NULL
)
INSERT INTO {closing} (id, cause, cause_file)
SELECT old_id, CASE WHEN reopened THEN 'withdrawals' ELSE 'conflicts' END, cause_file FROM changed WHERE old_id IS NOT NULL;
