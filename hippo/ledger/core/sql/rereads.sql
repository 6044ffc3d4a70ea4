-- name: several_rules
-- Those of the new files, and of the files that have one of their IDs.
SELECT DISTINCT rules FROM files
WHERE EXISTS (FROM shared_ids) AND feed IN (SELECT feed FROM files WHERE list_contains({files}::INTEGER[], file_id))
  AND file_id IN (FROM new_files UNION ALL SELECT file_id FROM stored UNION ALL SELECT file_id FROM invalid);

-- name: find_doubts
-- Each new row beside each earlier row of its ID that other rules read, and that counts, may count again or was decided on.
CREATE TABLE doubts AS
WITH all_rows AS (
    SELECT kind, id, file_id, place, true AS valid FROM shared_records
    UNION ALL
    SELECT kind, id, file_id, place(file_id, position), false FROM invalid
),
described AS (
    SELECT
        all_rows.*, hash AS rules, rank, is_new,
        NOT retired OR file_now IS NOT NULL OR place IN (SELECT place(file_id, position) FROM decided WHERE seen) AS matters
    FROM all_rows
    JOIN files USING (file_id)
    JOIN (SELECT unnest({names}) AS rules, unnest({hashes}) AS hash) USING (rules)
    LEFT JOIN backing USING (place)
)
SELECT id, new.place AS new_place, new.valid AS new_valid, old.place AS old_place, old.rules, false AS same
FROM described AS new JOIN described AS old USING (kind, id)
WHERE new.is_new AND list_contains({files}::INTEGER[], new.file_id)
  AND (NOT old.is_new OR old.rank < new.rank) AND old.matters AND old.rules <> new.rules;

-- An optional field or a kept column that only one of the two has makes no difference.
CREATE VIEW comparable AS
SELECT
    place, row({required}) AS required, json_merge_patch('{{}}', to_json(struct_pack({optional}))) AS optional,
    coalesce(attributes, '{{}}') AS attributes
FROM shared_records;

UPDATE doubts SET same = true
FROM comparable AS new, comparable AS old
WHERE new.place = new_place AND old.place = old_place AND new.required IS NOT DISTINCT FROM old.required
  AND list_bool_and([true] || [
      (new.optional -> name) = (old.optional -> name) FOR name IN list_intersect(json_keys(new.optional), json_keys(old.optional))
  ] || [
      (new.attributes ->> name) IS NOT DISTINCT FROM (old.attributes ->> name)
      FOR name IN list_intersect(json_keys(new.attributes), json_keys(old.attributes))
  ]);

SELECT DISTINCT file_of(new_place) AS file_id, rules FROM doubts WHERE NOT same ORDER BY ALL;

-- name: compare_valid
UPDATE doubts SET same = true
FROM (SELECT place(file_id, position) AS place, row({content}) AS content FROM reread) AS new,
    (SELECT place, row({content}) AS content FROM shared_records) AS old
WHERE rules = {rules} AND new.place = new_place AND old.place = old_place AND new.content IS NOT DISTINCT FROM old.content;

-- name: compare_invalid
UPDATE doubts SET same = true
FROM reread AS new, invalid AS old
WHERE rules = {rules} AND place(new.file_id, new.position) = new_place AND place(old.file_id, old.position) = old_place
  AND new.reason = old.reason AND json_contains(new.fields, old.fields) AND json_contains(old.fields, new.fields);

-- name: files_in_doubt
SELECT DISTINCT file_of(unnest([new_place, old_place])) AS file_id FROM doubts WHERE NOT same;

-- name: recall
UPDATE doubts SET same = true
FROM (SELECT place(one[1], one[2]) AS one_place, place(other[1], other[2]) AS other_place FROM recalled)
WHERE least(new_place, old_place) = least(one_place, other_place) AND greatest(new_place, old_place) = greatest(one_place, other_place);

-- name: link
-- The newer reading of a row counts if it is valid, and otherwise the older one.
INSERT INTO superseded_rows
SELECT id, file_of(loser), position_of(loser), file_of(winner), position_of(winner), true
FROM (SELECT id, if(new_valid, old_place, new_place) AS loser, if(new_valid, new_place, old_place) AS winner FROM doubts WHERE same);
