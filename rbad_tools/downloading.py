"""`berthdata download rbad`: the labelled archive, or chosen radar and video files out of the raw one."""

from collections.abc import Callable, Sequence
from functools import cached_property

from berthdata.archives import DamagedArchiveError
from berthdata.errors import DownloadError
from berthdata.inputs import read_through
from berthdata.store.folder import StrPath, locate, shell_word
from berthdata.text import match_key, some
from berthdata.transfer.client import RemoteFile
from berthdata.transfer.files import byte_bar, fetch_whole
from berthdata.transfer.folder import RawFolder, raw_folder
from berthdata.transfer.plans import Download, PlannedFile, begin, plan_member, plan_whole
from berthdata.transfer.zenodo import record_files
from berthdata.transfer.zips import LocalZip, RemoteZip, Zip, member_path, unpacked
from rbad_tools import published
from rbad_tools.selection import Selection


def download(
    out: StrPath = "rbad",
    *,
    parts: Sequence[str] = (),
    ports: Sequence[str] = (),
    stages: Sequence[str] = (),
    record: str | int | None = None,
    whole_archive: bool = False,
    dry_run: bool = False,
    announce: Callable[[str], object] | None = None,
) -> Download:
    """Fetch R-BAD's files into `out/raw`, with retries and resume. An archive already there is used instead.

    Args:
        parts: Any of `labelled` (the default), `radar` and `video`.
        ports: Only these; by default all.
        stages: Only these; by default all.
        record: Another version on Zenodo, whose own checksums are trusted. R-BAD's are pinned.
        whole_archive: Fetch the archives themselves, 31.6 GB for radar or video, and unpack from those.
        dry_run: Only list what would be fetched.
        announce: Called with a line that gives the size, before a transfer starts.
    """
    root, selection = locate(out), Selection.parse(parts, ports, stages)
    with raw_folder(root, dry_run) as raw:
        source = _Record(raw, record)
        absent = [name for name in selection.archives if not source.is_here(name)]
        whole = [
            name
            for name in absent
            if whole_archive or (name == published.LABELLED_ARCHIVE and not selection.is_narrowed)
        ]
        archives: dict[str, Zip] = {
            name: RemoteZip(raw, source.file(name)) if name in absent else LocalZip(raw.path / name)
            for name in selection.archives
            if name not in whole
        }
        files = [plan_whole(raw, source.file(name), raw.path / name) for name in whole]
        members = _plan_members(raw, archives, selection, complete=not whole)
        files += [file for _, _, file in members]
        if not dry_run:
            begin(raw, files, announce)
            raw.write_terms(f"R-BAD is licensed under {published.LICENCE}", published.CITATION)
            if whole:
                archives |= {name: source.fetch(name) for name in whole}
                members = _plan_members(raw, archives, selection, complete=True)
                files = [file for _, _, file in members]
                begin(raw, files, None)
            _unpack(raw, members)
            raw.remarks.append(f"Licence: {published.LICENCE}\nPlease cite: {published.CITATION}")
            raw.remarks.append(f"Next: berthdata build rbad --out {shell_word(root)}")
        return Download(folder=raw.path, files=files, dry_run=dry_run, transferred=raw.transferred, remarks=raw.remarks)


class _Record:
    """R-BAD's archives, on the server and on disk. The server is asked only when it must be."""

    def __init__(self, raw: RawFolder, record: str | int | None) -> None:
        self._raw = raw
        self._is_pinned = record is None
        self._number = published.RECORD if record is None else str(record)

    @cached_property
    def _listing(self) -> list[RemoteFile]:
        return record_files(self._raw.client, self._number)

    def file(self, name: str) -> RemoteFile:
        for remote in self._listing:
            if match_key(remote.name).replace("labeled", "labelled") == match_key(name):
                if self._is_pinned and remote.md5 != published.CHECKSUMS[name]:
                    raise DownloadError(
                        f"The server gives {remote.name} the md5 checksum {remote.md5}, but R-BAD's is "
                        f"{published.CHECKSUMS[name]}. Check BERTHDATA_ZENODO_URL, or trust the server's own "
                        f"checksum with --record {self._number} (`record=` in Python)."
                    )
                return remote
        offered = some(remote.name for remote in self._listing) or "no files"
        raise DownloadError(f"Record {self._number} has no {name}; it has {offered}. Check --record.")

    def is_here(self, name: str) -> bool:
        path = self._raw.path / name
        if not path.is_file():
            return False
        if not self._is_pinned:
            remote = self.file(name)
            return path.stat().st_size == remote.size and self._raw.has_checksum(path, "md5", remote.md5)
        if self._raw.was_downloaded(path):
            return self._raw.has_checksum(path, "md5", published.CHECKSUMS[name])
        # Any archive put here by hand serves. The raw one is too large to read through; its members are checked.
        try:
            read_through(path, (".csv",) if name == published.LABELLED_ARCHIVE else ())
        except DamagedArchiveError:
            self._raw.remarks.append(f"{path} was damaged or incomplete, and was not used.")
            return False
        self._raw.remarks.append(f"{path} was put there by hand, and is used as it is.")
        return True

    def fetch(self, name: str) -> Zip:
        path, remote = self._raw.path / name, self.file(name)
        checked = fetch_whole(self._raw, remote)
        if path.exists():  # files unpacked from another version must not mix with these
            self._raw.set_aside(path.with_suffix(""))
        self._raw.accept(checked, path, md5=remote.md5)
        return LocalZip(path)


def _plan_members(
    raw: RawFolder, archives: dict[str, Zip], selection: Selection, complete: bool
) -> list[tuple[Zip, str, PlannedFile]]:
    members = [
        (archive, member, plan_member(raw, archive, member, member_path(raw.path, archive, member)))
        for name, archive in archives.items()
        for member in selection.members(name, archive.members)
    ]
    if complete:
        selection.check((member for archive in archives.values() for member in archive.members), len(members))
    return members


def _unpack(raw: RawFolder, members: list[tuple[Zip, str, PlannedFile]]) -> None:
    absent = [(archive, member, file) for archive, member, file in members if not file.present]
    with byte_bar("R-BAD", sum(file.size for _, _, file in absent)) as bar:
        for archive, member, file in absent:
            with unpacked(raw, archive, member) as path:
                raw.accept(path, file.path, crc32=archive.members[member].CRC)
            bar.update(file.size)
