"""Airflow DAGs: task graphs whose tasks call the Prefect flows in-process."""
