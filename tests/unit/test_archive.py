import gzip
import io
import random
import tarfile
import tempfile
from contextlib import suppress
from pathlib import Path

import pytest

from hippo.errors import ConfigError, SourceError
from hippo.sources import archive
from hippo.sources.archive import extract_archive

FILES = {
    "data/pharmacies/list.csv": b"npi,chain\n",
    "data/claims/a.json": b"[1]" * 300,
    f"data/claims/2025/{'é' * 80}.json": b"[2]",
    "data/reverts/empty.jsonl": b"",
}


def member(name, **attributes):
    info = tarfile.TarInfo(name)
    for attribute, value in attributes.items():
        setattr(info, attribute, value)
    return info


def tar(*members, files=FILES, format=tarfile.PAX_FORMAT):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w", format=format) as writer:
        for name, content in files.items():
            writer.addfile(member(name, size=len(content)), io.BytesIO(content))
        for extra in members:
            writer.addfile(member(extra) if isinstance(extra, str) else extra)
    return packed.getvalue()


@pytest.fixture
def extract(tmp_path):
    """Returns the folders by kind, and every file that was written."""

    def extract(content, pack=gzip.compress):
        (tmp_path / "in.tar.gz").write_bytes(pack(content))
        with tempfile.TemporaryDirectory(dir=tmp_path) as into:
            found = extract_archive(tmp_path / "in.tar.gz", Path(into))
            written = {
                str(path.relative_to(into)): path.read_bytes() for path in Path(into).rglob("*") if path.is_file()
            }
        return {kind: [str(path.relative_to(into)) for path in paths] for kind, paths in found.items()}, written

    return extract


@pytest.mark.parametrize("format", [tarfile.PAX_FORMAT, tarfile.GNU_FORMAT])
def test_files_come_out_whole(extract, format):
    folders, written = extract(tar(member(".", type=tarfile.DIRTYPE), format=format))
    assert folders == {"pharmacies": ["data/pharmacies"], "claims": ["data/claims"], "reverts": ["data/reverts"]}
    assert written == FILES


@pytest.mark.parametrize(
    ("names", "claims", "reverts"),
    [
        (["./Claims/a.json", "__MACOSX/claims/a.json", "._Claims", "README.txt", "notes.md"], ["Claims"], []),
        (["may/claims/a.json", "june/claims/a.json"], ["june/claims", "may/claims"], []),
        (["claims/claims/a.json", "claims/reverts/a.json"], ["claims/claims"], ["claims/reverts"]),
        (["claims/a.json", "claims/old/claims/a.json"], ["claims"], []),
    ],
)
def test_the_folders_are_found_at_any_depth(extract, names, claims, reverts):
    assert extract(tar(*names, files={}))[0] == {"pharmacies": [], "claims": claims, "reverts": reverts}


@pytest.mark.parametrize(
    ("extra", "message"),
    [
        (member("data/claims/b.json", type=tarfile.SYMTYPE, linkname="a.json"), "a link"),
        (member("data/claims/b.json", type=tarfile.LNKTYPE, linkname="data/claims/a.json"), "a link"),
        (member("data/claims/b.json", type=tarfile.CHRTYPE), "special file"),
        (member("data/claims/b.json", type=tarfile.FIFOTYPE), "special file"),
        ("../claims/b.json", "would land outside"),
        ("data/claims/a.json", "clashes"),
        ("./data//claims/a.json", "clashes"),
        ("data/claims/a.json/b.json", "clashes"),
        ("data/claims", "clashes"),
        ("data/claims/" + "x" * 300, "too long"),
        ("claims/" * 40 + "a.json", "32 folders deep"),
        ("data/late-claims.json", "'data/late-claims.json' is outside the folders"),
        ("data/claims/reverts/a.json", "lies among the claims"),
        (member("data/claims/b.json", pax_headers={"size": str(2**40)}), "unpacks to over"),
        (member("data/claims/b.json", pax_headers={"comment": "x" * 2**17}), "damaged"),
        (member("data/claims/b.json", pax_headers={"size": "-1536"}), "damaged"),
    ],
    ids=lambda value: str(getattr(value, "type", value))[:30],
)
def test_a_member_that_is_unsafe_or_would_be_lost_is_refused(extract, tmp_path, extra, message):
    with pytest.raises(SourceError, match=f"in.tar.gz.*{message}"):
        extract(tar(extra))
    assert [path.name for path in tmp_path.iterdir()] == ["in.tar.gz"]


def test_an_absolute_name_is_refused(extract, tmp_path):
    with pytest.raises(SourceError, match="would land outside"):
        extract(tar(f"{tmp_path}/claims/a.json"))
    assert not (tmp_path / "claims").exists()


@pytest.mark.parametrize(
    ("pack", "message"),
    [
        (lambda content: content, "not a .tar.gz"),
        (lambda content: b"", "cut off"),
        (lambda content: gzip.compress(content)[:-4], "cut off"),
        (lambda content: gzip.compress(content)[:-8] + bytes(4) + gzip.compress(content)[-4:], "damaged"),
        (lambda content: gzip.compress(content[:1024]), "cut off"),
        (lambda content: gzip.compress(content) * 2, "more data after its end"),
        (lambda content: gzip.compress(content + bytes(2**25)), "unpacks to over"),
        (lambda content: gzip.compress(tar("README.md", files={})), "no files in folders named"),
    ],
    ids=["plain tar", "empty", "cut gzip", "bad crc", "cut between members", "two joined", "bomb", "no sources"],
)
def test_an_incomplete_or_wrong_archive_is_refused(extract, pack, message):
    with pytest.raises(SourceError, match=message):
        extract(tar(), pack)


def test_the_number_of_members_is_limited(extract, monkeypatch):
    monkeypatch.setattr(archive, "MOST_MEMBERS", 3)
    with pytest.raises(SourceError, match="over 3 members"):
        extract(tar())


def test_a_missing_archive_is_a_wrong_argument(tmp_path):
    with pytest.raises(ConfigError, match="doesn't exist"):
        extract_archive(tmp_path / "missing.tar.gz", tmp_path)


def damage(content, chance, within):
    place = chance.randrange(within)
    return content[:place] + chance.choice(
        [b"", content[place + chance.randint(1, 9) :], chance.randbytes(1) + content[place + 1 :]]
    )


@pytest.mark.parametrize("rounds", [400, pytest.param(10_000, marks=pytest.mark.sweep)])
def test_a_damaged_archive_gives_every_file_or_a_refusal(extract, rounds):
    chance, content = random.Random(rounds), tar()
    packed = gzip.compress(content, mtime=0)
    for _ in range(rounds):
        with suppress(SourceError):
            assert extract(damage(packed, chance, len(packed)), pack=bytes)[1] == FILES
        # Under a good CRC only the headers can show damage, since tar has no checksum for content.
        with suppress(SourceError):
            folders, written = extract(damage(content, chance, 5632))
            assert all(folders.values())
            assert {"data/claims/a.json", "data/reverts/empty.jsonl"} <= set(written)
