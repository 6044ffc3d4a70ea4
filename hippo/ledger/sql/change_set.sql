-- name: declare
-- A replay applies many revisions in one transaction, so the tables may be there already.
SET LOCAL default_statistics_target = 10;
SET LOCAL work_mem = '32MB';  -- the rows that a large delivery sets aside are read several times
SET LOCAL hash_mem_multiplier = 4;
SET LOCAL client_min_messages = warning;

-- Filled from the snapshot: the pharmacies that came, went or changed their chain.
CREATE TEMPORARY TABLE IF NOT EXISTS relisted (npi text COLLATE "C", was_listed boolean, is_listed boolean) ON COMMIT DROP;

-- Filled from the delivery. `offered` asks what the ledger knows of its IDs and match keys;
-- `*_again` are records of an ID that it has met.
CREATE TEMPORARY TABLE IF NOT EXISTS offered (id uuid) ON COMMIT DROP;
CREATE TEMPORARY TABLE IF NOT EXISTS claims_again (LIKE further_claims) ON COMMIT DROP;
CREATE TEMPORARY TABLE IF NOT EXISTS reverts_again (LIKE further_reverts) ON COMMIT DROP;

-- Filled by judging: the IDs that need a verdict, and through which file; `reopened` where a file left or came back.
CREATE TEMPORARY TABLE IF NOT EXISTS contested (kind text, id uuid, reopened boolean, cause_file integer) ON COMMIT DROP;
CREATE TEMPORARY TABLE IF NOT EXISTS verdicts (
    LIKE contested, dispute text, feed text, trusted_file integer, trusted_position integer
) ON COMMIT DROP;
CREATE TEMPORARY TABLE IF NOT EXISTS pairs (id uuid, paired_id uuid) ON COMMIT DROP;

-- The canonical versions that start and end. `cause` is null for an event that simply arrives. `carried_over` marks one
-- that stands as it was, but for its reversal or its pairing.
CREATE TEMPORARY TABLE IF NOT EXISTS claims_closing (id uuid, cause text, cause_file integer, carried_over boolean) ON COMMIT DROP;
CREATE TEMPORARY TABLE IF NOT EXISTS reverts_closing (LIKE claims_closing) ON COMMIT DROP;
CREATE TEMPORARY TABLE IF NOT EXISTS claims_opening ON COMMIT DROP AS
SELECT further_claims.*, cause, cause_file, carried_over FROM further_claims, claims_closing WITH NO DATA;
CREATE TEMPORARY TABLE IF NOT EXISTS reverts_opening ON COMMIT DROP AS
SELECT further_reverts.*, cause, cause_file, carried_over FROM further_reverts, reverts_closing WITH NO DATA;

-- Filled as versions are stored, with signed counts and values. All movements and figures follow from these two.
-- A row without an `id` stands for several claims.
CREATE TEMPORARY TABLE IF NOT EXISTS claim_changes (
    LIKE claims_closing, feed text, claim_date date, unlisted_npi text, reversed boolean DEFAULT false,
    claims bigint, value numeric
) ON COMMIT DROP;
CREATE TEMPORARY TABLE IF NOT EXISTS revert_changes (LIKE reverts_closing, feed text, target_id uuid, reverts integer) ON COMMIT DROP;
CREATE TEMPORARY TABLE IF NOT EXISTS touched_claims (id uuid) ON COMMIT DROP;  -- whose reverts are counted again

TRUNCATE
    relisted, offered, claims_again, reverts_again, contested, verdicts, pairs,
    claims_closing, reverts_closing, claims_opening, reverts_opening, claim_changes, revert_changes, touched_claims;
