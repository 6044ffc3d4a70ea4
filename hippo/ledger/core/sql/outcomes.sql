-- What each record counts for, and the versions that start and end because of it.

-- name: choose_rows_to_net
-- A claim is late when its month is closed, or its feed already had a later day.
CREATE MACRO is_late(day, latest_day) AS month_of(day) IN (FROM closed_months) OR coalesce(day < latest_day, false);

-- The records of a table or query, each with whether its pharmacy is listed on its day.
CREATE MACRO with_listing(source) AS TABLE
SELECT record.*, CASE WHEN kind = 'claims' THEN pharmacy.npi IS NOT NULL END AS listed_now
FROM query_table(source) AS record
LEFT JOIN pharmacies AS pharmacy ON pharmacy.npi = record.npi AND claim_date BETWEEN first_day AND last_day;

-- A stored record that stays as trusted and as listed as it was changes nothing by itself, however often it is sent.
CREATE TABLE changed AS
SELECT place, key FROM with_listing('stored') AS stored LEFT JOIN untrusted USING (place)
WHERE untrusted.outcome IS DISTINCT FROM if(is_trusted(stored.outcome), NULL, stored.outcome) OR listed <> listed_now;

-- A key with one paid row and nothing else needs no netting. Nor does one in which nothing happened.
CREATE TABLE netted_keys AS
SELECT key FROM (
    SELECT key, kind, true AS is_new FROM new_records WHERE match_key IS NOT NULL OR kind = 'reverts'
    UNION ALL
    SELECT key, kind, false FROM stored WHERE match_key IS NOT NULL OR kind = 'reverts'
)
GROUP BY key
HAVING (count(*) > 1 OR bool_or(kind = 'reverts')) AND (
    bool_or(is_new) OR key IN (
        SELECT key FROM changed
        UNION ALL SELECT id FROM invalid
        UNION ALL SELECT id FROM new_records WHERE kind = 'claims' AND id IN (SELECT key FROM stored WHERE kind = 'reverts')
        UNION ALL SELECT key FROM stored SEMI JOIN (FROM decided WHERE is_new) USING (id)
    )
);

-- Most new records are lone claims: the only row of their ID and of their key. They count as they are, so they are left
-- out of what follows. Only a run has any, since the cause of all that a decision or an upgrade moves is recorded.
CREATE TABLE arriving_files AS SELECT file_id FROM files WHERE counts_now AND {is_run};

CREATE VIEW lone_claims AS
SELECT
    record.* EXCLUDE (listed_now), 'active' AS outcome, listed_now AS listed, is_late(claim_date, latest.day) AS late
FROM (FROM with_listing('new_records') WHERE kind = 'claims') AS record
SEMI JOIN arriving_files USING (file_id)
ANTI JOIN shared_ids USING (id)
ANTI JOIN netted_keys USING (key)
LEFT JOIN latest_days AS latest USING (feed);

-- name: gather_rows_to_net
-- All the others that may get a new version, with why each isn't trusted, if it isn't.
CREATE VIEW touched AS
SELECT {record}, place, key, true AS is_stored FROM stored WHERE key IN (FROM netted_keys) OR place IN (SELECT place FROM changed)
UNION ALL
SELECT {record}, place, key, false FROM new_records
WHERE key IN (FROM netted_keys) OR id IN (FROM shared_ids) OR file_id NOT IN (FROM arriving_files);

CREATE TABLE candidates AS
SELECT
    record.*,
    coalesce(untrusted.outcome, CASE WHEN NOT counts_now AND id NOT IN (FROM shared_ids) THEN 'withdrawn' END) AS distrust
FROM with_listing('touched') AS record
JOIN (SELECT file_id, counts_now FROM files) USING (file_id)
LEFT JOIN untrusted USING (place);

-- A version in conflict can't count, but the versions before it are replaced whichever variant is right.
CREATE VIEW to_net AS FROM candidates SEMI JOIN netted_keys USING (key)
WHERE distrust IS NULL OR (distrust = 'conflicted' AND kind = 'claims' AND netting = 'versions');
CREATE TABLE netted (place BIGINT, outcome VARCHAR, other BIGINT);

-- name: rows_to_net
-- After the key, its rules and the ID come the fields of `netting.Row`. A paid row that has no order goes first.
-- A sort key is bytes that compare as its values do.
SELECT
    key::BLOB, netting, id::BLOB, place, action,
    create_sort_key(sequence, 'ASC NULLS FIRST', if(sequence IS NULL, coalesce(ordered_at, if(kind = 'reverts', timestamp, NULL)), NULL), 'ASC NULLS FIRST'),
    replace(price::VARCHAR, '.', ''),
    CASE WHEN kind = 'claims' AND netting IN ('versions', 'same_id') AND distrust IS NULL THEN create_sort_key(row({claim_values}), 'ASC NULLS LAST') END,
    coalesce(kept AND distrust IS NULL AND revision > latest_arrival, false)::INTEGER  -- which Python reads far faster than DuckDB's booleans
FROM to_net
LEFT JOIN (SELECT file_id, position, revision, kept FROM decided) USING (file_id, position)
LEFT JOIN (
    SELECT key, max(arrival) AS latest_arrival FROM to_net JOIN files USING (file_id) WHERE kind = 'claims' AND EXISTS (FROM decided) GROUP BY key
) USING (key)
ORDER BY key

-- name: outcomes
CREATE VIEW netted_rows AS FROM candidates JOIN netted USING (place) WHERE distrust IS NULL;

-- The rows that may have replaced a claim. The variants of one in conflict may disagree on its paid date too.
CREATE VIEW next_versions AS
SELECT place, id, paid_date FROM candidates WHERE distrust IS NULL
UNION ALL
SELECT place, id, min(paid_date) OVER (PARTITION BY key, id) FROM to_net WHERE distrust IS NOT NULL;

-- Rows that no order tells apart are in conflict, though their IDs differ.
CREATE TABLE disputes AS
SELECT kind, id, min(feed) AS feed, min(status) AS status
FROM (
    SELECT kind, id, feed, status FROM verdicts WHERE status IS NOT NULL
    UNION ALL
    SELECT kind, id, feed, 'conflicted' FROM netted_rows WHERE outcome = 'tied'
    UNION ALL
    SELECT kind, id, feed, 'conflicted' FROM stored ANTI JOIN netted_keys USING (key) WHERE outcome = 'tied'
)
GROUP BY kind, id;

CREATE TABLE netted_claims AS
SELECT
    claim.place, claim.id, claim.outcome, claim.listed_now, claim.claim_date, claim.timestamp,
    reversal.reversed_at, next_version.id AS replaced_by, next_version.paid_date AS replaced_on,
    amounts.* EXCLUDE (place)
FROM netted_rows AS claim
LEFT JOIN next_versions AS next_version ON next_version.place = claim.other
LEFT JOIN (
    SELECT other AS place, min(timestamp) AS reversed_at FROM netted_rows WHERE kind = 'reverts' AND outcome <> 'adjustment' GROUP BY other
) AS reversal ON reversal.place = claim.place
JOIN (
    SELECT if(kind = 'claims', place, other) AS place, count(*) > 1 AS adjusted, sum(COLUMNS([{money_names}])) AS 'net_\0'
    FROM netted_rows WHERE kind = 'claims' OR outcome = 'adjustment'
    GROUP BY 1
) AS amounts ON amounts.place = claim.place
WHERE claim.kind = 'claims';

CREATE TABLE netted_states AS
SELECT
    place, outcome, listed_now AS listed, reversed_at, replaced_by, replaced_on,
    if(adjusted, COLUMNS('^net_.*'), NULL) AS '\0'
FROM netted_claims
UNION ALL BY NAME
SELECT
    revert.place, revert.outcome, claim.listed_now AS listed, claim.replaced_by, claim.replaced_on,
    coalesce(claim.id, revert.claim_id) AS target_id, claim.claim_date AS target_date,
    CASE
        WHEN revert.action = 'adjustment' OR revert.outcome = 'adjustment' THEN NULL
        WHEN claim.place IS NOT NULL THEN if(claim.listed_now, 'in_scope', 'out_of_scope')
        WHEN named.place IS NOT NULL THEN 'orphan'
        ELSE coalesce(dispute.status, 'orphan')
    END AS target,
    CASE WHEN target IS NOT NULL THEN coalesce(revert.timestamp < claim.timestamp, false) END AS before_claim,
    CASE WHEN target IS NOT NULL THEN target_id IS NOT NULL AND row_number() OVER (
        PARTITION BY coalesce(claim.id, revert.claim_id), revert.action = 'adjustment' OR revert.outcome = 'adjustment'
        ORDER BY revert.timestamp, revert.id
    ) > 1 END AS repeat,
    if(revert.outcome = 'reversal', COLUMNS('^net_.*'), NULL) AS '\0'
FROM netted_rows AS revert
LEFT JOIN netted_claims AS claim ON claim.place = revert.other
LEFT JOIN (SELECT place, id FROM netted_claims) AS named ON named.id = revert.claim_id
LEFT JOIN disputes AS dispute ON dispute.kind = 'claims' AND dispute.id = revert.claim_id
WHERE revert.kind = 'reverts';

-- The versions that start, but for the lone claims': of each new record, and of each stored one whose state is another now.
CREATE TABLE versions AS
SELECT new.*, NULL::BOOLEAN AS late
FROM (
    SELECT
        candidates.* EXCLUDE (distrust, listed_now), coalesce(distrust, netted.outcome, 'active') AS outcome,
        coalesce(listed_now, netted.listed) AS listed, netted.* EXCLUDE (place, outcome, listed)
    FROM candidates LEFT JOIN netted_states AS netted USING (place)
) AS new
ANTI JOIN (SELECT place AS old_place, row({state}) AS old_state FROM stored)
    ON old_place = place AND old_state IS NOT DISTINCT FROM row({state});

CREATE TABLE ended AS FROM stored SEMI JOIN (FROM versions WHERE is_stored) USING (place);

-- The keys in which a claim that counted has been replaced. The claim that now counts there is no new one.
CREATE TABLE replaced_keys AS
SELECT DISTINCT new.key FROM ended AS old JOIN versions AS new USING (place)
WHERE counts(old.outcome) AND new.outcome IN ('replaced', 'superseded');

-- `late` is set where a claim simply arrived: it is new, it counts, and no earlier file or version is its cause.
UPDATE versions SET late = is_late(claim_date, (SELECT day FROM latest_days WHERE latest_days.feed = versions.feed))
WHERE EXISTS (FROM arriving_files) AND NOT is_stored AND counts(outcome) AND key NOT IN (FROM replaced_keys)
  AND id NOT IN (SELECT id FROM id_causes WHERE kind = 'claims' AND cause IS NOT NULL);
