-- name: fingerprints
SELECT revision, fingerprint FROM revisions ORDER BY revision;

-- name: entry
SELECT entry FROM revisions WHERE revision = {revision};

-- name: entries
SELECT entry FROM revisions ORDER BY revision;
