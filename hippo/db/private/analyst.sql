-- The analyst reads what the reader does, and builds in a schema of its own. dbt's incremental models need TEMPORARY.
GRANT hippo_reader TO hippo_analyst;
CREATE SCHEMA IF NOT EXISTS models AUTHORIZATION hippo_analyst;
DO $$ BEGIN EXECUTE format('GRANT TEMPORARY ON DATABASE %I TO hippo_analyst', current_database()); END $$;
