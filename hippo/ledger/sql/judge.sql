-- The event rules, once for claims and reverts.

-- name: create_scratch
SET LOCAL default_statistics_target = 10;

-- opening, closing: the canonical versions that start and end. `cause` is empty for a plain new event, and `flipped`
-- marks a claim that changes only in `reversed`; reverts use neither.
CREATE TEMPORARY TABLE IF NOT EXISTS {opening} ON COMMIT DROP AS
SELECT false AS reversed, false AS flipped, '' AS cause, {fields} FROM {records} WITH NO DATA;
CREATE TEMPORARY TABLE IF NOT EXISTS {closing} (LIKE {opening}) ON COMMIT DROP;
-- contested: the IDs that need a judgement. candidates: their variants. verdicts: the outcome.
CREATE TEMPORARY TABLE IF NOT EXISTS {contested} (id uuid, lost_evidence boolean) ON COMMIT DROP;
CREATE TEMPORARY TABLE IF NOT EXISTS {candidates} (id uuid, fields jsonb, reason text) ON COMMIT DROP;
CREATE TEMPORARY TABLE IF NOT EXISTS {verdicts} (id uuid, dispute text, trusted jsonb, cause text) ON COMMIT DROP;
TRUNCATE {opening}, {closing}, {contested}, {candidates}, {verdicts};

-- name: invalid_events
(SELECT * FROM invalid_records WHERE id IS NOT NULL AND file_id IN (SELECT id FROM files WHERE kind = {kind})) AS invalid

-- name: allow_scans_and_loops
SET LOCAL enable_seqscan = {allowed};
SET LOCAL enable_nestloop = {allowed};

-- name: admitted_files
-- The block-range index serves the range. `coalesce` keeps it from being searched once for each file of the list.
file_id BETWEEN {first} AND {last} AND coalesce(file_id = ANY({admitted}::integer[]), false)

-- name: is_reversed
-- A claim is reversed while any canonical revert points at it.
{kind} = 'claims' AND EXISTS (SELECT FROM reverts WHERE claim_id = version.id AND to_revision = open_end())

-- name: collect_new_records
-- One record of each ID, in the order in which the canonical table's index fills fastest.
INSERT INTO {opening} (reversed, flipped, cause, {fields})
SELECT DISTINCT ON (id) {is_reversed}, false, '', {fields} FROM {records} AS version WHERE {admitted_files} ORDER BY id;

-- name: collect_repeats
-- An ID's further records add nothing, unless they differ. Returns how many there are.
-- The planner takes an array for short, and so hashes it and not the evidence.
WITH repeated AS (
    SELECT id, count(*) - 1 AS repeats FROM (SELECT id FROM {records} WHERE {admitted_files} ORDER BY id) AS sorted
    GROUP BY id HAVING count(*) > 1
),
variant AS (
    SELECT DISTINCT {fields} FROM {records} JOIN unnest(ARRAY(SELECT id FROM repeated)) AS id USING (id)
    WHERE {admitted_files}
),
differing AS (
    INSERT INTO {candidates}
    SELECT id, to_jsonb(variant), NULL FROM variant WHERE id IN (SELECT id FROM variant GROUP BY id HAVING count(*) > 1)
)
SELECT coalesce(sum(repeats), 0) AS repeats FROM repeated;

-- name: take_known
-- A record of a canonical ID adds nothing, unless it differs.
ANALYZE {opening};

WITH known AS (
    DELETE FROM {opening} AS new USING {canonical} AS old
    WHERE old.id = new.id AND old.to_revision = open_end()
    RETURNING new.id, CASE WHEN ROW({old_fields}) IS DISTINCT FROM ROW({new_fields})
        THEN (SELECT to_jsonb(variant) FROM (SELECT {new_fields}) AS variant)
    END AS differing
)
INSERT INTO {candidates} SELECT id, differing, NULL FROM known WHERE differing IS NOT NULL;

-- name: find_contested
-- Any other ID in `opening` has one valid variant and no past, so it is canonical as it stands.
INSERT INTO {contested}
SELECT id, bool_or(lost_evidence)
FROM (
    SELECT id, false AS lost_evidence FROM {candidates}
    UNION ALL
    SELECT id, false FROM {opening} JOIN disputes USING (id) WHERE kind = {kind} AND to_revision = open_end()
    UNION ALL
    SELECT id, false FROM {invalid_events} WHERE file_id = ANY({admitted}::integer[])
    UNION ALL
    SELECT unnest({decided}::uuid[]), false
    UNION ALL
    SELECT id, true FROM {invalid_events} WHERE file_id = ANY({removed}::integer[])
    UNION ALL
    SELECT id, true FROM {records} WHERE cardinality({removed}::integer[]) > 0 AND file_id = ANY({removed}::integer[])
) AS reasons
GROUP BY id;
ANALYZE {contested};

SELECT EXISTS (SELECT FROM {contested}) AS contested;

-- name: reread_evidence
-- Only the evidence can tell whether another file backs a withdrawn record. This is the one step that scans history.
WITH standing AS (SELECT file_id FROM admissions WHERE to_revision = open_end()),
lost AS (SELECT id FROM {contested} WHERE lost_evidence)
INSERT INTO {candidates}
SELECT id, to_jsonb(variant), NULL
FROM (SELECT DISTINCT {fields} FROM {records} JOIN lost USING (id) JOIN standing USING (file_id)) AS variant
UNION ALL
SELECT id, fields, reason FROM {invalid_events} JOIN lost USING (id) JOIN standing USING (file_id);

-- name: judge_contested
-- An ID's variants are the new ones, and those it had: its canonical version, or the variants of its dispute.
WITH taken AS (DELETE FROM {opening} WHERE id IN (SELECT id FROM {contested}) RETURNING {fields}),
intact AS (SELECT id FROM {contested} WHERE NOT lost_evidence)
INSERT INTO {candidates}
SELECT id, to_jsonb(variant), NULL
FROM (
    SELECT * FROM taken
    UNION ALL
    SELECT {fields} FROM {canonical} JOIN intact USING (id) WHERE to_revision = open_end()
) AS variant
UNION ALL
SELECT id, fields, reason FROM {invalid_events} WHERE file_id = ANY({admitted}::integer[])
UNION ALL
SELECT id, fields, reason FROM variants JOIN intact USING (id) WHERE kind = {kind} AND to_revision = open_end();
ANALYZE {candidates};

-- An ID is canonical when its only variant is valid, or while an operator has seen all its variants and kept one.
WITH digested AS (
    SELECT DISTINCT ON (id, digest) *
    FROM {candidates}, encode(sha256(convert_to(concat(reason, fields), 'UTF8')), 'hex') AS digest
),
tallies AS (
    SELECT
        digested.id,
        count(*) = 1 AND bool_and(reason IS NULL) AS agreed,
        bool_and(digest = ANY(considered)) AND bool_or(digest = kept) AS resolved,
        bool_or(reason IS NULL) AS any_valid,
        (array_agg(fields ORDER BY digest = kept DESC))[1] AS favoured
    FROM digested
    LEFT JOIN resolutions ON (resolutions.id, kind, to_revision) = (digested.id, {kind}, open_end())
    GROUP BY digested.id
),
judged AS (
    INSERT INTO {verdicts} (id, dispute, trusted, cause)
    SELECT
        id,
        CASE
            WHEN agreed OR tallies.id IS NULL THEN NULL
            WHEN resolved THEN 'resolved'
            WHEN any_valid THEN 'conflicted'
            ELSE 'invalid'
        END,
        CASE WHEN agreed OR resolved THEN favoured END,
        CASE WHEN lost_evidence THEN 'withdrawals' ELSE 'conflicts' END
    FROM {contested} LEFT JOIN tallies USING (id)
    RETURNING id, dispute
),
disputed AS (SELECT digested.* FROM digested JOIN judged USING (id) WHERE dispute IS NOT NULL),
gone AS (
    UPDATE variants AS old SET to_revision = {revision}
    WHERE kind = {kind} AND to_revision = open_end() AND id IN (SELECT id FROM {contested})
      AND NOT EXISTS (SELECT FROM disputed WHERE (id, digest) = (old.id, old.digest))
)
INSERT INTO variants (kind, id, digest, fields, reason, from_revision)
SELECT {kind}, id, digest, fields, reason, {revision} FROM disputed
ON CONFLICT DO NOTHING;
ANALYZE {verdicts};

UPDATE disputes AS old SET to_revision = {revision}
FROM {verdicts} AS verdict
WHERE (old.id, kind, to_revision) = (verdict.id, {kind}, open_end()) AND status IS DISTINCT FROM dispute;

INSERT INTO disputes (kind, id, status, from_revision)
SELECT {kind}, id, dispute, {revision} FROM {verdicts} WHERE dispute IS NOT NULL
ON CONFLICT DO NOTHING;

WITH changed AS (
    SELECT old, new, cause
    FROM {verdicts} AS verdict
    CROSS JOIN jsonb_populate_record(NULL::{records}, trusted) AS new
    LEFT JOIN {canonical} AS old ON old.id = verdict.id AND old.to_revision = open_end()
    WHERE ROW({old_fields}) IS DISTINCT FROM ROW({new_fields})
),
opened AS (
    INSERT INTO {opening} ({fields}, reversed, flipped, cause)
    SELECT {fields}, {is_reversed}, false, cause
    FROM (SELECT (new).*, cause FROM changed) AS version WHERE id IS NOT NULL
)
INSERT INTO {closing} ({fields}, reversed, flipped, cause)
SELECT {fields}, false, false, cause FROM (SELECT (old).*, cause FROM changed) AS version WHERE id IS NOT NULL;

-- name: new_files
SELECT id, path, valid_records + invalid_records AS records, invalid_records AS invalid, 0 AS conflicted
FROM files JOIN admissions ON file_id = files.id AND from_revision = {revision}
WHERE kind = {kind}
ORDER BY path COLLATE "C";

-- name: records_in_conflict
SELECT file_id, count(*) AS records
FROM {records} JOIN unnest(ARRAY(SELECT id FROM {verdicts} WHERE dispute = 'conflicted')) AS id USING (id)
WHERE {admitted_files}
GROUP BY file_id;
