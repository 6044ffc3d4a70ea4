"""Prefect flows over the plain steps of `hippo` and `qa`. `settings` and `parameters` import without Prefect."""
