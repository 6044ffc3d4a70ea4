-- name: rewrite_table
SELECT evidence.rewrite_invalid_records();
