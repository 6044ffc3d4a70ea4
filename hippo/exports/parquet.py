"""Write an analytics view as typed Parquet. Decimals go from text to DECIMAL, never through a float."""

from pathlib import Path

from hippo.db.engine import Rows, open_engine
from hippo.exports.queries import open_csv
from hippo.exports.tables import CsvWriter
from hippo.settings import Settings


def write_parquet(settings: Settings, revision: int, view: str, target: Path) -> int:
    """Returns the number of rows."""
    text = target.with_suffix(".text")
    whole = CsvWriter(settings, revision, guard_formulas=False).write({view: text})[view].whole
    with open_engine(target.parent.parent, [Rows(whole.rows, whole.bytes)]) as engine:
        engine.execute("SET threads = 1; SET preserve_insertion_order = true")  # for the same bytes every time
        open_csv(engine, view, text)
        engine.view(view).write_parquet(str(target), compression="zstd")
    text.unlink()
    return whole.rows
