"""Chosen members of a zip, taken from a copy on disk or straight from the server."""

import io
import os
import re
import shutil
import zipfile
from bisect import bisect_right
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Protocol

from berthdata.archives import DamagedArchiveError, list_members, open_entry, open_member, reading_zip, real_files
from berthdata.errors import DownloadError
from berthdata.store.atomic import WORK, atomic_file, inside
from berthdata.text import byte_size
from berthdata.transfer.client import RangeIgnoredError, RemoteFile
from berthdata.transfer.files import fetch_span
from berthdata.transfer.folder import RawFolder, size_on_disk

# The records that end a ZIP64 archive and say where its index starts.
_END_RECORDS_BYTES = 56 + 20 + 22
_LARGEST_INDEX_BYTES = 64 << 20
# An en dash, in UTF-8 and in Windows-1252, read in the zip format's own code page.
_GARBLED_DASH = re.compile("ΓÇô|û(?=[A-Z ])")


class Zip(Protocol):
    name: str
    members: Mapping[str, zipfile.ZipInfo]

    def bytes_to_fetch(self, member: str) -> int: ...

    def unpack(self, member: str, path: Path) -> None:
        """Write the member to `path`, and raise an error if it fails its CRC-32."""


class LocalZip:
    def __init__(self, path: Path) -> None:
        self.name = path.name
        self.members: Mapping[str, zipfile.ZipInfo] = list_members(path)
        self._path = path

    def bytes_to_fetch(self, member: str) -> int:
        return 0

    def unpack(self, member: str, path: Path) -> None:
        with open_member(self._path, member) as stream:
            _write(stream, path)


class RemoteZip:
    """Reads the index from the archive's end, once, and then each member with one request."""

    def __init__(self, raw: RawFolder, remote: RemoteFile) -> None:
        self.name = remote.name
        self._raw, self._remote = raw, remote
        self._saved_index = raw.scratch(remote, "index")
        tail = _Tail(raw, remote, self._saved_index.read_bytes() if self._saved_index.exists() else b"")
        with self._needing_ranges(), reading_zip(remote.urls[0]), zipfile.ZipFile(tail) as index:
            self.members: Mapping[str, zipfile.ZipInfo] = real_files(index)
            self._bounds = sorted([index.start_dir, *(entry.header_offset for entry in index.infolist())])
        if not raw.dry_run and not self._saved_index.exists():
            with atomic_file(self._saved_index) as temporary:
                temporary.write_bytes(tail.content)

    def bytes_to_fetch(self, member: str) -> int:
        return len(self._span(member)) - size_on_disk(self._raw.scratch(self._remote, member))

    def unpack(self, member: str, path: Path) -> None:
        packed = self._raw.scratch(self._remote, member)
        for attempts_left in (1, 0):
            with self._needing_ranges():
                fetch_span(self._raw, self._remote, self._span(member), packed, Path(member).name)
            try:
                with packed.open("rb") as file, open_entry(file, self.members[member], self.name) as stream:
                    _write(stream, path)
                packed.unlink()
                return
            except DamagedArchiveError as error:
                packed.unlink()
                if not attempts_left:
                    self._saved_index.unlink(missing_ok=True)  # the fault may be in the index
                    raise DownloadError(
                        f"{member} of {self.name} arrived damaged twice ({error.__cause__}), and was discarded. "
                        "Run the command again; if that fails too, the server's copy is damaged."
                    ) from error

    def _span(self, member: str) -> range:
        """From the member's header to whatever comes next, since only the header says how long it is itself."""
        start = self.members[member].header_offset
        if not 0 <= start < self._bounds[-1]:
            raise DamagedArchiveError(f"The index of {self.name} puts {member} outside it. Tell its publisher.")
        return range(start, self._bounds[bisect_right(self._bounds, start)])

    @contextmanager
    def _needing_ranges(self) -> Iterator[None]:
        try:
            yield
        except RangeIgnoredError as error:
            raise RangeIgnoredError(
                f"{error} Without them, parts of {self.name} cannot be fetched alone. Try again later, or fetch "
                f"all {byte_size(self._remote.size)} of it with --whole-archive."
            ) from error


class _Tail(io.RawIOBase):
    """A remote file of which only the end is ever read: as far back as `zipfile` asks."""

    def __init__(self, raw: RawFolder, remote: RemoteFile, content: bytes) -> None:
        self.content = content
        self._raw, self._remote, self._position = raw, remote, 0

    def seek(self, offset: int, whence: int = os.SEEK_SET, /) -> int:
        self._position = max(0, offset + [0, self._position, self._remote.size][whence])
        return self._position

    def read(self, size: int = -1, /) -> bytes:
        start = self._remote.size - len(self.content)
        if self._position < start:
            wanted = max(0, min(self._position, self._remote.size - _END_RECORDS_BYTES))
            if self._remote.size - wanted > _LARGEST_INDEX_BYTES:
                raise zipfile.BadZipFile(f"its index is larger than {byte_size(_LARGEST_INDEX_BYTES)}")
            self.content = b"".join(self._raw.client.stream(self._remote, wanted, start)) + self.content
            start = wanted
        at = self._position - start
        data = self.content[at:] if size < 0 else self.content[at : at + size]
        self._position += len(data)
        return data


def member_path(folder: Path, archive: Zip, member: str) -> Path:
    """Where a member belongs: under its own folders, and never outside `folder`."""
    if not archive.members[member].flag_bits & 0x800:  # the name is not marked as UTF-8
        member = _GARBLED_DASH.sub("\N{EN DASH}", member)
    return inside(folder, member, archive.name)


def has_member(raw: RawFolder, archive: Zip, member: str, path: Path) -> bool:
    entry = archive.members[member]
    return path.is_file() and path.stat().st_size == entry.file_size and raw.has_checksum(path, "crc32", entry.CRC)


@contextmanager
def unpacked(raw: RawFolder, archive: Zip, member: str) -> Iterator[Path]:
    """A checked member under a hidden name, deleted afterwards unless `raw.accept` has taken it."""
    path = raw.path / WORK / f"unpacked{Path(member).suffix.lower()}"
    try:
        archive.unpack(member, path)
        yield path
    finally:
        path.unlink(missing_ok=True)


def _write(stream: IO[bytes], path: Path) -> None:
    with path.open("wb") as file:
        shutil.copyfileobj(stream, file, 1 << 20)
        file.flush()
        os.fsync(file.fileno())
