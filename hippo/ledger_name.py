"""What events and notifications call a ledger, so that those of several can be told apart."""

import secrets
import socket

from psycopg.conninfo import conninfo_to_dict

from hippo.db.connection import database_url
from hippo.errors import ConfigError
from hippo.settings import Settings


def ledger_name(settings: Settings) -> str:
    """Needs no connection, because a failure to connect is announced too."""
    if settings.ledger_name:
        return settings.ledger_name
    if settings.database_url:
        try:
            address = conninfo_to_dict(database_url(settings, "writer"))
        except ConfigError:
            return "unknown"
        return f"{address.get('host', '')}:{address.get('port', 5432)}/{address.get('dbname', '')}"
    # Stored on first use, because a laptop's host name changes with its network.
    store = settings.store(None, "announced")
    if not (name := store.read("ledger-name")):
        store.create("ledger-name", f"{socket.gethostname()}-{secrets.token_hex(3)}".encode())
    return (name or store.read("ledger-name") or b"").decode()
