"""From source folders to validated records: find the files, retain them, parse them and validate each field."""
