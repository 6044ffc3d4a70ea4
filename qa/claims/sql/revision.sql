-- name: read_only
SET TRANSACTION READ ONLY;
