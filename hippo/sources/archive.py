"""Unpack a .tar.gz of sources. Only plain files are written, and only below the target folder."""

import errno
import gzip
import tarfile
import zlib
from pathlib import Path, PurePosixPath
from typing import Self

from hippo.errors import ConfigError, SourceError, file_errors
from hippo.request import KINDS, Kind
from hippo.sources.contract import CONTRACT, Contract
from hippo.sources.discover import printable

MOST_MEMBERS = 200_000
MOST_UNPACKED_BYTES = 64 * 2**30
DEEPEST_MEMBER = 32
_ALLOWANCE = 16 * 2**20  # a small archive may compress as well as it likes
_PIECE = 2**16
NOT_DATA = ("readme", "license")
_UNPACK = "Unpack it yourself and give its folders."
# tarfile lets the last three escape from some malformed headers.
_DAMAGE = (tarfile.TarError, gzip.BadGzipFile, zlib.error, EOFError, ValueError, IndexError, RecursionError)


class _Refused(Exception):
    """What is wrong with the archive, and the remedy."""


def extract_archive(archive: Path, into: Path) -> dict[Kind, list[Path]]:
    """Unpack into an empty folder, and return the folders that are named after each kind."""
    with file_errors():
        if not archive.is_file():
            raise ConfigError(f"The archive {archive} doesn't exist, or is not a file. Check the path.")
        try:
            folders = _source_folders(_unpack(archive, into))
        except _Refused as refusal:
            raise SourceError(printable(f"{archive}: {refusal}")) from None
        except _DAMAGE:
            raise SourceError(f"{archive} is damaged, cut off or not a .tar.gz. Get the file again.") from None
    return {kind: [into / folder for folder in folders if folder.name.lower() == kind] for kind in KINDS}


def unpacked_limit(size: int, contract: Contract) -> int:
    return min(MOST_UNPACKED_BYTES, _ALLOWANCE + contract.limits.gzip_ratio * size)


def _unpack(archive: Path, into: Path) -> list[PurePosixPath]:
    names = []
    with _Unzipped(archive) as stream:
        for count, member in enumerate(tarfile.TarFile(fileobj=stream, tarinfo=_StrictHeader), start=1):
            if count > MOST_MEMBERS:
                raise _Refused(f"it has over {MOST_MEMBERS:,} members. {_UNPACK}")
            stream.check_position(member.offset_data + member.size)
            name = _checked_name(member)
            if member.isfile() and "__MACOSX" not in name.parts:
                _write(stream, member.size, into, name)
                names.append(name)
        # tarfile stops at the first end marker, and gzip checks its CRC only after the last byte.
        while rest := stream.read(_PIECE):
            if rest.strip(b"\0"):
                raise _Refused("there is more data after its end. Pack all the files into one archive.")
    return names


def _checked_name(member: tarfile.TarInfo) -> PurePosixPath:
    name = PurePosixPath(member.name)
    if name.is_absolute() or ".." in name.parts:
        raise _Refused(f"{member.name!r} would land outside the archive's folder. Pack it with relative paths.")
    if len(name.parts) > DEEPEST_MEMBER:
        raise _Refused(f"a member lies over {DEEPEST_MEMBER} folders deep. {_UNPACK}")
    if member.issparse() or not (member.isfile() or member.isdir()):
        raise _Refused(f"{member.name!r} is a link or a special file. Pack a plain copy of it.")
    return name


def _write(stream: "_Unzipped", size: int, into: Path, name: PurePosixPath) -> None:
    try:
        (into / name).parent.mkdir(parents=True, exist_ok=True)
        file = (into / name).open("xb")
    except (FileExistsError, NotADirectoryError):
        raise _Refused(f"{str(name)!r} clashes with another member's name. Pack each file once.") from None
    except OSError as error:
        if error.errno == errno.ENAMETOOLONG:
            raise _Refused("a member's name is too long for this disk. Shorten it.") from None
        raise
    with file:
        while size:
            if not (piece := stream.read(min(size, _PIECE))):
                raise EOFError
            size -= file.write(piece)


def _source_folders(names: list[PurePosixPath]) -> list[PurePosixPath]:
    """A file belongs to the nearest folder that is named after a kind, so the top folder may have any name."""
    folders = set()
    for name in names:
        if any(map(CONTRACT.skips, name.parts)):
            continue
        if folder := next((parent for parent in name.parents if parent.name.lower() in KINDS), None):
            folders.add(folder)
        elif name.stem.lower() not in NOT_DATA:
            raise _Refused(f"{str(name)!r} is outside the folders {', '.join(KINDS)}. Move it into one, or remove it.")
    if not folders:
        raise _Refused(f"it has no files in folders named {', '.join(KINDS)}. Check that it is the right archive.")
    for folder in sorted(folders):
        if outer := next((parent for parent in folder.parents if parent in folders), None):
            if outer.name.lower() != folder.name.lower():
                raise _Refused(f"{str(folder)!r} lies among the {outer.name}. Put the two folders side by side.")
            folders.remove(folder)
    return sorted(folders)


class _StrictHeader(tarfile.TarInfo):
    @classmethod
    def fromtarfile(cls, tar: tarfile.TarFile) -> Self:
        """tarfile takes a damaged or missing header for the end of the archive, and would drop the files after it."""
        try:
            return super().fromtarfile(tar)
        except tarfile.HeaderError as error:
            if isinstance(error, tarfile.EOFHeaderError):  # type: ignore[attr-defined]
                raise
            raise tarfile.ReadError from None


class _Unzipped(gzip.GzipFile):
    """Reads forward only, a piece at a time and up to a limit, whatever sizes the headers claim."""

    def __init__(self, archive: Path) -> None:
        super().__init__(archive)
        self._limit = unpacked_limit(archive.stat().st_size, CONTRACT)
        self._position = 0

    def check_position(self, position: int) -> None:
        if position < self._position:
            raise tarfile.ReadError
        if position > self._limit:
            ratio, most = CONTRACT.limits.gzip_ratio, MOST_UNPACKED_BYTES // 2**30
            raise _Refused(f"it unpacks to over {ratio} times its size, or over {most} GiB. {_UNPACK}")

    def read(self, size: int | None = -1) -> bytes:
        if size is None or not 0 <= size <= _PIECE:
            raise tarfile.ReadError
        piece = super().read(size)
        self._position += len(piece)
        self.check_position(self._position)
        return piece

    def tell(self) -> int:
        return self._position

    def seek(self, offset: int, whence: int = 0) -> int:
        self.check_position(offset)
        self._position = super().seek(offset)
        return self._position
