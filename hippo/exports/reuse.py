"""Copy the months that haven't changed from an earlier export, so that an export costs by what was delivered."""

import json
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from typing import IO

from hippo.db.connection import transaction
from hippo.db.migrate import MIGRATIONS
from hippo.db.statements import Statements
from hippo.errors import HippoError
from hippo.exports.tables import Piece, describe_piece, header, piece_path, write_csv
from hippo.settings import Settings

SQL = Statements(__file__)


def write_csv_reusing(settings: Settings, revision: int, name: str, target: Path) -> list[Piece]:
    values = {"view": name, "revision": revision, "software": f"{version('hippo-pipeline')}, schema {len(MIGRATIONS)}"}
    with transaction(settings) as db:
        earlier = SQL.all(db, "earlier_pieces", **values)
    ready = []
    if any(row["unchanged"] and row["rows"] for row in earlier):
        with (
            suppress(KeyError, HippoError),
            settings.output_store().open(f"{earlier[0]['revision']}/{target.name}") as stream,
        ):
            stream.read(len(header(name)))
            for row in earlier:
                piece = Piece(*(row[field] for field in Piece._fields))
                _cut(stream, piece.bytes, piece_path(target, piece.month))
                # The checksum is the database's: whoever changed the file may have changed its manifest too.
                if row["unchanged"] and describe_piece(target, piece.month, piece.rows) == piece:
                    ready.append(piece)
    pieces = write_csv(settings, revision, name, target, ready=ready)
    with transaction(settings) as db:
        SQL.run(db, "remember", pieces=json.dumps([piece._asdict() for piece in pieces], default=str), **values)
    return pieces


def _cut(stream: IO[bytes], size: int, path: Path) -> None:
    with path.open("wb") as file:
        while left := size - file.tell():
            if not file.write(stream.read(min(left, 2**20))):
                return
