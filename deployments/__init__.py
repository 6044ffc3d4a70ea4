"""Prefect deployments, and the local stack behind `hippo up`. Only `serve` imports Prefect."""
