"""Parquet as builds really leave it."""

import pytest

from hippo.errors import ConfigError
from tests.support.qa_builds import rows, without, write_parquet

TABLE = "tmp_int_combined_raw_2026_01"


def check(qa, folder):
    return qa.run("int_combined_raw", parquet_dir=str(folder))


@pytest.mark.parametrize("name", [TABLE, f"{TABLE}.parquet"])
def test_a_folder_of_parts_with_markers_and_without_suffixes(qa, tmp_path, name):
    write_parquet(tmp_path / name / "part-0.parquet", rows(2))
    write_parquet(tmp_path / name / "20260101_000000_00001_abcde", rows(5)[2:])
    (tmp_path / name / "_SUCCESS").touch()
    (tmp_path / name / ".part-0.parquet.crc").write_text("crc")

    checked = check(qa, tmp_path)

    assert (checked.status, checked.result["row_count"]) == ("pass", 5)


def test_partitions_supply_their_column(qa, tmp_path):
    types = without("provider_type")
    for value in ("ASC", "Physician%20Group", "__HIVE_DEFAULT_PARTITION__"):
        write_parquet(tmp_path / TABLE / f"provider_type={value}" / "0.parquet", rows(), types)

    assert check(qa, tmp_path).figures["overview"].keys() == {("ASC",), ("Physician Group",), (None,), ()}


def test_a_parent_folder_is_no_partition_of_the_table(qa, tmp_path, configure):
    configure(checks=[{"name": "own", "checkpoints": "int_combined_raw", "fail_when": "payer_id = '76'"}])
    folder = tmp_path / "payer_id=X" / "env=prod" / "provider_type=DME"
    write_parquet(folder / TABLE / "provider_type=ASC" / "0.parquet", rows(2), without("provider_type"))

    checked = check(qa, folder)

    assert (checked.figures["payers"].keys(), checked.figures["overview"].keys()) == ({("76",)}, {("ASC",), ()})
    assert "env" not in checked.result["table"]["columns"]
    assert len(qa.query(checked.flag("own")["query"])) == 2


def test_a_path_is_neither_sql_nor_a_pattern_nor_a_partition(qa, tmp_path):
    write_parquet(tmp_path / "provider_type=it's a" / f"{TABLE}.parquet", rows(7))
    write_parquet(tmp_path / "provider_type=it's [a]*" / f"{TABLE}.parquet", rows(2))

    checked = check(qa, tmp_path / "provider_type=it's [a]*")

    assert (checked.status, checked.result["row_count"]) == ("pass", 2)


@pytest.mark.parametrize("kept", [0, 200, -4])
def test_a_file_that_is_cut_off_fails(qa, tmp_path, kept):
    path = write_parquet(tmp_path / f"{TABLE}.parquet", rows())
    path.write_bytes(path.read_bytes()[:kept])

    assert list(check(qa, tmp_path).flags) == ["unreadable_table"]


def test_a_missing_file_names_its_neighbours(qa, tmp_path):
    write_parquet(tmp_path / "tmp_int_combined_raw_2026_02.parquet", rows())

    assert "Near matches: tmp_int_combined_raw_2026_02.parquet" in check(qa, tmp_path).flags["missing_table"]
    assert "isn't a folder" in check(qa, tmp_path / "absent").flags["missing_table"]


def test_a_file_beside_a_folder_of_its_name_is_ambiguous(qa, tmp_path):
    write_parquet(tmp_path / f"{TABLE}.parquet", rows())
    (tmp_path / TABLE).mkdir()

    with pytest.raises(ConfigError, match="holds both"):
        check(qa, tmp_path)


def test_paths_are_confined_to_the_input_root(qa, tmp_path):
    outside, root = write_parquet(tmp_path / "outside" / f"{TABLE}.parquet", rows()), tmp_path / "root"
    write_parquet(root / "inside" / outside.name, rows())
    (root / "linked").mkdir()
    (root / "linked" / outside.name).symlink_to(outside)
    qa.settings = qa.settings.model_copy(update={"input_dir": str(root)})

    assert check(qa, "inside").status == "pass"
    for folder in ("../outside", outside.parent, "linked"):
        with pytest.raises(ConfigError, match="outside the input root"):
            check(qa, folder)


@pytest.mark.parametrize("leftover", ["_SUCCESS", "_temporary/0.parquet"])
def test_a_team_s_check_and_its_query_read_a_partitioned_folder(qa, tmp_path, configure, leftover):
    configure(checks=[{"name": "asc", "checkpoints": "int_combined_raw", "fail_when": "provider_type = 'ASC'"}])
    folder, types = tmp_path / "it's [a]*", without("provider_type")
    for part in ("provider_type=ASC/0", "provider_type=ASC/1.parquet", "provider_type=DME/0", leftover):
        write_parquet(folder / TABLE / part, rows(2, provider_id=part), types)

    checked = check(qa, folder)

    assert checked.flags == {"asc": "Rows fail this check in 4 of 6 rows (66.67%)."}
    assert len(qa.query(checked.flag("asc")["query"])) == 4
