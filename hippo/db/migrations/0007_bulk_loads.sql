-- With statistics, the planner knows a large delivery from a small one, and hashes for one and probes for the other.
CREATE OR REPLACE FUNCTION ledger.index_evidence() RETURNS integer
LANGUAGE sql SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET default_statistics_target = 5 AS $$
    SELECT pg_advisory_xact_lock(hashtext('hippo'), 3);  -- or two runs could each hold one table and wait for the other
    ANALYZE (SKIP_LOCKED) evidence.claim_records (file_id, id), evidence.revert_records (file_id, id);
    SELECT brin_summarize_new_values('evidence.claim_records_by_file')
        + brin_summarize_new_values('evidence.revert_records_by_file');
$$;

-- A key is built in half the time that it takes to fill, so a large first load adds it last. That locks the table,
-- but before the first revision nobody has anything to read. Returns whether the key is gone.
CREATE FUNCTION ledger.drop_claims_key() RETURNS boolean
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF EXISTS (SELECT FROM ledger.revisions) THEN
        RETURN false;
    END IF;
    LOCK ledger.claims NOWAIT;
    ALTER TABLE ledger.claims DROP CONSTRAINT claims_pkey;
    RETURN true;
EXCEPTION WHEN lock_not_available OR dependent_objects_still_exist THEN
    RETURN false;
END $$;

-- Building the key records the table's size, after which `refresh_statistics` would take it for analysed.
CREATE FUNCTION ledger.add_claims_key() RETURNS void
LANGUAGE sql SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET default_statistics_target = 10 AS $$
    ALTER TABLE ledger.claims ADD PRIMARY KEY (id, to_revision);
    ANALYZE ledger.claims;
$$;

REVOKE ALL ON FUNCTION ledger.drop_claims_key(), ledger.add_claims_key() FROM PUBLIC;
