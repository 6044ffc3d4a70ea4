"""A Parquet file, or a folder of them, read by embedded DuckDB."""

import glob
import re
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path
from threading import Event
from typing import Any

import duckdb
import pyarrow as pa

from hippo.errors import ConfigError, TransientError
from qa.config import QaSettings
from qa.sql import literal, quote, render, term
from qa.tables.base import KeyProof, QueryRefused, Table, TableProblem, missing_table, near_matches, unreadable_table
from qa.tables.hashes import hashes_differ

_PARTS = "[!._]*"


class ParquetTable(Table):
    engine = "duckdb"

    def __init__(self, db: duckdb.DuckDBPyConnection, source: Path, files: list[Path]) -> None:
        layout = {"partitions": _partitions(source, files), "folder_length": len(str(source))}
        _with_files(db, files).execute(render("parquet_view", **layout))
        paths = [glob.escape(str(file)) for file in files]
        if files != [source] and set(files) == {path for path in source.rglob(_PARTS) if path.is_file()}:
            paths = [f"{glob.escape(str(source))}/**/{_PARTS}"]
        reader = term("read_parquet", f"[{', '.join(map(literal, paths))}]", *layout.values())
        super().__init__(str(source), "checked", reader)
        self._db, self._files, self._locked = db, [str(file) for file in files], False
        self.background = ExitStack()

    def execute(self, sql: str) -> Any:
        return self._db.execute(sql)

    def fetch_columns(self, sql: str) -> pa.Table:
        return self._db.sql(sql).to_arrow_table()

    def start_key_proof(self, column: str) -> KeyProof:
        """It runs beside the other checks, which use the cores that its sort leaves idle."""
        db, given_up, thread = _with_files(self._db.cursor(), self._files), Event(), ThreadPoolExecutor(1)
        self.background.enter_context(thread)
        self.background.callback(given_up.set)
        proof = thread.submit(hashes_differ, db, self.reference, self.shape.quoted(column), given_up)
        return lambda rows: proof.result()

    def _read_only(self, sql: str) -> list[Sequence[Any]]:
        if len(self._db.extract_statements(sql)) != 1:
            raise QueryRefused("fail_when must be one condition, with no further statement.")
        if not self._locked:
            self._db.execute("SET allowed_paths = ?", [[*self._files, *map(glob.escape, self._files)]])
            self._db.execute("SET enable_external_access = false; SET lock_configuration = true")
            self._locked = True
        return list(self._db.execute(sql).fetchall())

    def _fault_of_the_query(self, error: Exception) -> tuple[str, str] | None:
        if isinstance(error, duckdb.Error) and not isinstance(error, duckdb.IOException | duckdb.InterruptException):
            return type(error).__name__, str(error).partition("\n\nLINE ")[0]
        return None


@contextmanager
def open_parquet(directory: str, name: str, input_root: str | None) -> Iterator[Table]:
    folder = confine(directory, input_root)
    source, files = _find(folder, name)
    for file in files:
        confine(str(file), input_root)
    with tempfile.TemporaryDirectory(prefix="hippo-qa-") as spill, _errors(str(source)), embedded(spill) as db:
        table = ParquetTable(db, source, files)
        with table.background:
            yield table


def _partitions(source: Path, files: list[Path]) -> dict[str, dict[str, str]]:
    """For each column that folders below the table's own name: as SQL, its name and the pattern for its value."""
    folders = {folder for file in files for folder in file.relative_to(source).parts[:-1] if "=" in folder}
    return {
        quote(name): {"name": literal(name.lower()), "pattern": literal(f"/{re.escape(name)}=([^/]*)/")}
        for name in sorted({folder.partition("=")[0] for folder in folders})
    }


def months_in(directory: str, patterns: Iterable[str], input_root: str | None) -> list[str]:
    """The sub-versions of the tables in a folder. Each pattern is a table's name, with `{sub_version}` in it."""
    folder = confine(directory, input_root)
    names = [path.name.removesuffix(".parquet") for path in folder.iterdir()] if folder.is_dir() else []
    # The longest first, because tmp_int_combined_raw_2026_01 isn't int_combined's table of raw_2026_01.
    shapes = ["(.+)".join(map(re.escape, each.split("{sub_version}"))) for each in sorted(patterns, key=len)[::-1]]
    found = (next(filter(None, (re.fullmatch(shape, name) for shape in shapes)), None) for name in names)
    return sorted({match[1] for match in found if match and match.groups()})


def _with_files(db: duckdb.DuckDBPyConnection, files: Sequence[Path | str]) -> duckdb.DuckDBPyConnection:
    return db.execute("SET VARIABLE files = ?", [[glob.escape(str(file)) for file in files]])


def embedded(spill_folder: str) -> duckdb.DuckDBPyConnection:
    db = duckdb.connect(
        config={
            "memory_limit": f"{QaSettings.load().qa_memory_mb}MiB",
            "temp_directory": spill_folder,
            "enable_external_file_cache": False,
            "autoinstall_known_extensions": False,
        }
    )
    # The files are local, so fetching ahead only copies them once more.
    return db.execute("SET enable_progress_bar = false; SET GLOBAL disable_parquet_prefetching = true")


def confine(path: str, input_root: str | None) -> Path:
    if "://" in path or "://" in (input_root or ""):
        raise ConfigError("parquet_dir must be a local folder. For tables on S3, use a Trino connection.")
    if input_root is None:
        return Path(path).expanduser().resolve()
    root = Path(input_root).expanduser().resolve()
    resolved = (root / path).resolve()
    if not resolved.is_relative_to(root):
        raise ConfigError(f"{path} is outside the input root {root}. Move it there, or set HIPPO_INPUT_DIR.")
    return resolved


def _find(folder: Path, name: str) -> tuple[Path, list[Path]]:
    file, parts = folder / f"{name}.parquet", folder / name
    if file.exists() and parts.is_dir():
        raise ConfigError(f"{folder} holds both {file.name} and {name}/. Remove the one that is out of date.")
    if file.is_file():
        return file, [file]
    source = file if file.is_dir() else parts
    if not source.is_dir():
        if not folder.is_dir():
            raise missing_table(str(file), f" {folder} isn't a folder.")
        raise missing_table(str(file), near_matches(file.name, (path.name for path in folder.iterdir())))
    if files := list(_parts(source)):
        return source, files
    raise TableProblem("empty_table", f"{source} holds no files.")


def _parts(folder: Path) -> Iterator[Path]:
    """As Hive reads a table: every file, since Trino writes them without a suffix, but for markers like _SUCCESS."""
    for path in sorted(folder.iterdir()):
        if not path.name.startswith((".", "_")):
            yield from _parts(path) if path.is_dir() else [path]


@contextmanager
def _errors(name: str) -> Iterator[None]:
    try:
        yield
    except duckdb.OutOfMemoryException:
        raise ConfigError(f"DuckDB ran out of memory on {name}. Raise HIPPO_QA_MEMORY_MB.") from None
    except duckdb.IOException:
        raise TransientError(f"DuckDB couldn't read {name}. Check the disk and its permissions.") from None
    except duckdb.Error as error:
        raise unreadable_table(name, type(error).__name__) from None
