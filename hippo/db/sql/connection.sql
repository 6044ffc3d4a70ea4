-- name: pin_settings
-- No result may depend on the server's or the role's defaults. LOCAL, because PgBouncer shares sessions.
SET LOCAL search_path = ledger, evidence;
SET LOCAL TimeZone = 'UTC';
SET LOCAL DateStyle = 'ISO, YMD';
SET LOCAL jit = off;
-- Sorts are quickest while each run fits the processor's cache; hash tables want room.
SET LOCAL work_mem = '5MB';
SET LOCAL hash_mem_multiplier = 24;
SET LOCAL lock_timeout = {lock_timeout};
SET LOCAL hippo.revision = {revision};
-- The transaction of a client that was killed, or has vanished, ends and frees its locks. Windows can't do the last.
SET LOCAL tcp_keepalives_idle = 30;
SET LOCAL tcp_keepalives_interval = 10;
SET LOCAL tcp_keepalives_count = 3;
SELECT set_config('client_connection_check_interval', '2s', true) WHERE version() !~* 'windows|mingw|msvc|visual c';
