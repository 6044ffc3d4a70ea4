"""Which of a folder's files a feed takes."""

from pathlib import Path

import pytest

from hippo.errors import SourceError
from hippo.settings import Settings
from hippo.sources.discover import Discovery
from hippo.sources.selection import Selection, split_pattern
from tests.support.ledger import write

NAMES = ["a.txt", "B.TXT", "c.pdf", "old/d.txt", "old/2024/e.txt", "feed.yaml"]


def discover(folder, files, control_file=None):
    found, (root, pattern) = Discovery(), split_pattern(f"{folder}/{files}")
    found.add_directory(Settings(home=folder / "home"), "claims", root, "acme", Selection(pattern, control_file))
    return {Path(file.path).name: file.control for file in found.files.values()}, found.notes


@pytest.mark.parametrize(
    ("files", "taken", "left_out"),
    [("*.txt", "B a", 2), ("**/*.txt", "B a d e", 1), ("*/?.txt", "d", 4), ("old/*/*", "e", 1), ("*.csv", "", 4)],
)
def test_a_pattern_takes_some_files_and_counts_the_others(tmp_path, files, taken, left_out):
    for name in NAMES:
        write(tmp_path / name, "x")
    found, (note,) = discover(tmp_path, files)
    assert " ".join(sorted(name[0] for name in found)) == taken
    assert note.endswith(f"left out: {left_out}.")


@pytest.mark.parametrize("files", ["", "*.txt", "a.txt"])
def test_a_control_file_comes_with_its_data_file(tmp_path, files):
    write(tmp_path / "a.txt", "x")
    write(tmp_path / "A.CTL", "1")
    assert discover(tmp_path, files, "{stem}.ctl") == ({"a.txt": b"1"}, [])


@pytest.mark.parametrize("files", ["", "*.parquet", "**/*.parquet"])
@pytest.mark.parametrize(("log", "table"), [("_delta_log/0.json", "Delta"), (".hoodie/1.commit", "Hudi")])
def test_a_table_with_a_log_is_refused_whatever_the_pattern(tmp_path, files, log, table):
    write(tmp_path / log, "{}")
    with pytest.raises(SourceError, match=f"holds a {table} table"):
        discover(tmp_path, files)
