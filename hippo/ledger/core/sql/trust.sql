-- Which records are trusted. Most IDs have one row and nothing else, so the statements look only at the others.

-- name: repeats
CREATE TABLE shared_ids AS
SELECT id FROM (SELECT id, false AS known FROM delivered UNION ALL SELECT id, true FROM stored UNION ALL SELECT id, true FROM invalid)
GROUP BY id HAVING count(*) > 1 OR bool_or(known);

-- A delivered row is a repeat when it equals a stored record, or an earlier row of the delivery.
-- A sort key holds a row's values exactly, in a third of the memory.
CREATE TABLE new_repeats AS
SELECT place, line, record
FROM (SELECT place, line, id, create_sort_key(row({content}), 'ASC NULLS LAST') AS content FROM delivered)
JOIN (SELECT place AS record, id, create_sort_key(row({content}), 'ASC NULLS LAST') AS content FROM stored) USING (id, content);

CREATE TABLE shared_rows AS FROM delivered ANTI JOIN new_repeats USING (place) SEMI JOIN shared_ids USING (id);

INSERT INTO new_repeats
SELECT place, line, first_value(place) OVER (PARTITION BY {content} ORDER BY rank, position) AS record
FROM shared_rows JOIN (SELECT file_id, rank FROM files) USING (file_id)
QUALIFY record <> place;

DELETE FROM shared_rows WHERE place IN (SELECT place FROM new_repeats);
CREATE VIEW new_records AS FROM delivered ANTI JOIN new_repeats USING (place);
CREATE VIEW shared_records AS FROM stored UNION ALL BY NAME FROM shared_rows;

-- Each place where one of those records came.
CREATE TABLE sightings AS
SELECT record, place, file_id, rank, counted_before, counts_now, cause
FROM (
    SELECT place AS record, place FROM shared_records
    UNION ALL
    SELECT record, place FROM new_repeats
    UNION ALL
    SELECT record, place FROM (
        SELECT place(of_file_id, unnest(of_positions)) AS record, place(file_id, unnest(positions)) AS place FROM stored_repeats
    ) AS listed
    SEMI JOIN stored ON stored.place = listed.record
)
JOIN files ON file_id = file_of(place);

-- The file that a record counts under, before the revision and after it: its own, or else the earliest that repeats it.
-- `cause` is set where an earlier file that has it leaves or returns.
CREATE TABLE backing AS
SELECT
    record AS place,
    arg_min(sighting.place, turn) FILTER (WHERE counted_before) AS place_before, file_of(place_before) AS file_before,
    arg_min(sighting.place, turn) FILTER (WHERE counts_now) AS place_now, file_of(place_now) AS file_now,
    max(cause) AS cause,
    arg_min(file_id, rank) FILTER (WHERE cause IS NOT NULL) AS reopened_file,
    arg_min(file_id, rank) FILTER (WHERE counts_now AND NOT counted_before) AS arriving_file
FROM (SELECT *, CASE WHEN file_id = file_of(record) THEN 0 ELSE rank END AS turn FROM sightings) AS sighting
GROUP BY record;

SELECT count(*) > 0.8 * (SELECT count(*) FROM delivered) AS mostly_repeats FROM new_repeats;

-- name: copy_new_records
-- Several steps read them, and needn't pass over the repeats each time.
CREATE TABLE few_new_records AS FROM new_records;
CREATE OR REPLACE VIEW new_records AS FROM few_new_records;

-- name: trust
-- The valid and invalid rows that count.
CREATE TABLE present AS
SELECT kind, id, place, feed, true AS valid FROM shared_records JOIN backing USING (place) WHERE file_now IS NOT NULL
UNION ALL
SELECT kind, id, place(file_id, position), feed, false FROM invalid JOIN files USING (file_id) WHERE counts_now;

CREATE TABLE superseded AS
SELECT DISTINCT place(file_id, position) AS place FROM superseded_rows
WHERE place(by_file_id, by_position) IN (SELECT place FROM present);

-- What an operator decided about a row holds for its readings under other rules. An invalid row that has become
-- valid is a new choice, and one that has become invalid can't be kept.
UPDATE decided SET kept = kept OR carried.was_kept, seen = true
FROM (
    SELECT place, bool_or(kept AND place IN (SELECT place FROM shared_records)) AS was_kept
    FROM (
        SELECT place(file_id, position) AS place, place(by_file_id, by_position) AS other FROM superseded_rows
        UNION ALL
        SELECT place(by_file_id, by_position), place(file_id, position) FROM superseded_rows
    )
    JOIN decided ON place(file_id, position) = other
    WHERE seen AND (other IN (SELECT place FROM shared_records) OR place NOT IN (SELECT place FROM shared_records))
    GROUP BY place
) AS carried
WHERE carried.place = place(file_id, position);

-- The rows of the IDs that have several, or an invalid one. An empty kept column makes no other variant.
CREATE TABLE variants AS
WITH remaining AS (FROM present ANTI JOIN superseded USING (place)),
doubtful AS (
    FROM remaining SEMI JOIN (SELECT kind, id FROM remaining GROUP BY ALL HAVING count(*) > 1 OR NOT bool_and(valid)) USING (kind, id)
)
SELECT doubtful.*, variant, rank, coalesce(kept, false) AS kept, coalesce(seen, false) AS seen
FROM doubtful
JOIN files ON files.file_id = file_of(doubtful.place)
LEFT JOIN (
    SELECT place, row({content_but_attributes}, json_merge_patch('{{}}', attributes)::VARCHAR) AS variant
    FROM shared_records SEMI JOIN doubtful USING (place)
) USING (place)
LEFT JOIN decided ON place(decided.file_id, decided.position) = doubtful.place;

-- An ID is trusted when its only variant is valid, or while an operator has seen all its variants and kept one.
CREATE TABLE verdicts AS
SELECT
    kind, id, min(feed) AS feed,
    CASE
        WHEN bool_and(valid) AND count(DISTINCT variant) = 1 THEN NULL
        WHEN count(DISTINCT variant) FILTER (WHERE kept) = 1 AND bool_and(seen) THEN 'resolved'
        WHEN bool_or(valid) THEN 'conflicted'
        ELSE 'invalid'
    END AS status,
    arg_max(place, (kept, rank, place)) AS chosen
FROM variants
GROUP BY kind, id;

CREATE TABLE untrusted AS
SELECT place, 'withdrawn' AS outcome FROM backing WHERE file_now IS NULL
UNION ALL
SELECT place, 'superseded' FROM superseded SEMI JOIN (FROM present WHERE valid) USING (place)
UNION ALL
SELECT place, CASE status WHEN 'conflicted' THEN 'conflicted' WHEN 'resolved' THEN 'overruled' ELSE 'superseded' END
FROM variants JOIN verdicts USING (kind, id)
WHERE valid AND (status = 'conflicted' OR place <> chosen);

-- name: id_causes
-- Why the trust of a candidate's ID changed, if an earlier file left or returned, and through which file.
-- This runs once `outcomes.sql` has gathered the `candidates`.
CREATE TABLE id_causes AS
SELECT kind, id, max(cause) AS cause, coalesce(min(reopened_file), min(arriving_file)) AS cause_file
FROM (
    SELECT kind, id, cause, reopened_file, arriving_file FROM shared_records SEMI JOIN candidates USING (id) JOIN backing USING (place)
    UNION ALL
    SELECT kind, id, cause, if(cause IS NULL, NULL, file_id), if(counts_now AND NOT counted_before, file_id, NULL)
    FROM invalid JOIN files USING (file_id)
)
GROUP BY kind, id;
