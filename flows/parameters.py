"""What Prefect's and Airflow's trigger forms say about each field of a `RunRequest`."""

DESCRIPTIONS = {
    "pharmacy_dirs": "Folders of pharmacy files, relative to the input root. Together they are one complete snapshot.",
    "claim_dirs": "Folders of claim files. With no source named, the run reads pharmacies, claims and reverts.",
    "revert_dirs": "Folders of revert files, relative to the input root.",
    "sample": "Publish the synthetic sample in place of any folder.",
    "archive": "A .tar.gz, relative to the input root, that holds the three folders.",
    "export": "Write the revision's CSV and JSON files.",
    "parquet": "Write Parquet files beside the CSVs.",
    "accept_anomalies": "Publish even if the run would be held for an anomaly. The revision records this.",
    "replace": "Known paths whose new bytes replace the published version.",
    "pharmacy_files": "When pharmacy files overlap: keep the last by name (latest), or all of them (union).",
}
