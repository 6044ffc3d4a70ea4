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

-- For each claim, the reverts that began (1) or ceased (-1) to apply to it. `cause` is null for one that simply came.
CREATE TABLE revert_causes AS
SELECT target_id AS id, effect, sign, arg_min_null(cause, (cause, file_id)) AS cause, arg_min(file_id, (cause, file_id)) AS file_id
FROM (
    SELECT
        target_id, if(outcome = 'adjustment', 'adjustment', 'reversal') AS effect, sign,
        coalesce(cause, if(sign < 0 AND id IN (SELECT id FROM versions WHERE outcome = 'conflicted'), 'conflicts', NULL)) AS cause,
        coalesce(cause_file, file_id) AS file_id
    FROM (
        SELECT kind, id, file_id, target_id, outcome, 1 AS sign FROM versions WHERE kind = 'reverts'
        UNION ALL
        SELECT kind, id, file_id, target_id, outcome, -1 FROM ended WHERE kind = 'reverts'
    )
    LEFT JOIN id_causes USING (kind, id)
    WHERE outcome IN ('reversal', 'adjustment')
)
GROUP BY ALL;

-- Each claim that did more than simply arrive, as it was and as it is.
CREATE TABLE transitions AS
SELECT
    new.id, new.key, new.feed, new.claim_date, new.timestamp, new.npi, new.ndc, new.quantity, new.partner_id, new.attributes,
    new.price, new.outcome, new.listed, new.late, old.listed AS was_listed, old.outcome AS old_outcome,
    counts(old.outcome) AS counted, counts(new.outcome) AS counts,
    coalesce(old.outcome = 'reversed', false) AS was_reversed, new.outcome = 'reversed' AS is_reversed,
    if(counts(old.outcome), coalesce(old.net_price, old.price), new.price) AS old_price, coalesce(new.net_price, new.price) AS new_price,
    own.cause AS own_cause, coalesce(own.cause_file, new.file_id) AS own_file,
    of_key.cause AS key_cause, of_key.cause_file AS key_file,
    coalesce(next_version.file_id, own.cause_file, new.file_id) AS leaving_file
FROM versions AS new
LEFT JOIN ended AS old USING (place)
LEFT JOIN id_causes AS own ON own.kind = new.kind AND own.id = new.id
LEFT JOIN key_causes AS of_key ON of_key.key = new.key
LEFT JOIN (SELECT id, min(file_id) AS file_id FROM netted_claims GROUP BY id) AS next_version ON next_version.id = new.replaced_by
WHERE new.kind = 'claims' AND (counts(old.outcome) OR counts(new.outcome))
  AND (new.late IS NULL OR new.outcome = 'reversed' OR new.net_price IS NOT NULL);

-- The steps from the one to the other. The pharmacy list applies first.
CREATE TABLE steps AS
WITH steps AS (
    SELECT
        *, 'scope' AS step, 'scope' AS cause, NULL::INTEGER AS file_id, if(sign < 0, was_listed, listed) AS in_scope,
        sign AS claims, sign * was_reversed::INTEGER AS reversed_claims,
        sign * old_price AS gross_value, sign * was_reversed::INTEGER * old_price AS reversed_value
    FROM transitions, (VALUES (-1), (1)) AS sides (sign)
    WHERE counted AND was_listed <> listed
    UNION ALL BY NAME
    SELECT
        *, 'leaves' AS step, coalesce(own_cause, if(outcome IN ('conflicted', 'tied'), 'conflicts', 'replacements')) AS cause,
        leaving_file AS file_id, listed AS in_scope, -1 AS claims, -was_reversed::INTEGER AS reversed_claims,
        -old_price AS gross_value, -was_reversed::INTEGER * old_price AS reversed_value
    FROM transitions WHERE counted AND NOT counts
    UNION ALL BY NAME
    SELECT
        *, 'enters' AS step,
        CASE
            WHEN own_cause IS NOT NULL THEN own_cause
            WHEN old_outcome IN ('replaced', 'tied', 'repeated') THEN coalesce(key_cause, 'replacements')
            WHEN key IN (FROM replaced_keys) THEN 'replacements'
            ELSE if(is_late(claim_date, latest_days.day), 'late_claims', 'new_claims')
        END AS cause,
        if(old_outcome IN ('replaced', 'tied', 'repeated'), coalesce(key_file, own_file), own_file) AS file_id,
        listed AS in_scope, 1 AS claims, 0 AS reversed_claims, price AS gross_value, 0 AS reversed_value
    FROM transitions LEFT JOIN latest_days USING (feed) WHERE counts AND NOT counted AND late IS NULL
    UNION ALL BY NAME
    SELECT
        transitions.*, 'adjusted' AS step, coalesce(if(counted, NULL, own_cause), revert.cause, 'adjustments') AS cause,
        coalesce(revert.file_id, key_file, own_file) AS file_id, listed AS in_scope, 0 AS claims, 0 AS reversed_claims,
        new_price - old_price AS gross_value, (was_reversed AND is_reversed)::INTEGER * (new_price - old_price) AS reversed_value
    FROM transitions
    LEFT JOIN (SELECT id, min(cause) AS cause, arg_max(file_id, sign) AS file_id FROM revert_causes WHERE effect = 'adjustment' GROUP BY id)
        AS revert USING (id)
    WHERE counts AND new_price <> old_price
    UNION ALL BY NAME
    SELECT
        transitions.*, 'reversed' AS step, coalesce(if(counted, revert.cause, own_cause), 'reverts') AS cause,
        coalesce(revert.file_id, key_file, own_file) AS file_id, listed AS in_scope, 0 AS claims, if(is_reversed, 1, -1) AS reversed_claims,
        0 AS gross_value, if(is_reversed, new_price, -old_price) AS reversed_value
    FROM transitions
    LEFT JOIN (FROM revert_causes WHERE effect = 'reversal') AS revert ON revert.id = transitions.id AND revert.sign = if(is_reversed, 1, -1)
    WHERE counts AND was_reversed <> is_reversed
)
SELECT
    step, coalesce({only_cause}, cause) AS cause, file_id, id, feed, claim_date, timestamp, npi, ndc, quantity, partner_id,
    attributes, price, outcome, in_scope, claims, reversed_claims, gross_value, reversed_value
FROM steps;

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
FROM (
    SELECT feed, target, before_claim, repeat, 1 AS sign FROM versions WHERE target IS NOT NULL
    UNION ALL
    SELECT feed, target, before_claim, repeat, -1 FROM ended WHERE target IS NOT NULL
) AS sides
GROUP BY feed, target
HAVING (sum(sign), sum(sign * sides.before_claim::INTEGER), sum(sign * repeat::INTEGER)) <> (0, 0, 0);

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

-- For the revision's summary. A claim that leaves and enters with the same values is neither retracted nor new.
CREATE VIEW changes AS
WITH turnover AS (
    SELECT *, outcome = 'replaced' AS replaced
    FROM (
        SELECT *, row_number() OVER (PARTITION BY same_claim, claims ORDER BY id) AS turn
        FROM (
            SELECT *, row(if(cause = 'upgrade', NULL, id), feed, npi, ndc, price, quantity, timestamp) AS same_claim
            FROM steps WHERE step IN ('enters', 'leaves')
        )
    )
    QUALIFY count(*) OVER (PARTITION BY same_claim, turn) = 1
),
entering AS (
    SELECT claims, gross_value, claim_date FROM daily WHERE arrived
    UNION ALL
    SELECT claims, gross_value, claim_date FROM turnover WHERE claims > 0
),
reverts AS (
    SELECT id, sum(sign) AS sign
    FROM (
        SELECT id, claim_id, timestamp, price, 1 AS sign FROM versions WHERE target IS NOT NULL
        UNION ALL
        SELECT id, claim_id, timestamp, price, -1 FROM ended WHERE target IS NOT NULL
    )
    GROUP BY id, claim_id, timestamp, price
)
FROM (
    SELECT
        coalesce(sum(claims), 0)::BIGINT AS new_claims, coalesce(sum(gross_value), 0) AS new_value,
        coalesce(sum(claims) FILTER (WHERE claim_date > {today}), 0)::BIGINT AS future_claims
    FROM entering
),
(
    SELECT
        count(*) FILTER (WHERE NOT replaced) AS retracted_claims, coalesce(-sum(gross_value) FILTER (WHERE NOT replaced), 0) AS retracted_value,
        count(*) FILTER (WHERE replaced) AS replaced_claims, coalesce(-sum(gross_value) FILTER (WHERE replaced), 0) AS replaced_value
    FROM turnover WHERE claims < 0
),
(SELECT count(*) AS adjusted_claims, coalesce(sum(gross_value), 0) AS adjustment_value FROM steps WHERE step = 'adjusted'),
(
    SELECT count(*) AS claims_leaving_scope, coalesce(sum(gross_value), 0) AS value_leaving_scope
    FROM steps WHERE step = 'scope' AND claims > 0 AND NOT in_scope
),
(SELECT count(*) FILTER (WHERE sign > 0) AS new_reverts, count(*) FILTER (WHERE sign < 0) AS retracted_reverts FROM reverts);
