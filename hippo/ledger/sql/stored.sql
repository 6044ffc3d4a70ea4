-- name: no_rows
SELECT * FROM ({records}) AS records LIMIT 0;
