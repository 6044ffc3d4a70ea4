-- name: confine
SET allowed_paths = {paths};
SET allowed_directories = [{folder}];
SET enable_external_access = false;
SET lock_configuration = true;

-- name: kept_columns
SELECT DISTINCT unnest(json_keys(attributes)) AS name FROM claims ORDER BY name;
