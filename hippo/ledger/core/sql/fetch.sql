-- PostgreSQL's side of the fetch. Most queries fill the DuckDB table of their name, which `tables.sql` describes.
-- `fetch.py` gives their order, and fills `wanted` with the delivered IDs from `asking.sql`.
-- The `reopened` files are those of the `changed` ones that an earlier revision stored.

-- name: declare
-- The IDs that the change touches, each with its key.
CREATE TEMPORARY TABLE wanted (id uuid, key uuid) ON COMMIT DROP;
CREATE TEMPORARY TABLE wanted_blocks (of_file_id integer, block integer, steady boolean) ON COMMIT DROP;
CREATE TEMPORARY TABLE resolved_rows ON COMMIT DROP AS TABLE records WITH NO DATA;
CREATE INDEX ON resolved_rows (id);

-- The files that start or stop counting.
SELECT
    changed, ARRAY(SELECT unnest(changed) INTERSECT SELECT file_id FROM admissions WHERE from_revision < {revision}) AS reopened,
    EXISTS (SELECT FROM file_totals) OR EXISTS (SELECT FROM disputes) AS has_ids
FROM (SELECT ARRAY(SELECT file_id FROM counted_files WHERE {revision} IN (from_revision, to_revision)) AS changed) AS files;

-- name: files
SELECT
    id, row_number() OVER (ORDER BY arrival, path COLLATE "C", sha256, first_revision), feed, rules, arrival, valid_records,
    first_revision = {revision}, counted_before, counts_now, NOT admitted AND NOT withdrawn,
    CASE WHEN counted_before <> counts_now AND first_revision < {revision} THEN
        CASE WHEN admitted AND last_revision < {revision} THEN 'replacements' ELSE 'withdrawals' END
    END
FROM files
JOIN (
    SELECT
        file_id AS id, min(from_revision) AS first_revision, max(from_revision) AS last_revision, min(path COLLATE "C") AS path,
        bool_or(to_revision = open_end()) AS admitted, min(min(from_revision)) OVER (PARTITION BY sha256, kind, feed) AS arrival
    FROM admissions JOIN files ON files.id = file_id
    GROUP BY file_id, sha256, kind, feed
) AS admission USING (id),
LATERAL (
    SELECT
        id IN (SELECT file_id FROM counted_files WHERE from_revision < {revision} AND to_revision >= {revision}) AS counted_before,
        id IN (SELECT file_id FROM counted_files WHERE to_revision = open_end()) AS counts_now,
        sha256 IN (SELECT sha256 FROM withdrawals WHERE to_revision = open_end()) AS withdrawn
) AS state
WHERE kind IN ('claims', 'reverts')

-- name: stored_totals
SELECT file_id, amount, value FROM file_totals WHERE file_id = ANY({reopened}::integer[]) AND NOT ignored

-- name: latest_days
-- Days still to come don't count, so one typo can't make every claim late.
SELECT feed, max(claim_date)
FROM (SELECT feed, claim_date FROM movements WHERE claim_date <= {today} GROUP BY feed, claim_date HAVING sum(claims) > 0) AS days
GROUP BY feed

-- name: closed_months
SELECT month FROM closes WHERE to_revision = open_end()

-- name: pharmacies
SELECT npi, first_day, last_day FROM pharmacies WHERE to_revision = open_end()

-- name: want_others
-- Joins of IDs alone are a third quicker in batches that fit the processor's cache. `find_records` sets this back.
SET LOCAL work_mem = '2MB';

-- The IDs of invalid rows that come or go, of resolutions, and of the earlier files that leave or return.
INSERT INTO wanted
SELECT id, id FROM invalid_records WHERE file_id = ANY({changed}::integer[]) AND id IS NOT NULL
UNION
SELECT id, id FROM resolutions WHERE {revision} IN (from_revision, to_revision);

-- A file mostly has the IDs of the one that it replaces, and wanting those twice would slow all that follows.
-- A block that it repeats much of is wanted whole, which is quicker than picking its rows.
SET LOCAL enable_nestloop = off;
WITH repeated AS MATERIALIZED (
    SELECT of_file_id, block, CASE WHEN cardinality(of_positions) < 64 THEN of_positions END AS few FROM repeats
    WHERE file_id = ANY({reopened}::integer[]) AND of_file_id <> ALL({reopened}::integer[])
)
INSERT INTO wanted
SELECT id, key FROM (
    SELECT id, coalesce(match_key, claim_id, id) AS key FROM records
    WHERE to_revision = open_end() AND file_id = ANY({reopened}::integer[])
    UNION ALL
    SELECT id, coalesce(match_key, claim_id, id) FROM records
    WHERE to_revision = open_end() AND file_id BETWEEN (SELECT min(of_file_id) FROM repeated) AND (SELECT max(of_file_id) FROM repeated)
      AND EXISTS (SELECT FROM repeated WHERE (of_file_id, block) = (file_id, block_of(position)) AND (few IS NULL OR position = ANY(few)))
) AS reopened
WHERE cardinality({reopened}::integer[]) > 0  -- lets the planner drop it all on a usual day
  AND NOT EXISTS (SELECT FROM wanted WHERE (id, key) = (reopened.id, reopened.key));

-- name: relisted_months
-- The months in which a pharmacy that came, went or changed has claims. The claims that it moves in or out of scope are
-- wanted. This scans the claims, if there is such a pharmacy; IS TRUE keeps it to one scan, whatever the statistics say.
WITH relisted AS (SELECT npi FROM pharmacies WHERE {revision} IN (from_revision, to_revision)),
claims AS (
    SELECT DISTINCT
        CASE WHEN listed AND outcome IN ('active', 'reversed') THEN month_of(claim_date) END AS month,
        CASE WHEN listed <> (pharmacy.npi IS NOT NULL) THEN id END AS moved_id
    FROM records AS claim
    LEFT JOIN pharmacies AS pharmacy
        ON pharmacy.npi = claim.npi AND claim_date BETWEEN first_day AND last_day AND pharmacy.to_revision = open_end()
    WHERE claim.to_revision = open_end() AND EXISTS (TABLE relisted) AND (claim.npi IN (TABLE relisted)) IS TRUE
),
moved AS (INSERT INTO wanted SELECT moved_id, moved_id FROM claims WHERE moved_id IS NOT NULL)
SELECT DISTINCT month FROM claims WHERE month IS NOT NULL

-- name: size
-- A look-up costs as much as scanning some 3,000 bytes of rows. The planner takes it for far more.
ANALYZE wanted;
SELECT count(*) * 3000 > pg_relation_size('records') AS scan FROM wanted;

-- name: plan
-- Allow only a scan, only look-ups, or anything. With `hashagg`, a scan would hash the wanted IDs once more, and look-ups
-- would come in no order.
SET LOCAL enable_memoize = off;
SELECT set_config('enable_hashjoin', {scan}::text, true), set_config('enable_nestloop', {look_up}::text, true);
SELECT set_config('enable_' || method, ({scan} AND {look_up})::text, true) FROM unnest(ARRAY['hashagg', 'mergejoin', 'material']) AS method;

-- name: find_records
-- A stored record may have another key than the delivered rows of its ID, and a stored revert may name a claim that nothing
-- else does. The keys of the reopened files are wanted already.
INSERT INTO wanted
SELECT coalesce(claim_id, id), coalesce(match_key, claim_id) FROM wanted JOIN records USING (id)
WHERE to_revision = open_end() AND (claim_id IS NOT NULL OR (match_key <> wanted.key AND file_id <> ALL({reopened}::integer[])));

-- Then the other IDs that share those keys. A scan leaves out most of those that are wanted already.
INSERT INTO wanted
SELECT id, coalesce(match_key, claim_id) FROM records
WHERE coalesce(match_key, claim_id) IS NOT NULL AND to_revision = open_end()
  AND EXISTS (SELECT FROM wanted WHERE key = coalesce(match_key, claim_id) AND ({look_up} OR wanted.id <> records.id));

SET LOCAL work_mem = '32MB';

-- name: stored_records
SELECT {record}, {state} FROM records WHERE to_revision = open_end() AND id IN (SELECT id FROM wanted)

-- name: invalid
-- A resolution may name a row of a file that has since been read again.
SELECT kind, id, file_id, position, reason, fields FROM invalid_records
WHERE id IN (SELECT id FROM wanted) AND (
    file_id = ANY(ARRAY(SELECT file_id FROM counted_files WHERE to_revision >= {revision}))
    OR id IN (SELECT id FROM resolutions WHERE to_revision = open_end())
)

-- name: stored_disputes
SELECT kind, id, feed, status FROM disputes WHERE to_revision = open_end() AND id IN (SELECT id FROM wanted)

-- name: superseded_rows
SELECT id, file_id, position, by_file_id, by_position, false FROM superseded_rows WHERE id IN (SELECT id FROM wanted)

-- name: stored_repeats
SELECT file_id, of_file_id, array_to_json(of_positions), array_to_json(positions)
FROM wanted_blocks,
LATERAL (
    SELECT file_id, of_positions, positions FROM repeats WHERE (of_file_id, block) = (wanted_blocks.of_file_id, wanted_blocks.block) OFFSET 0
) AS repeat
WHERE file_id = ANY({changed}::integer[])
   OR (NOT steady AND file_id IN (SELECT file_id FROM counted_files WHERE to_revision = open_end()))

-- name: resolved_ids
SELECT id FROM resolutions WHERE to_revision >= {revision} AND id IN (SELECT id FROM wanted)

-- name: decided
-- A resolution names variants by their digests, which are of PostgreSQL's text for jsonb. So the delivered rows come here.
SELECT
    id, file_id, position, max(from_revision), bool_or(is_open AND digest = kept), bool_or(is_open AND digest = ANY(considered)),
    bool_or({revision} IN (from_revision, to_revision))
FROM (SELECT *, to_revision = open_end() AS is_open FROM resolutions WHERE to_revision >= {revision} AND id IN (SELECT id FROM wanted)) AS resolution,
LATERAL (
    SELECT file_id, position, digest(NULL, fields_of(to_jsonb(record))) FROM records AS record
    WHERE (id, kind, to_revision) = (resolution.id, resolution.kind, open_end())
    UNION ALL
    SELECT file_id, position, digest(NULL, fields_of(to_jsonb(record))) FROM resolved_rows AS record
    WHERE (id, kind) = (resolution.id, resolution.kind)
    UNION ALL
    SELECT file_id, position, digest(reason, fields) FROM invalid_records WHERE (id, kind) = (resolution.id, resolution.kind)
) AS variant
GROUP BY id, file_id, position

-- name: finish
-- A replay applies many revisions in one transaction.
DROP TABLE wanted, wanted_blocks, resolved_rows;
