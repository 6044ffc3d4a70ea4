"""Write an analytics view as typed Parquet. Decimals go from text to DECIMAL, never through a float."""

from pathlib import Path

import duckdb

from hippo.errors import TransientError
from hippo.exports.catalog import CATALOG
from hippo.exports.tables import Piece, write_csv
from hippo.settings import Settings

_TYPES = {
    "boolean": "BOOLEAN",
    "code": "VARCHAR",
    "count": "BIGINT",
    "date": "DATE",
    "decimal": "DECIMAL(38,6)",
    "rate": "DECIMAL(10,9)",
    "text": "VARCHAR",
    "timestamp": "TIMESTAMPTZ",
    "uuid": "VARCHAR",  # Redshift and older Trino can't read Parquet's UUID type
}


def write_parquet(settings: Settings, revision: int, name: str, target: Path) -> list[Piece]:
    text = target.with_suffix(".text")
    pieces = write_csv(settings, revision, name, text, guard_formulas=False)
    columns = {column: _TYPES[described.type] for column, described in CATALOG.views[name].columns.items()}
    dialect = {"header": True, "auto_detect": False, "delimiter": ",", "quotechar": '"', "escapechar": '"'}
    try:
        with duckdb.connect(config={"autoinstall_known_extensions": False, "threads": 1}) as engine:
            table = engine.read_csv(str(text), columns=columns, **dialect)  # type: ignore[arg-type]
            table.write_parquet(str(target), compression="zstd")
    except duckdb.IOException:
        raise TransientError(f"Couldn't write {target.name}. Check the disk, then run the command again.") from None
    text.unlink()
    return pieces
