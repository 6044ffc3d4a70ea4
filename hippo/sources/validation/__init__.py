"""Columns of text to typed columns, and a reason for each wrong value. Every format goes through the same rules."""
