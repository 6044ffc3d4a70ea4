"""A build's five checkpoints share one folder, and two builds never do."""

import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from hippo.storage import open_store
from qa.builds import find_build, payer_filter
from qa.config import CHECKPOINTS
from qa.request import QaRequest


@pytest.fixture(params=["folder", "s3"])
def store(request, tmp_path):
    return open_store(str(tmp_path) if request.param == "folder" else f"{request.getfixturevalue('s3_url')}/qa")


def folder(store, checkpoint, new_id="new", **parameters):
    return find_build(store, QaRequest.parse(checkpoint=checkpoint, **{"version": "v2_4"} | parameters), new_id).folder


def test_only_the_first_writer_creates_a_key(store):
    assert [store.create("a/b", content) for content in (b"first", b"second")] == [True, False]
    assert store.read("a/b") == b"first"


def test_checkpoints_that_start_at_once_agree_and_months_do_not_mix(tmp_path):
    # Not on moto, whose conditional write isn't atomic across its threads.
    store, months = open_store(str(tmp_path)), [f"2026_0{month}" for month in range(1, 5)]

    with ThreadPoolExecutor(20) as threads:
        started = {
            month: [threads.submit(folder, store, name, sub_version=month, build_id="b") for name in CHECKPOINTS]
            for month in months
        }

    folders = [{each.result() for each in checkpoints} for checkpoints in started.values()]
    assert [len(of_month) for of_month in folders] == [1] * 4
    assert len(set.union(*folders)) == 4


def test_every_part_of_a_build_s_identity_gives_another_folder(store):
    differences = [{}, {"build_id": "c"}, {"sub_version": "x"}, {"schema_name": "x"}, {"provider_types": ["ASC"]}]

    folders = {folder(store, "int_combined", **{"build_id": "b"} | difference) for difference in differences}

    assert len(folders) == len(differences)
    assert all(re.fullmatch(r"cld_v2_4_all_\d{8}T\d{6}Z", name) for name in folders)


def test_without_an_id_the_first_checkpoint_starts_a_build_and_the_others_join(store):
    alone = folder(store, "int_combined")
    assert folder(store, "int_combined_raw") == alone

    first, second = (folder(store, "rate_object_space", new_id) for new_id in ("run-1", "run-2"))

    assert len({alone, first, second}) == 3
    assert folder(store, "rate_object_space", "run-1") == first, "a retry"
    assert folder(store, "int_combined") == second
    assert folder(store, "int_combined", sub_version="2026_02") not in (alone, first, second)


def test_the_order_of_filters_does_not_matter(store):
    one, other = (folder(store, "int_combined", filter_payer_ids=ids) for ids in ([76, 7], ["7", "76", "7"]))

    assert one == other
    assert one.startswith("cld_v2_4_7-76_")


@pytest.mark.parametrize("payers", [list(map(str, range(30))), ["all"], ["7-76"], ["a/b"]])
def test_a_long_or_odd_payer_filter_is_hashed(payers):
    assert re.fullmatch("h[0-9a-f]{12}", payer_filter(payers))
