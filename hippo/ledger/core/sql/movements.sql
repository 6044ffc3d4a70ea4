-- What the new versions moved, and why. `diff`, `adjustments`, the report and the headline figures all follow from this.

-- name: movements
CREATE TABLE lone_totals AS
SELECT
    file_id, feed, claim_date, month_of(paid_on(paid_date, feed, timestamp)) AS paid_month, listed, late, if(listed, NULL, npi) AS npi,
    count(*) AS claims, sum(price) AS value,
    list_value(UNPACK(count(COLUMNS([{money_names}])))) AS read_rows, list_value(UNPACK(sum(COLUMNS([{money_names}])))) AS sums
FROM lone_claims
GROUP BY 1, 2, 3, 4, 5, 6, 7;

-- Why a key's rows were netted otherwise, where one of its stored records gained or lost trust.
CREATE TABLE key_causes AS
SELECT new.key, min(coalesce(cause, 'conflicts')) AS cause, min(cause_file) AS cause_file
FROM ended AS old JOIN versions AS new USING (place)
LEFT JOIN id_causes ON id_causes.kind = new.kind AND id_causes.id = new.id
WHERE is_trusted(old.outcome) <> is_trusted(new.outcome) AND (cause IS NOT NULL OR new.outcome = 'conflicted')
GROUP BY new.key;

-- The versions of reverts that start (1) and end (-1).
CREATE VIEW revert_sides AS
FROM (SELECT *, 1 AS sign FROM versions UNION ALL BY NAME SELECT *, -1 AS sign FROM ended) WHERE kind = 'reverts';

-- For each claim, the reverts that began or ceased to apply to it. `cause` is null for one that simply came.
CREATE TABLE revert_causes AS
SELECT target_id AS id, outcome AS effect, sign, arg_min_null(cause, (cause, file_id)) AS cause, arg_min(file_id, (cause, file_id)) AS file_id
FROM (
    SELECT
        target_id, outcome, sign, coalesce(cause_file, file_id) AS file_id,
        coalesce(cause, if(sign < 0 AND id IN (SELECT id FROM versions WHERE outcome = 'conflicted'), 'conflicts', NULL)) AS cause
    FROM revert_sides LEFT JOIN id_causes USING (kind, id) WHERE outcome IN ('reversal', 'adjustment')
)
GROUP BY ALL;

-- Each claim that did more than simply arrive, as it was and as it is. A record that takes over from another of its ID
-- and price, as when a row is read again, enters as reversed and as adjusted as the `former` one left.
CREATE TABLE transitions AS
SELECT
    new.id, new.key, new.feed, new.claim_date, new.timestamp, new.npi, new.ndc, new.quantity, new.partner_id, new.attributes,
    new.price, new.outcome, new.listed, new.late, old.listed AS was_listed,
    counts(old.outcome) AS counted, counts(new.outcome) AS counts, old.outcome IN ('replaced', 'tied', 'repeated') AS comes_back,
    coalesce(former.outcome = 'reversed', false) AS was_reversed, new.outcome = 'reversed' AS is_reversed,
    coalesce(former.net_price, new.price) AS old_price, coalesce(new.net_price, new.price) AS new_price,
    own.cause AS own_cause, coalesce(own.cause_file, new.file_id) AS own_file,
    of_key.cause AS key_cause, of_key.cause_file AS key_file,
    coalesce(next_version.file_id, own.cause_file, new.file_id) AS leaving_file
FROM versions AS new
LEFT JOIN ended AS old USING (place)
LEFT JOIN (SELECT id, price, net_price, outcome FROM ended WHERE counts(outcome)) AS former
    ON former.id = new.id AND former.price = new.price AND new.late IS NULL
LEFT JOIN id_causes AS own ON own.kind = new.kind AND own.id = new.id
LEFT JOIN key_causes AS of_key ON of_key.key = new.key
LEFT JOIN (SELECT id, min(file_id) AS file_id FROM to_net WHERE kind = 'claims' GROUP BY id) AS next_version ON next_version.id = new.replaced_by
WHERE new.kind = 'claims' AND (counts(old.outcome) OR counts(new.outcome))
  AND (new.late IS NULL OR new.outcome = 'reversed' OR new.net_price IS NOT NULL);

-- The steps from the one to the other. Each counts the claim in or out (`claims`), or as reversed or not, at an `amount`.
-- The pharmacy list applies first.
CREATE VIEW scope_steps AS
SELECT *, 'scope' AS step, 'scope' AS cause, if(was_reversed, claims, 0) AS reversed_claims, old_price AS amount
FROM transitions, (VALUES (-1), (1)) AS sides (claims) WHERE counted AND was_listed <> listed;

CREATE VIEW leaving_steps AS
SELECT
    *, 'leaves' AS step, coalesce(own_cause, if(outcome IN ('conflicted', 'tied'), 'conflicts', 'replacements')) AS cause,
    leaving_file AS file_id, -1 AS claims, if(was_reversed, -1, 0) AS reversed_claims, old_price AS amount
FROM transitions WHERE counted AND NOT counts;

CREATE VIEW entering_steps AS
SELECT
    *, 'enters' AS step, if(comes_back, coalesce(key_file, own_file), own_file) AS file_id,
    1 AS claims, if(was_reversed, 1, 0) AS reversed_claims, old_price AS amount,
    CASE
        WHEN own_cause IS NOT NULL THEN own_cause
        WHEN comes_back THEN coalesce(key_cause, 'replacements')
        WHEN key IN (FROM replaced_keys) THEN 'replacements'
        ELSE if(is_late(claim_date, latest_days.day), 'late_claims', 'new_claims')
    END AS cause
FROM transitions LEFT JOIN latest_days USING (feed) WHERE counts AND NOT counted AND late IS NULL;

CREATE VIEW reversing_steps AS
SELECT
    claim.*, 'reversed' AS step, coalesce(if(counted, cause, own_cause), 'reverts') AS cause, coalesce(file_id, key_file, own_file) AS file_id,
    0 AS claims, if(is_reversed, 1, -1) AS reversed_claims, if(is_reversed, new_price, old_price) AS amount
FROM transitions AS claim
LEFT JOIN (FROM revert_causes WHERE effect = 'reversal') AS revert ON revert.id = claim.id AND revert.sign = if(is_reversed, 1, -1)
WHERE counts AND was_reversed <> is_reversed;

-- An adjustment moves only value.
CREATE VIEW adjusting_steps AS
SELECT
    claim.*, 'adjusted' AS step, coalesce(if(counted, NULL, own_cause), cause, 'adjustments') AS cause,
    coalesce(file_id, key_file, own_file) AS file_id, 0 AS claims, 0 AS reversed_claims,
    new_price - old_price AS gross_value, if(was_reversed AND is_reversed, gross_value, 0) AS reversed_value
FROM transitions AS claim
LEFT JOIN (SELECT id, min(cause) AS cause, arg_max(file_id, sign) AS file_id FROM revert_causes WHERE effect = 'adjustment' GROUP BY id) USING (id)
WHERE counts AND new_price <> old_price;

CREATE TABLE steps AS
SELECT
    step, coalesce({only_cause}, cause) AS cause, file_id, id, feed, claim_date, timestamp, npi, ndc, quantity, partner_id, attributes,
    price, outcome, if(step = 'scope' AND claims < 0, was_listed, listed) AS in_scope, claims, reversed_claims,
    coalesce(gross_value, claims * amount) AS gross_value, coalesce(reversed_value, reversed_claims * amount) AS reversed_value
FROM (
    FROM scope_steps UNION ALL BY NAME FROM leaving_steps UNION ALL BY NAME FROM entering_steps
    UNION ALL BY NAME FROM reversing_steps UNION ALL BY NAME FROM adjusting_steps
);

CREATE TABLE daily AS
SELECT
    feed, claim_date, cause, in_scope, if(in_scope, NULL, npi) AS unlisted_npi, step = 'arrives' AS arrived,
    sum(claims) AS claims, sum(reversed_claims) AS reversed_claims, sum(gross_value) AS gross_value, sum(reversed_value) AS reversed_value
FROM (
    FROM steps
    UNION ALL BY NAME
    SELECT
        'arrives' AS step, if(late, 'late_claims', 'new_claims') AS cause, feed, claim_date, npi, listed AS in_scope,
        claims, 0 AS reversed_claims, value AS gross_value, 0 AS reversed_value
    FROM (FROM lone_totals UNION ALL BY NAME SELECT *, 1 AS claims, price AS value FROM versions WHERE late IS NOT NULL)
)
GROUP BY ALL;

CREATE VIEW movements AS
SELECT
    feed, claim_date, cause, in_scope, sum(claims)::BIGINT AS claims, sum(reversed_claims)::BIGINT AS reversed_claims,
    sum(gross_value)::DECIMAL(38, 6) AS gross_value, sum(reversed_value)::DECIMAL(38, 6) AS reversed_value
FROM daily
GROUP BY ALL;

CREATE VIEW unlisted_movements AS
SELECT unlisted_npi AS npi, sum(claims)::BIGINT AS claims FROM daily WHERE NOT in_scope GROUP BY ALL HAVING sum(claims) <> 0;

CREATE VIEW revert_movements AS
SELECT
    feed, target, sum(sign)::BIGINT AS reverts, sum(sign * before_claim::INTEGER)::BIGINT AS before_claim,
    sum(sign * repeat::INTEGER)::BIGINT AS repeats
FROM revert_sides WHERE target IS NOT NULL
GROUP BY feed, target
HAVING (sum(sign), sum(sign * revert_sides.before_claim::INTEGER), sum(sign * repeat::INTEGER)) <> (0, 0, 0);

-- A claim that an upgrade only gave another ID leaves and enters with the same values. Such pairs are no restatement.
CREATE VIEW restatements AS
WITH by_cause AS (
    SELECT
        id, claim_date, cause, feed, npi, ndc, attributes, min(partner_id) AS partner_id, min(file_id) AS file_id,
        sum(claims - reversed_claims)::INTEGER AS claims, sum(gross_value - reversed_value)::DECIMAL(38, 6) AS value
    FROM steps WHERE in_scope
    GROUP BY ALL
)
FROM by_cause WHERE cause <> 'upgrade' AND (claims, value) <> (0, 0)
UNION ALL
SELECT * EXCLUDE (turn)
FROM (
    SELECT *, row_number() OVER (PARTITION BY feed, claim_date, npi, ndc, claims, value ORDER BY partner_id, id) AS turn
    FROM by_cause WHERE cause = 'upgrade' AND (claims, value) <> (0, 0)
)
QUALIFY count(*) OVER (PARTITION BY feed, claim_date, npi, ndc, abs(claims), abs(value), turn) = 1;

-- The rest is for the revision's summary. A claim that leaves and enters with the same values is neither retracted nor new.
CREATE VIEW turnover AS
SELECT *, CASE WHEN claims > 0 THEN 'new' WHEN outcome = 'replaced' THEN 'replaced' ELSE 'retracted' END AS change
FROM (
    SELECT *, row_number() OVER (PARTITION BY same_claim, claims ORDER BY id) AS turn
    FROM (SELECT *, row(if(cause = 'upgrade', NULL, id), feed, npi, ndc, price, quantity, timestamp) AS same_claim FROM steps)
    WHERE step IN ('enters', 'leaves')
)
QUALIFY count(*) OVER (PARTITION BY same_claim, turn) = 1;

CREATE VIEW changed_claims AS
SELECT 'new' AS change, claims, gross_value AS value, claim_date FROM daily WHERE arrived
UNION ALL SELECT change, 1, claims * gross_value, claim_date FROM turnover
UNION ALL SELECT step, 1, gross_value, claim_date FROM steps WHERE step = 'adjusted' OR (step = 'scope' AND claims > 0 AND NOT in_scope);

CREATE VIEW changes AS
SELECT coalesce(COLUMNS(*), 0) FROM (
    SELECT
        sum(claims) FILTER (change = 'new') AS new_claims, sum(value) FILTER (change = 'new') AS new_value,
        sum(claims) FILTER (change = 'new' AND claim_date > {today}) AS future_claims,
        sum(claims) FILTER (change = 'retracted') AS retracted_claims, sum(value) FILTER (change = 'retracted') AS retracted_value,
        sum(claims) FILTER (change = 'replaced') AS replaced_claims, sum(value) FILTER (change = 'replaced') AS replaced_value,
        sum(claims) FILTER (change = 'adjusted') AS adjusted_claims, sum(value) FILTER (change = 'adjusted') AS adjustment_value,
        sum(claims) FILTER (change = 'scope') AS claims_leaving_scope, sum(value) FILTER (change = 'scope') AS value_leaving_scope
    FROM changed_claims
), (
    SELECT count(*) FILTER (WHERE sign > 0) AS new_reverts, count(*) FILTER (WHERE sign < 0) AS retracted_reverts
    FROM (SELECT sum(sign) AS sign FROM revert_sides WHERE target IS NOT NULL GROUP BY id, claim_id, timestamp, price)
);
