"""Runs, evidence, publication and the journal."""
