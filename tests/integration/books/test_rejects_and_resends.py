"""The list for a partner, and settling a resend's conflicts at once."""

import csv

import pytest

from hippo import audit
from hippo.errors import ConfigError, PublicationHeld, SourceError
from tests.support.ledger import PHARMACIES, claim, revert, uuid
from tests.support.nadac import price_list, rate

HEADER = "id,npi,ndc,price,quantity,timestamp\n"
HELD = [claim(100 + n, price=-1) for n in range(12)] + [claim(99)]


def names(result):
    return {(row["path"].rpartition("/")[2], row["published"]) for row in result["rejects"]}


def test_rejects_give_the_line_the_partners_id_and_every_wrong_field(ledger, settings, hippo, tmp_path):
    rows = [claim(1), claim(2, price=-1, quantity=0), claim(3, id="=cmd()")]
    table = HEADER + "".join(",".join(map(str, row.values())) + "\n" for row in rows)
    ledger.deliver(PHARMACIES, {"a.csv": table}, {"r.json": [revert(9, 1), 5]})

    found = hippo("rejects", "--csv", tmp_path / "rejects.csv", "--json").json
    assert [(row["line"], row["partner_id"], set(row["reasons"])) for row in found["rejects"]] == [
        (3, uuid(2), {"price", "quantity"}),
        (4, "=cmd()", {"id"}),
        (1, None, {"record"}),
    ]
    written = list(csv.DictReader((tmp_path / "rejects.csv").read_text().splitlines()))
    assert [row["partner_id"] for row in written] == [uuid(2), "'=cmd()", ""]
    assert written[0]["reasons"] == "price: {price}; quantity: {quantity}".format(**found["rejects"][0]["reasons"])
    assert "Rejected records: 2." in hippo("rejects", "--file", "a.csv").stdout
    assert audit.rejects(settings, feed="default", limit=1)["count"] == 3
    for wrong in ({"file": "b.csv"}, {"feed": "acme"}):
        with pytest.raises(ConfigError):
            audit.rejects(settings, **wrong)


def test_a_price_lists_bad_rows_are_listed_only_when_it_is_named(ledger, settings):
    rates = price_list(rate("2024-03-01", "2024-03-06", 4), rate("2024-03-02", "2024-03-06", -1))
    ledger.deliver(PHARMACIES, [claim(1)], nadac={"prices.csv": rates})

    assert audit.rejects(settings)["rejects"] == []
    assert [row["line"] for row in audit.rejects(settings, "prices.csv")["rejects"]] == [3]


@pytest.mark.parametrize("remedy", ["repair", "remove", "withdraw", "accept"])
def test_a_held_file_is_listed_for_as_long_as_it_waits(ledger, settings, remedy):
    with pytest.raises(SourceError):
        ledger.deliver(PHARMACIES, {"held.json": HELD, "cut.json": "[{"}, into="in")
    assert names(result := audit.rejects(settings)) == {("held.json", False)}
    assert [file["path"][-8:] for file in result["malformed"]] == ["cut.json"]
    ledger.deliver(PHARMACIES, [claim(1)])  # another source
    assert audit.rejects(settings)["count"] == 12

    (ledger.folder / "in/claims/cut.json").unlink()
    if remedy == "remove":
        (ledger.folder / "in/claims/held.json").unlink()
    if remedy == "withdraw":
        audit.withdraw(settings, "held.json", "not ours")
    files = {"held.json": [claim(100)]} if remedy == "repair" else {}
    ledger.deliver(PHARMACIES, files, into="in", accept_anomalies=True)
    assert names(result := audit.rejects(settings)) == ({("held.json", True)} if remedy == "accept" else set())
    assert result["malformed"] == []


@pytest.mark.parametrize("name", ["march.json", "resend.json"])
@pytest.mark.slow
def test_500_conflicts_of_a_repriced_resend_end_in_one_revision(ledger, settings, new_settings, hippo, name):
    ledger.deliver(PHARMACIES, {"march.json": [claim(n) for n in range(600)]}, into="in")
    resend = {name: [claim(n, price=12 if n < 500 else 10) for n in range(600)]}
    with pytest.raises(PublicationHeld):
        ledger.deliver(None, resend, into="in")
    assert ledger.deliver(None, resend, into="in", accept_anomalies=True)["conflicted_ids"] == 500

    result = hippo("resolve", "--prefer", name, "--reason", "re-priced", "--json").json
    assert (result["revision"], result["resolutions"], result["conflicted_ids"]) == (3, 500, 0)
    assert result["non_reversed_value"] == "7000.000000"
    assert not audit.prefer(settings, name, "re-priced")["new_revision"]
    assert not audit.resolve(settings, uuid(0), 2, "as it stands")["new_revision"]
    restored = new_settings(retained_url=str(settings.home / "retained"))
    assert audit.rebuild(restored)["non_reversed_value"] == 7000


@pytest.mark.slow
def test_preferring_skips_what_the_file_leaves_open_and_its_undo_spares_other_resolutions(ledger, settings):
    ledger.deliver(PHARMACIES, [claim(n) for n in range(1, 6)], [revert(9, 1)])
    new = [claim(1, price=11), claim(2, price=11), claim(2, price=12), claim(3, price=-1), claim(4, price=11)]
    ledger.deliver(None, {"new.json": new, "other.json": [claim(5, price=1)]})
    audit.resolve(settings, uuid(4), 2, "by hand")

    def open_ids():
        return [conflict["id"].int for conflict in audit.conflicts(settings)["conflicts"]]

    assert (audit.prefer(settings, "new.json", "newer")["resolutions"], open_ids()) == (1, [2, 3, 5])
    audit.prefer(settings, "other.json", "newer")
    assert (audit.prefer(settings, "new.json", "wrong", undo=True)["resolutions"], open_ids()) == (1, [1, 2, 3])
    with pytest.raises(ConfigError, match="No current resolution"):
        audit.prefer(settings, "new.json", "wrong", undo=True)
    with pytest.raises(ConfigError, match="No published file"):
        audit.prefer(settings, "nope.json", "newer")
    assert audit.verify(settings)["ok"]
