import json
import os
import tarfile
import time

import boto3
import pytest

from hippo import audit
from hippo.errors import ConfigError, SourceError
from hippo.pipeline import run_direct
from hippo.request import RunRequest
from hippo.sources import retain
from hippo.storage import open_store
from tests.support.ledger import PHARMACIES, Ledger, claim, revert, write


@pytest.fixture
def copied(monkeypatch):
    """The names of the source files that were read."""
    names, copy = [], retain._copy
    monkeypatch.setattr(retain, "_copy", lambda file, to: names.append(file.path.split("/")[-1]) or copy(file, to))
    return names


def let_timestamps_settle():
    time.sleep(0.1)


def test_folders_are_read_recursively_and_markers_are_skipped(ledger):
    skipped = [".DS_Store", "._a.json", "_SUCCESS", "README.md", "a.crc", "a.json.tmp", "a.json.part", ".git/x.json"]
    files = {"2024/03/a.json": [claim(1)], "b.NDJSON": json.dumps(claim(2))} | dict.fromkeys(skipped, "junk")
    result = ledger.deliver(PHARMACIES, files)

    assert result["in_scope_claims"] == 2
    assert result["notes"] == ["Skipped as hidden, temporary or marker files: 8."]


@pytest.mark.parametrize("on_s3", [False, True])
def test_what_spark_hadoop_and_glue_leave_behind_is_skipped(ledger, settings, s3_url, on_s3):
    uncommitted = json.dumps([claim(9)])
    files = {"day=1/part-00000.json": [claim(1)], "day=1/part-00001.json": "", "_late.json": [claim(2)]}
    files |= dict.fromkeys(["day=1/_temporary/0/attempt_1/part-00002.json", "a.json._COPYING_"], uncommitted)
    files |= dict.fromkeys(["day=1_$folder$", "_committed_12", "_started_12", "_spark_metadata/0"], "")
    request = ledger.request(PHARMACIES, files, into="in", export=False)
    if on_s3:
        for name in files:
            open_store(s3_url).write(name, (ledger.folder / "in/claims" / name).read_bytes())
        request = request.model_copy(update={"claim_dirs": [s3_url]})
    result = run_direct(settings, request)

    assert result.figures["in_scope_claims"] == 2
    assert result.notes == ["Skipped as hidden, temporary or marker files: 7."]


def test_any_other_file_fails_the_run_by_name(ledger):
    with pytest.raises(SourceError, match=r"march\.zip"):
        ledger.deliver(PHARMACIES, {"a.json": [claim(1)], "march.zip": "PK"})


@pytest.mark.parametrize("link", ["claims/link.json", "claims/linked-folder", "linked-claims"])
@pytest.mark.parametrize("confined", [False, True])
def test_symlinks_are_rejected(new_settings, tmp_path, link, confined):
    file = write(tmp_path / "in/claims/a.json", [claim(1)])
    (tmp_path / "in" / link).symlink_to(file if link.endswith(".json") else file.parent)
    settings = new_settings(input_dir=str(tmp_path / "in") if confined else None)

    with pytest.raises(SourceError, match="symlink"):
        run_direct(settings, RunRequest(claim_dirs=[str(tmp_path / "in" / link.split("/")[0])]))


@pytest.mark.parametrize("path", ["../outside", "claims/../../outside", "{root}/../outside", "{root}put", "s3://b/x"])
def test_paths_stay_inside_the_input_root(new_settings, tmp_path, path):
    for folder in ("in/claims", "outside", "input"):
        write(tmp_path / folder / "a.json", [claim(1)])
    settings, path = new_settings(input_dir=str(tmp_path / "in")), path.format(root=tmp_path / "in")

    for request in (RunRequest(claim_dirs=[path]), RunRequest(archive=path)):
        with pytest.raises(ConfigError, match="outside the input root"):
            run_direct(settings, request)


def test_a_held_file_is_not_read_again_unless_it_was_rewritten(ledger, settings, copied):
    request = ledger.request(PHARMACIES, {"a.json": [claim(1)], "b.json": [claim(2)]}, into="feed", export=False)
    let_timestamps_settle()
    run_direct(settings, request)
    copied.clear()

    path = ledger.folder / "feed/claims/b.json"
    before = path.stat()
    write(path, [claim(3)])
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    result = run_direct(settings, request)

    assert path.stat().st_size == before.st_size
    assert copied == ["b.json"]
    assert result.figures["in_scope_claims"] == 3
    assert f"--replace {path}" in result.notes[0]


def test_a_lost_retained_file_is_retained_again(ledger, settings):
    request = ledger.request(PHARMACIES, [claim(1)], export=False)
    let_timestamps_settle()
    run_direct(settings, request)
    next((settings.home / "retained/files").iterdir()).unlink()
    assert not audit.verify(settings)["ok"]

    run_direct(settings, request)
    assert audit.verify(settings)["ok"]


def test_an_archive_gives_what_its_folders_give(ledger, new_settings, tmp_path):
    expected = ledger.deliver(PHARMACIES, [claim(1), claim(2)], [revert(9, 1)], into="data")
    with tarfile.open(tmp_path / "data.tar.gz", "w:gz") as archive:
        archive.add(ledger.folder / "data", "export/data")
    settings = new_settings()
    result = run_direct(settings, RunRequest(archive=str(tmp_path / "data.tar.gz"), export=False))

    assert result.figures.items() <= expected.items()
    assert audit.explain(settings, claim(1)["id"])["occurrences"][0]["path"].endswith(
        "data.tar.gz/export/data/claims/claims.json"
    )


@pytest.mark.slow
def test_a_run_on_s3_gives_the_bytes_of_a_local_one(ledger, new_settings, s3_url, copied):
    ledger.deliver(PHARMACIES, [claim(1), claim(2)], [revert(9, 1)], into="data", export=True)
    bucket = open_store(s3_url)
    for path in (ledger.folder / "data").rglob("*.*"):
        bucket.write(f"in/{path.relative_to(ledger.folder / 'data')}", path.read_bytes())
    bucket.write("in/claims-old/a.json", json.dumps([claim(3)]).encode())
    urls = {"input_dir": f"{s3_url}/in", "retained_url": f"{s3_url}/kept", "output_url": f"{s3_url}/out"}
    urls["lake_url"] = f"{s3_url}/lake"
    settings, request = new_settings(**urls), RunRequest.from_form({})

    assert run_direct(settings, request).export_path == f"{s3_url}/out/1"
    for name in ("pharmacy_daily.csv", "ndc_pricing.csv", "quality.json"):
        assert bucket.read(f"out/1/{name}") == ledger.exported(1)[name]
    copied.clear()
    assert not run_direct(settings, request).new_revision
    assert copied == []
    assert not settings.home.exists()

    restored = Ledger(new_settings(**urls), None)
    assert audit.rebuild(restored.settings)["in_scope_claims"] == 2
    assert audit.verify(restored.settings)["ok"]
    with pytest.raises(ConfigError, match="outside the input root"):
        run_direct(settings, RunRequest(claim_dirs=[f"{s3_url}/input"]))


def test_s3_listings_go_past_the_first_page(s3_url):
    client = boto3.Session().client("s3")
    for number in range(5):
        client.put_object(Bucket=s3_url.removeprefix("s3://"), Key=f"a/{number}.json", Body=b"[]")
    store = open_store(s3_url)
    store.client.meta.events.register(
        "provide-client-params.s3.ListObjectsV2", lambda params, **_: params.update(MaxKeys=2)
    )

    assert [item.key for item in store.list("a")] == [f"a/{number}.json" for number in range(5)]
