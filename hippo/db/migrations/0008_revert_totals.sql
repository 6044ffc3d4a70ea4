-- Canonical reverts by what they point at, so that `quality.summary` needs no pass over them. Scope is a join.
CREATE TABLE ledger.revert_totals (
    claim_status text NOT NULL CHECK (claim_status IN ('canonical', 'conflicted', 'invalid', 'orphan')),
    npi text COLLATE "C" NOT NULL,  -- empty unless the claim is canonical
    reverts bigint NOT NULL,
    before_claim bigint NOT NULL,
    repeats bigint NOT NULL,
    from_revision integer NOT NULL,
    to_revision integer NOT NULL DEFAULT ledger.open_end(),
    PRIMARY KEY (to_revision, npi, claim_status)
);

CREATE VIEW ledger.viewed_revert_totals AS
SELECT * FROM ledger.revert_totals
WHERE from_revision <= (SELECT analytics.viewed_revision()) AND to_revision > (SELECT analytics.viewed_revision());

CREATE OR REPLACE VIEW quality.summary AS
SELECT * FROM quality.record_findings
UNION ALL
SELECT 'reverts', finding, detail, sum(marked)::bigint
FROM ledger.viewed_revert_totals LEFT JOIN ledger.viewed_pharmacies AS pharmacy USING (npi),
LATERAL (
    SELECT CASE
        WHEN claim_status <> 'canonical' THEN claim_status WHEN chain IS NULL THEN 'out_of_scope' ELSE 'in_scope'
    END AS target
) AS scope,
LATERAL (VALUES
    ('revert_targets', target, reverts), ('before_claim', '', before_claim), ('repeat', '', repeats)
) AS marks (finding, detail, marked)
WHERE marked > 0
GROUP BY finding, detail
UNION ALL
SELECT 'pharmacies', 'failed_luhn_check', '', count(*)
FROM (SELECT npi FROM ledger.viewed_pharmacies UNION SELECT npi FROM ledger.viewed_pharmacy_totals) AS known
WHERE NOT quality.passes_luhn(npi)
HAVING count(*) > 0;

-- The summary checks every pharmacy, and a loop is several times as quick as a subquery. The implied prefix 80840 adds 24.
CREATE OR REPLACE FUNCTION quality.passes_luhn(npi text) RETURNS boolean
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE AS $$
DECLARE
    doubled text := translate(npi, '0123456789', '0246813579');
    total integer := 24;
BEGIN
    FOR place IN 1..9 BY 2 LOOP
        total := total + substr(doubled, place, 1)::integer + substr(npi, place + 1, 1)::integer;
    END LOOP;
    RETURN total % 10 = 0;
END $$;

-- For `analytics.revert_activity` over a period.
CREATE INDEX reverts_by_date ON ledger.reverts (((timestamp AT TIME ZONE 'UTC')::date));

-- The totals of the revisions that exist already.
DO $$
BEGIN
    FOR revision IN 1..(SELECT count(*) FROM ledger.revisions) LOOP
        PERFORM set_config('hippo.revision', revision::text, true);
        WITH counted AS (
            SELECT
                CASE WHEN claim.id IS NULL THEN target ELSE 'canonical' END AS claim_status, coalesce(npi, '') AS npi,
                count(*) AS reverts, count(*) FILTER (WHERE before_claim) AS before_claim,
                count(*) FILTER (WHERE repeat) AS repeats
            FROM quality.revert_relationships LEFT JOIN ledger.viewed_claims AS claim ON claim.id = claim_id
            GROUP BY 1, 2
        ),
        closed AS (
            UPDATE ledger.revert_totals SET to_revision = revision
            WHERE to_revision = ledger.open_end() AND (claim_status, npi, reverts, before_claim, repeats) NOT IN (TABLE counted)
            RETURNING 1
        )
        INSERT INTO ledger.revert_totals
        SELECT *, revision FROM (
            TABLE counted
            EXCEPT
            SELECT claim_status, npi, reverts, before_claim, repeats FROM ledger.revert_totals WHERE to_revision = ledger.open_end()
        ) AS changed
        WHERE (SELECT count(*) FROM closed) >= 0;  -- closes first, to free the key
    END LOOP;
    PERFORM set_config('hippo.revision', '', true);
END $$;
