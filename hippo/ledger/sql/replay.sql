-- name: any_feed
SELECT feed FROM files WHERE feed <> 'default' LIMIT 1;

-- name: known_ids
SELECT DISTINCT id FROM occurrences WHERE id = ANY({ids}::uuid[]);
