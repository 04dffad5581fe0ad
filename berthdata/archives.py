"""Reading zip archives, whether a member's bytes lie in the archive or were fetched alone."""

import copy
import io
import lzma
import struct
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path, PurePosixPath
from typing import IO, Any, cast

from berthdata.errors import InputError

_DEFLATE64 = 9
_LOCAL_HEADER = struct.Struct("<4s22xHH")
_DAMAGE = (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, NotImplementedError, struct.error)


class DamagedArchiveError(InputError):
    """A zip, or a member of one, cannot be read."""


def is_clutter(name: str) -> bool:
    """Hidden files and what macOS and Excel leave beside real ones."""
    parts = PurePosixPath(name.replace("\\", "/")).parts
    return any(part != ".." and part.startswith((".", "~$", "__MACOSX")) for part in parts)


@contextmanager
def reading_zip(origin: object) -> Iterator[None]:
    try:
        yield
    except _DAMAGE as error:
        raise DamagedArchiveError(f"{origin} is not a readable zip ({error}). Fetch or pack it again.") from error


def real_files(index: zipfile.ZipFile) -> dict[str, zipfile.ZipInfo]:
    return {
        entry.filename: entry
        for entry in index.infolist()
        if not entry.filename.endswith(("/", "\\")) and not is_clutter(entry.filename)
    }


def list_members(archive: Path) -> dict[str, zipfile.ZipInfo]:
    status = archive.stat()
    return _read_index(archive.resolve(), status.st_size, status.st_mtime_ns)


@lru_cache(8)
def _read_index(archive: Path, *_state: int) -> dict[str, zipfile.ZipInfo]:
    with reading_zip(archive), zipfile.ZipFile(archive) as index:
        return real_files(index)


@contextmanager
def open_member(archive: Path, name: str) -> Iterator[IO[bytes]]:
    entry = list_members(archive)[name]
    with archive.open("rb") as file:
        file.seek(entry.header_offset)
        with open_entry(file, entry, archive) as stream:
            yield stream


@contextmanager
def open_entry(file: IO[bytes], entry: zipfile.ZipInfo, origin: object) -> Iterator[IO[bytes]]:
    """The member whose header `file` is at: never more than it declares, and checked by its CRC-32 at the end."""
    if entry.flag_bits & 1:
        raise InputError(f"{origin} is protected by a password. Unpack it and give the folder instead.")
    with reading_zip(origin):
        signature, name_length, extra_length = _LOCAL_HEADER.unpack(file.read(_LOCAL_HEADER.size))
        if signature != b"PK\x03\x04":
            raise zipfile.BadZipFile(f"{entry.filename} is not where the index says")
        file.seek(name_length + extra_length, io.SEEK_CUR)
        if entry.compress_type == _DEFLATE64:
            # zipfile lacks this method, so it gets the inflated bytes as if they were stored.
            file = cast(IO[bytes], _Deflate64Reader(file))
            entry = copy.copy(entry)
            entry.compress_type, entry.compress_size = zipfile.ZIP_STORED, entry.file_size
        with zipfile.ZipExtFile(file, "r", entry) as stream:
            yield cast(IO[bytes], stream)


class _Deflate64Reader(io.RawIOBase):
    """Deflate64 is what Windows writes large zips with."""

    def __init__(self, file: Any) -> None:
        import inflate64

        self._file = file
        self._inflater = inflate64.Inflater()
        self._inflated = bytearray()
        # Small, since a byte can inflate 30,000-fold; and reused, since inflate64 never frees its input.
        self._block = bytearray(2048)

    def read(self, size: int = -1, /) -> bytes:
        while (size < 0 or len(self._inflated) < size) and not self._inflater.eof:
            if not (length := self._file.readinto(self._block)):
                break
            try:
                block = self._block if length == len(self._block) else self._block[:length]
                self._inflated += self._inflater.inflate(block)
            except ValueError as error:
                raise zipfile.BadZipFile(error) from error
        data = bytes(self._inflated if size < 0 else self._inflated[:size])
        del self._inflated[: len(data)]
        return data
