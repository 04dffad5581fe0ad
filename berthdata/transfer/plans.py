"""What a download is to fetch, decided before any of it is fetched."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from berthdata.text import aligned, byte_size, count
from berthdata.transfer.client import RemoteFile
from berthdata.transfer.files import partial_path
from berthdata.transfer.folder import RawFolder, size_on_disk
from berthdata.transfer.zips import Zip, has_member


@dataclass(frozen=True)
class PlannedFile:
    path: Path
    size: int
    #: What is still to come over the network: less than `size` if compressed, begun or already here.
    bytes_to_fetch: int
    present: bool = False
    #: Disk space that it will add, and more that it takes only while it is being fetched.
    lasting_bytes: int = 0
    passing_bytes: int = 0


def plan_whole(raw: RawFolder, remote: RemoteFile, path: Path) -> PlannedFile:
    left = remote.size - size_on_disk(partial_path(raw, remote))
    return PlannedFile(path, remote.size, left, lasting_bytes=left)


def plan_member(raw: RawFolder, archive: Zip, member: str, path: Path) -> PlannedFile:
    size = archive.members[member].file_size
    if has_member(raw, archive, member, path):
        return PlannedFile(path, size, 0, present=True)
    packed = archive.bytes_to_fetch(member)
    return PlannedFile(path, size, packed, lasting_bytes=size, passing_bytes=packed)


def begin(
    raw: RawFolder, files: Sequence[PlannedFile], announce: Callable[[str], object] | None, kept: bool = True
) -> None:
    """Say what is coming, and check that it fits. Files that are not `kept` need room only one at a time."""
    absent = [file for file in files if not file.present]
    if announce and (to_fetch := sum(file.bytes_to_fetch for file in absent)):
        announce(f"Downloading {byte_size(to_fetch)} for {count(len(absent), 'file')} into {raw.path}.")
    lasting = [file.lasting_bytes for file in absent]
    passing = max((file.passing_bytes for file in absent), default=0)
    raw.require_space((sum(lasting) if kept else max(lasting, default=0)) + passing)


@dataclass(frozen=True, kw_only=True)
class Download:
    """What a download did or, in a dry run, would do."""

    folder: Path
    files: list[PlannedFile]
    dry_run: bool
    #: Bytes received.
    transferred: int
    #: What was asked for and could not be had, with the reason.
    missing: dict[str, str] = field(default_factory=dict)
    remarks: list[str]

    def __str__(self) -> str:
        size = f"{count(len(self.files), 'file')} ({byte_size(sum(file.size for file in self.files))})"
        if self.dry_run:
            rows = [
                [file.path.relative_to(self.folder), byte_size(file.size), "already here" * file.present]
                for file in sorted(self.files, key=lambda file: file.path)
            ]
            to_fetch = byte_size(sum(file.bytes_to_fetch for file in self.files))
            lines = [aligned(rows), f"Would download {to_fetch} to have {size} in {self.folder}."]
        else:
            lines = [f"Downloaded {byte_size(self.transferred)}. {self.folder} now has {size}, checked."]
        lines = lines if self.files else []
        lines += [f"Missing {name}: {reason}" for name, reason in self.missing.items()]
        return "\n".join([*lines, *self.remarks])
