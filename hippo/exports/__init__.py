"""What a revision is written out as: CSV, JSON and Parquet."""
