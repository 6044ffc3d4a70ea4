"""What a revision is written out as: CSV, JSON, Parquet and the report page."""
