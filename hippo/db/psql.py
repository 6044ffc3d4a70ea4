"""Hand the terminal over to psql."""

import os
import shutil
from typing import NoReturn

from psycopg.conninfo import conninfo_to_dict, make_conninfo

from hippo.db.cluster import program
from hippo.db.migrate import ready_url
from hippo.settings import Settings


def become_psql(settings: Settings, arguments: list[str]) -> NoReturn:
    url = ready_url(settings, "reader" if settings.has_reader else "writer")
    options = {name: str(value) for name, value in conninfo_to_dict(url).items()}
    environment = dict(os.environ)
    if "password" in options:  # other users can see a command line, but not an environment
        environment["PGPASSWORD"] = options.pop("password")
    if not settings.has_reader:
        environment["PGOPTIONS"] = "-c default_transaction_read_only=on"
    executable = shutil.which("psql") or program(settings, "psql")
    os.execve(executable, ["psql", "--dbname", make_conninfo(**options), *arguments], environment)
