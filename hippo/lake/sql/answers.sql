-- name: confine
SET allowed_paths = {paths};
SET allowed_directories = [{folder}];
SET enable_external_access = false;
SET lock_configuration = true;
