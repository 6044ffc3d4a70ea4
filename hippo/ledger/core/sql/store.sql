-- name: unindex
SELECT unindex_empty_records() AS done;

-- name: index
SELECT index_records();

-- name: declare
CREATE TEMPORARY TABLE ended_records (id uuid, file_id integer, position integer) ON COMMIT DROP;
CREATE TEMPORARY TABLE changed_disputes (kind text, id uuid, feed text, status text) ON COMMIT DROP;

-- name: close_versions
ANALYZE ended_records, changed_disputes;

UPDATE disputes SET to_revision = {revision} WHERE to_revision = open_end() AND (id, kind) IN (SELECT id, kind FROM changed_disputes);
INSERT INTO disputes (kind, id, feed, status, from_revision) SELECT *, {revision} FROM changed_disputes WHERE status IS NOT NULL;

UPDATE records SET to_revision = {revision}
WHERE EXISTS (TABLE ended_records) AND to_revision = open_end() AND (id, file_id, position) IN (TABLE ended_records);

-- name: finish
DROP TABLE ended_records, changed_disputes;
