"""A database for each test, on one private PostgreSQL for the process."""

from functools import cached_property
from uuid import uuid4

import psycopg

from hippo.db import idle
from hippo.db.migrate import migrate
from hippo.settings import Settings

# CREATE DATABASE copies all but the rights on the database itself.
_COPY_RIGHTS = "UPDATE pg_database SET datacl = (SELECT datacl FROM pg_database WHERE datname = %s) WHERE datname = %s"


class Databases:
    def __init__(self, cluster, folder):
        self._cluster, self._folder = cluster, folder
        self._admin = psycopg.connect(cluster.url("admin", "postgres"), autocommit=True)

    def empty(self):
        """As an administrator hands it over, with no schema."""
        self._cluster.ensure_database(name := f"test_{uuid4().hex}")
        return name

    def migrated(self):
        template, name = self._template, f"test_{uuid4().hex}"
        self._admin.execute(f"CREATE DATABASE {name} TEMPLATE {template} OWNER hippo_owner")
        self._admin.execute(_COPY_RIGHTS, [template, name])
        return name

    def urls(self, name):
        roles = {"database_url": "writer", "migration_url": "owner", "reader_url": "reader"}
        return {setting: self._cluster.url(role, name) for setting, role in roles.items()}

    def drop(self, name):
        idle.close_all()
        self._admin.execute(f"DROP DATABASE IF EXISTS {name} WITH (FORCE)")

    def close(self):
        self._admin.close()

    @cached_property
    def _template(self):
        migrate(Settings(home=self._folder, **self.urls(name := self.empty())))
        idle.close_all()  # a database that is in use can't be copied
        return name
