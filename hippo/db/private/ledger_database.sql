-- What only a superuser can set in a ledger's database. The migrations grant the rights on tables.
DO $$
DECLARE
    routine regprocedure;
BEGIN
    EXECUTE format('GRANT CONNECT, TEMPORARY ON DATABASE %I TO hippo_writer', current_database());
    EXECUTE format('GRANT CONNECT ON DATABASE %I TO hippo_reader', current_database());

    -- By default anyone may store large objects, write to the WAL, or take the lock that publication waits for.
    FOR routine IN
        SELECT oid FROM pg_proc WHERE proname ~ '^(lo_|lowrite$|pg_logical_emit_message$|pg_(try_)?advisory_)'
    LOOP
        EXECUTE format('REVOKE EXECUTE ON FUNCTION %s FROM PUBLIC', routine);
    END LOOP;
    FOR routine IN SELECT oid FROM pg_proc WHERE proname ~ '^pg_(try_)?advisory_' LOOP
        EXECUTE format('GRANT EXECUTE ON FUNCTION %s TO hippo_owner, hippo_writer', routine);
    END LOOP;
END $$;

REVOKE ALL ON SCHEMA public FROM PUBLIC;
