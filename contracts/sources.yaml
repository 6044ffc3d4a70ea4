# What Hippo accepts. The readers build their checks from this file; hippo/sources/values.py defines the types.
# `version` is recorded with every staged file. Raise it whenever the same bytes would give other records.
version: 1

sources:
  pharmacies:
    suffixes: [.csv, .tsv, .txt, .xlsx, .json, .jsonl, .ndjson]
    aliases: {id: npi}
    fields:
      npi: npi
      chain: text
  claims:
    suffixes: [.json, .jsonl, .ndjson]
    fields:
      id: uuid
      npi: npi
      ndc: ndc
      price: non_negative_decimal
      quantity: positive_decimal
      timestamp: timestamp
  reverts:
    suffixes: [.json, .jsonl, .ndjson]
    fields:
      id: uuid
      claim_id: uuid
      timestamp: timestamp

# Names that are passed over and counted. Any other file must be readable. The last three are hidden files on Windows.
skipped_names: [".*", _SUCCESS, "*.md", "*.crc", "*.tmp", "*.part", "~$*", Thumbs.db, desktop.ini]

limits:
  record_characters: 1048576
  nesting: 64
  gzip_ratio: 200
  pharmacy_file_bytes: 268435456

# A publication is held when a count is above both `more_than` and that `share` of its whole.
holds:
  claims_leaving_scope: {more_than: 100, share: "0.2"}
  untrusted_records: {more_than: 100, share: "0.1"}
