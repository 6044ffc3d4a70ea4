import shutil

import pytest

from hippo import audit
from hippo.errors import PublicationHeld, TransientError
from hippo.storage.folder import FolderStore
from tests.support.ledger import PHARMACIES, Ledger, claim, write


def stored(settings):
    store = settings.output_store()
    return {item.key: store.read(item.key) for item in store.list()}


def exported(settings):
    return sorted(int(key.partition("/")[0]) for key in stored(settings) if key.endswith("/manifest.json"))


@pytest.mark.parametrize("on_s3", [False, True])
@pytest.mark.slow
def test_prune_spares_the_newest_and_closes_and_any_export_comes_back(new_settings, tmp_path, request, on_s3):
    settings = new_settings(output_url=request.getfixturevalue("s3_url") if on_s3 else None)
    ledger = Ledger(settings, tmp_path / "input")
    ledger.deliver(PHARMACIES, [claim(1)], export=True, parquet=True)
    audit.close(settings, "2024-03", "signed off")
    for number in (2, 3, 4):
        ledger.deliver(None, [claim(number)], export=True)
    settings.output_store().write("3/sign-off.txt", b"approved")
    before, in_lake = stored(settings), list(settings.lake_store().list())

    result = audit.prune(settings, keep=1)
    assert (result["removed"], result["kept"], result["spared"]) == ([1, 3, 4], [2, 5], [2])
    assert set(stored(settings)) == {key for key in before if key[0] in "25"} | {"3/sign-off.txt"}
    assert result["freed_bytes"] == sum(len(before[key]) for key in before.keys() - stored(settings)) + sum(
        item.size for item in set(in_lake) - set(settings.lake_store().list())
    )
    assert ledger.rows("SELECT DISTINCT revision FROM exported_pieces ORDER BY 1") == [(2,), (5,)]
    assert not (settings.home / "output/1").exists()
    assert audit.verify(settings)["ok"]
    assert audit.prune(settings, keep=1)["removed"] == []
    for revision in result["removed"]:
        audit.metrics(settings, revision, parquet=revision == 1)
    assert stored(settings) == before


def test_a_prune_that_was_cut_off_leaves_no_manifest_and_the_next_finishes_it(ledger, settings, monkeypatch):
    def fail(store, key):
        raise TransientError("The disk failed.")

    for number in range(2):
        ledger.deliver(PHARMACIES, [claim(number)], export=True)
    with monkeypatch.context() as patch, pytest.raises(TransientError):
        patch.setattr(FolderStore, "delete", fail)
        audit.prune(settings, keep=1)

    assert exported(settings) == [2]
    assert audit.prune(settings, keep=1)["removed"] == [1]
    assert [path.name for path in (settings.home / "output").iterdir()] == ["2"]


@pytest.mark.slow
def test_another_ledgers_exports_are_left(ledger, settings, new_settings, hippo):
    other = Ledger(new_settings(), ledger.folder / "other")
    other.deliver(PHARMACIES, [claim(9)], export=True)
    ledger.deliver(PHARMACIES, [claim(1)])
    ledger.deliver(None, [claim(2)], export=True)
    shutil.copytree(other.settings.home / "output/1", settings.home / "output/1")

    assert "exports were removed: 2." in hippo("prune", "--keep", 0).stdout
    assert exported(settings) == [1]


@pytest.mark.slow
def test_the_setting_prunes_after_each_export_but_never_that_export(new_settings, tmp_path):
    ledger = Ledger(settings := new_settings(keep_exports=2), tmp_path / "input")
    for number in range(4):
        ledger.deliver(PHARMACIES, [claim(number)], export=True)
    assert exported(settings) == [3, 4]
    audit.metrics(settings, 1)
    assert exported(settings) == [1, 3, 4]


def test_staged_records_go_once_nothing_waits_for_them(ledger, settings):
    ledger.deliver(PHARMACIES)
    files = {"held.json": [claim(n, price=-1) for n in range(12)] + [claim(99)]}
    with pytest.raises(PublicationHeld):
        ledger.deliver(None, files, into="in")
    write(settings.home / "retained/staged/left-by-a-crash.claims.parquet", "x")

    assert [audit.prune(settings, 1)["staged_batches"] for _ in range(2)] == [1, 0]
    ledger.rows("UPDATE runs SET started_at = started_at - interval '8 days'")
    assert audit.prune(settings, 1)["staged_batches"] == 1
    assert ledger.deliver(None, files, into="in", accept_anomalies=True)["in_scope_claims"] == 1


def test_a_run_warns_of_a_disk_with_room_for_fewer_than_ten_exports(ledger, settings, monkeypatch):
    assert ledger.deliver(PHARMACIES, [claim(1)], export=True)["notes"] == []
    size = max(sum(item.size for item in store.list()) for store in (settings.output_store(), settings.lake_store()))
    usage = shutil.disk_usage(settings.home)
    for room, warnings in ((10 * size, 0), (10 * size - 1, 1)):
        monkeypatch.setattr(shutil, "disk_usage", lambda path, room=room: usage._replace(free=room))
        notes = ledger.deliver(PHARMACIES, export=True)["notes"]
        assert sum("room for 9 more exports" in note for note in notes) == len(notes) == warnings
