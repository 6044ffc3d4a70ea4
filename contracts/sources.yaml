# What Hippo accepts of a new file. hippo/sources/validation defines the types.
# A file stays under the contract that admitted it, which is retained with it. So a change that gives other records for
# the same bytes needs a new `version`, and a key under `reading` whose default is the old behaviour.
version: 3

# A source without `suffixes` takes those of every format in hippo/sources/formats.py.
sources:
  pharmacies:
    aliases: {
      id: npi,
      effective from: effective_from, effective-from: effective_from, effectivefrom: effective_from,
      effective_date: effective_from, effective date: effective_from, effective-date: effective_from, effectivedate: effective_from,
      effective to: effective_to, effective-to: effective_to, effectiveto: effective_to,
    }
    fields:
      npi: npi
      chain: text
      effective_from: optional_date
      effective_to: optional_date
  claims:
    fields:
      id: uuid
      npi: npi
      ndc: ndc
      price: non_negative_decimal
      quantity: positive_decimal
      timestamp: timestamp
  reverts:
    fields:
      id: uuid
      claim_id: uuid
      timestamp: timestamp
  nadac:
    suffixes: [.csv, .tsv, .txt, .xlsx, .parquet]
    # CMS's headings. Only their letters and digits count.
    aliases:
      NADAC Per Unit: per_unit
      Effective Date: effective_date
      As of Date: as_of_date
      NDC Description: description
      Classification for Rate Setting: classification
      Corresponding Generic Drug NADAC Per Unit: generic_per_unit
      Corresponding Generic Drug Effective Date: generic_effective_date
    fields:
      ndc: ndc
      per_unit: positive_decimal
      effective_date: date
      as_of_date: date  # or in a title above the header
      description: optional_text
      pricing_unit: optional_text
      classification: optional_text
      otc: optional_flag
      generic_per_unit: optional_positive_decimal
      generic_effective_date: optional_date

reading:
  netting: true                # IDs and keys compare values, a claim's date is as written, and rows are netted
  years: [1990, 2099]          # in UTC; any other is out of range
  utc_suffix: true             # 2024-02-03 09:18:26 UTC
  twelve_digit_ndc: true       # with a leading zero
  codes_with_point: true       # 1234567893.0 in a table, as pandas writes it
  joined_files: true           # a byte order mark between records is skipped
  refuse_other_shapes: true    # a file fails if none of its records has even half of its fields valid
  all_workbook_dialects: true  # strict OOXML, odd styles; a number of over 15 digits is not exact
  one_workbook_reader: true    # which also sees errors, formulas, merged cells and rows on a further sheet
  refuse_ambiguous_files: true # two decimal marks, a cut last cell, narrow floats, a column that no JSON record has
  named_causes: true           # spreadsheet_error, excel_serial_date, needs_empty_values, needs_overpunch
  codes_with_zeros: true       # 1234567893.000 as an NPI or NDC, and 1.0 as the status 1
  spaced_offset: true          # 2024-02-03 09:18:26 -0600
  python_time_zones: true      # applied from the database that a feed file is checked against
  partition_folders: true      # a folder such as FILLED=2025-03-01 stands for a column
  zoned_days: true             # a feed's Parquet timestamp with a zone gives the day in that zone, not in UTC

# Files and folders that are skipped and counted. Any other file must be readable.
skipped_names: [
  ".*", "*.md", "*.crc", "*.tmp", "*.part", "*.filepart",
  # Hidden on Windows and macOS
  "~$*", Thumbs.db, desktop.ini, __MACOSX,
  # Markers and uncommitted work of Spark, Hadoop, Hive, Glue and Databricks
  _SUCCESS, _SUCCESS.*, _temporary, _temporary_*, _committed_*, _started_*, "*_$folder$", "*._COPYING_", _logs,
  _spark_metadata, _metadata, _common_metadata, __magic, __magic_job-*, _tmp.*, _task_tmp.*, _SCRATCH*,
]

limits:
  record_characters: 1048576
  nesting: 64
  gzip_ratio: 200
  pharmacy_file_bytes: 268435456
