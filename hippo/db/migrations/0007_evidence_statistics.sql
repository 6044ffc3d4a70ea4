-- With statistics, the planner knows a large delivery from a small one, and hashes for one and probes for the other.
CREATE OR REPLACE FUNCTION ledger.index_evidence() RETURNS integer
LANGUAGE sql SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET default_statistics_target = 5 AS $$
    ANALYZE (SKIP_LOCKED) evidence.claim_records (file_id, id), evidence.revert_records (file_id, id);
    SELECT brin_summarize_new_values('evidence.claim_records_by_file')
        + brin_summarize_new_values('evidence.revert_records_by_file');
$$;
