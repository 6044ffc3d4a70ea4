-- name: any_feed
SELECT feed FROM files WHERE feed <> 'default' LIMIT 1;

-- name: ids_in_fields
SELECT DISTINCT named FROM occurrences, unnest(ARRAY[fields ->> 'id', fields ->> 'claim_id']) AS named
WHERE id = ANY({ids}::uuid[]) AND named <> '';

-- name: digests
SELECT DISTINCT
    digest(reason, fields) AS new,
    digest(reason, fields || jsonb_strip_nulls(jsonb_build_object(
        'id', unkeyed -> (fields ->> 'id'), 'claim_id', unkeyed -> (fields ->> 'claim_id')
    ))) AS old
FROM occurrences, (SELECT {unkeyed}::jsonb AS unkeyed OFFSET 0) AS given
WHERE id = ANY({ids}::uuid[]);
