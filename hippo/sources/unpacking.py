"""What a file holds once it is unpacked: itself, the content of a .gz, .bz2 or .zst, or the members of a .zip."""

import bz2
import errno
import gzip
import io
import lzma
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import PurePosixPath
from tempfile import SpooledTemporaryFile
from types import MappingProxyType
from typing import IO, Any, NamedTuple

import pyarrow as pa

from hippo.errors import SourceError
from hippo.sources.archive import MOST_MEMBERS, NOT_DATA, unpacked_limit
from hippo.sources.contract import Contract
from hippo.sources.formats import ZIP_MAGIC, suffix
from hippo.sources.selection import refuse_table_log

_ALLOWANCE = 2 * 2**20  # a small file may compress as well as it likes
_DAMAGE = (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, pa.ArrowInvalid)


class _Codec(NamedTuple):
    name: str
    suffix: str
    magic: bytes  # a regular expression
    open: Callable[[Any], Any]


_CODECS = (
    _Codec("gzip", ".gz", rb"\x1f\x8b", gzip.open),
    _Codec("bzip2", ".bz2", rb"BZh[1-9](1AY&SY|\x17rE8P\x90)", bz2.open),
    _Codec("zstd", ".zst", rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18", partial(pa.input_stream, compression="zstd")),
)

Opener = Callable[[], io.BufferedReader]


class Member(NamedTuple):
    name: str  # in a zip, below the zip's own path
    open: Opener
    beside: Mapping[str, Opener] = MappingProxyType({})  # all of its zip's members, by lower-case name


def members(stream: io.BufferedReader, name: str, contract: Contract) -> Iterator[Member]:
    """Each is to be read before the next is asked for."""
    if not stream.peek(4).startswith((ZIP_MAGIC, b"PK\x05\x06")) or suffix(name) == ".xlsx":
        yield Member(name, partial(_decompressed, stream, name, _Budget(name, contract)))
        return
    with seekable(stream, name) as file:
        with _opening_zip(name):
            package = zipfile.ZipFile(file)
        if not {"[Content_Types].xml", "xl/workbook.xml"}.isdisjoint(package.namelist()):
            file.seek(0)
            yield Member(name, lambda: io.BufferedReader(_Counted(file)))  # a workbook by another name
        else:
            yield from _zip_members(package, file.seek(0, 2), name, contract)


@contextmanager
def seekable(stream: IO[bytes], name: str, most_bytes: int | None = None) -> Iterator[IO[bytes]]:
    """A copy of the stream, on disk unless it is small."""
    with SpooledTemporaryFile(2**24) as file:
        while piece := stream.read(2**20):
            file.write(piece)
            if most_bytes and file.tell() > most_bytes:
                raise SourceError(f"{name} is over {most_bytes // 2**20} MiB. Keep only the columns that Hippo reads.")
        file.seek(0)
        yield file


def _zip_members(package: zipfile.ZipFile, size: int, name: str, contract: Contract) -> list[Member]:
    listed = sorted((it for it in package.infolist() if not it.filename.endswith("/")), key=lambda it: it.filename)
    # zipfile never reads past a member's declared size.
    if len(listed) > MOST_MEMBERS or sum(it.file_size for it in listed) > unpacked_limit(size, contract):
        raise SourceError(
            f"{name} has over {MOST_MEMBERS:,} members, or unpacks to over {contract.limits.gzip_ratio} times its "
            "size. If that is right, unpack it."
        )
    budget = _Budget(name, contract, size)

    def open_member(member: zipfile.ZipInfo, path: str) -> io.BufferedReader:
        with _opening_zip(name):
            content: io.BufferedReader = io.BufferedReader(_Unpacked(package.open(member), name, "zip"))
        if content.peek(4).startswith(ZIP_MAGIC) and path.lower().endswith(".zip"):
            raise SourceError(f"{path} is a zip inside a zip. Unpack the outer one.")
        return _decompressed(content, path, budget)

    found, beside = [], dict[str, Opener]()
    for member in listed:
        inner = PurePosixPath(re.sub(r"[\x00-\x1f]", "\ufffd", member.filename.replace("\\", "/")).lstrip("/"))
        for part in inner.parts:
            refuse_table_log(name, part)
        path = f"{name}/{inner}"
        beside[path.lower()] = opener = partial(open_member, member, path)
        if inner.stem.lower() not in NOT_DATA and not contract.skips_file(str(inner), member.file_size):
            found.append(Member(path, opener, beside))
    if not found:
        raise SourceError(f"{name} holds no data file. Get the file again.")
    return found


@contextmanager
def _opening_zip(name: str) -> Iterator[None]:
    try:
        yield
    except NotImplementedError:
        raise SourceError(f"{name} is packed in a way that Hippo can't read, such as Deflate64. Unpack it.") from None
    except RuntimeError:
        raise SourceError(f"{name} has a password. Unpack it, and give Hippo the files.") from None
    except (zipfile.BadZipFile, ValueError, EOFError, OverflowError):
        raise _damaged(name, "zip") from None
    except OSError as error:
        if error.errno != errno.EINVAL:  # which a damaged offset gives
            raise
        raise _damaged(name, "zip") from None


def _decompressed(stream: io.BufferedReader, name: str, budget: "_Budget") -> io.BufferedReader:
    head = stream.peek(10)
    for codec in _CODECS:
        if not head and name.lower().endswith(codec.suffix):
            raise _damaged(name, codec.name)
        if re.match(codec.magic, head):
            packed = _Counted(stream)
            return io.BufferedReader(_Unpacked(codec.open(packed), name, codec.name, packed, budget))
    if not head and name.lower().endswith(".zip"):
        raise _damaged(name, "zip")
    return stream


def _damaged(name: str, codec: str) -> SourceError:
    return SourceError(f"{name}: the {codec} data is damaged or cut off. Get the file again.")


class _Budget:
    """How much a file may unpack to. The compressed members of a zip share one."""

    def __init__(self, name: str, contract: Contract, size: int = 0) -> None:
        self.name, self.ratio, self.size, self.spent = name, contract.limits.gzip_ratio, size, 0

    def spend(self, unpacked: int, packed_so_far: int) -> None:
        self.spent += unpacked
        if self.spent > _ALLOWANCE + self.ratio * (self.size or packed_so_far):
            raise SourceError(f"{self.name} unpacks to over {self.ratio} times its size. If that is right, unpack it.")


class _Counted(io.RawIOBase):
    def __init__(self, stream: IO[bytes]) -> None:
        self.stream, self.bytes_read = stream, 0
        self.failure: Exception | None = None

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        try:
            data = self.stream.read(len(buffer))
        except Exception as failure:
            self.failure = failure
            raise
        self.bytes_read += len(data)
        buffer[: len(data)] = data
        return len(data)


class _Unpacked(io.RawIOBase):
    def __init__(
        self, content: Any, name: str, codec: str, packed: _Counted | None = None, budget: _Budget | None = None
    ) -> None:
        self.content, self.damaged, self.packed, self.budget = content, _damaged(name, codec), packed, budget

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        try:
            count = self.content.readinto(memoryview(buffer)[:_ALLOWANCE])
        except _DAMAGE as error:
            # A failing store or disk deserves a retry, and is not the sender's fault.
            if self.packed and self.packed.failure:
                raise self.packed.failure from None
            if getattr(error, "errno", None):
                raise
            raise self.damaged from None
        if self.packed and self.budget:
            self.budget.spend(count, self.packed.bytes_read)
        return count
