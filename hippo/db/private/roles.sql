-- The cluster's own databases are for the superuser alone.
REVOKE ALL ON DATABASE postgres, template1 FROM PUBLIC;

-- A session can override these two. What stops the reader from writing is that it has no right to.
ALTER ROLE hippo_reader SET default_transaction_read_only = on;
ALTER ROLE hippo_reader SET statement_timeout = '60s';
