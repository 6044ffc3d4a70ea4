# Contract 1, under which Hippo 0.2 admitted files. Their ledgers verify and rebuild through it, so it never changes.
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

limits:
  record_characters: 1048576
  nesting: 64
  gzip_ratio: 200
  pharmacy_file_bytes: 268435456
