-- name: resolved_in_feeds
SELECT DISTINCT record.id FROM invalid_records AS record JOIN files ON files.id = file_id
WHERE sha256 = ANY({hashes}::text[]) AND feed <> 'default' AND record.id IN (SELECT id FROM resolutions);

-- name: redact
UPDATE invalid_records
SET partner_id = NULL,
    fields = jsonb_strip_nulls(jsonb_build_object('purged', digest(reason, fields), 'unkeyed', {unkeyed}::jsonb -> digest(reason, fields)))
WHERE file_id = ANY(ARRAY(SELECT id FROM files WHERE sha256 = ANY({hashes}::text[]) AND id IN (SELECT file_id FROM admissions)))
  AND fields -> 'purged' IS NULL;

-- name: ids_in_fields
SELECT DISTINCT named FROM occurrences, unnest(ARRAY[fields ->> 'id', fields ->> 'claim_id']) AS named
WHERE id = ANY({ids}::uuid[]) AND named <> '';

-- name: digests
SELECT DISTINCT
    digest(reason, fields) AS new,
    coalesce(fields ->> 'unkeyed', digest(reason, fields || jsonb_strip_nulls(jsonb_build_object(
        'id', unkeyed -> (fields ->> 'id'), 'claim_id', unkeyed -> (fields ->> 'claim_id')
    )))) AS old
FROM occurrences, (SELECT {unkeyed}::jsonb AS unkeyed OFFSET 0) AS given
WHERE id = ANY({ids}::uuid[]);
