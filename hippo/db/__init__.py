"""Connections, roles, migrations and the private cluster."""
