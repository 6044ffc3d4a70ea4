-- Run once, by psql, when Compose's PostgreSQL volume is new. It makes what the private cluster has.
\getenv owner POSTGRES_OWNER_PASSWORD
\getenv writer POSTGRES_WRITER_PASSWORD
\getenv reader POSTGRES_READER_PASSWORD
\getenv prefect POSTGRES_PREFECT_PASSWORD
\getenv airflow POSTGRES_AIRFLOW_PASSWORD

CREATE ROLE hippo_owner LOGIN PASSWORD :'owner';
CREATE ROLE hippo_writer LOGIN PASSWORD :'writer';
CREATE ROLE hippo_reader LOGIN PASSWORD :'reader';
CREATE ROLE prefect LOGIN PASSWORD :'prefect';
CREATE ROLE airflow LOGIN PASSWORD :'airflow';

CREATE DATABASE hippo OWNER hippo_owner;
CREATE DATABASE prefect OWNER prefect;
CREATE DATABASE airflow OWNER airflow;
REVOKE ALL ON DATABASE hippo, prefect, airflow FROM PUBLIC;

\include_relative private/roles.sql
\connect hippo
\include_relative private/ledger_database.sql
