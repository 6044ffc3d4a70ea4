-- name: variants
SELECT
    page.kind, page.id, feed, partner_id, variant, valid, reason, digest, since_revision, paths,
    coalesce(
        -(fields ->> 'amount')::numeric,
        CASE WHEN coalesce(fields ->> 'adjustment', fields ->> 'price') ~ '^-?[0-9]{{1,14}}[.][0-9]{{6}}$' THEN coalesce(fields ->> 'adjustment', fields ->> 'price')::numeric END
    ) AS amount,
    (SELECT jsonb_object_agg(key, value) FROM jsonb_each_text(fields - 'id')) AS fields
FROM (
    SELECT kind, id FROM viewed_disputes
    WHERE status = 'conflicted' AND ({id}::uuid IS NULL OR id = {id})
    ORDER BY kind, id
    LIMIT {limit}
) AS page,
LATERAL (SELECT feed, partner_id FROM records WHERE (kind, id) = (page.kind, page.id) LIMIT 1) AS record,
LATERAL (SELECT * FROM quality.conflicts WHERE (kind, id) = (page.kind, page.id) OFFSET 0) AS variant
ORDER BY page.kind, page.id, variant
