"""`berthdata download rbad`: the labelled archive, checked and unpacked."""

from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from berthdata.archives import unpack
from berthdata.errors import DownloadError
from berthdata.store.atomic import locked
from berthdata.store.folder import MANIFEST, StrPath, locate, refuse_foreign, shell_word
from berthdata.text import byte_size, count, match_key, some
from berthdata.transfer.client import Client
from berthdata.transfer.files import RemoteFile, fetch_file, has_md5
from berthdata.transfer.zenodo import record_files
from rbad_tools import published


@dataclass(frozen=True)
class Download:
    root: Path
    archive: Path
    size: int
    #: False if the archive was already there, and in a dry run.
    transferred: bool
    #: What the archive unpacks to; nothing in a dry run.
    files: list[Path]

    def __str__(self) -> str:
        what = f"{self.archive} ({byte_size(self.size)})"
        if not self.files:
            return f"Would download {what}."
        return (
            f"{'Downloaded' if self.transferred else 'Already have'} {what}, checked it, and unpacked "
            f"{count(len(self.files), 'file')}.\nR-BAD's licence: {published.LICENCE}\n"
            f"Please cite: {published.CITATION}\nNext: berthdata build rbad --out {shell_word(self.root)}"
        )


def download(out: StrPath = "rbad", *, record: str | int | None = None, dry_run: bool = False) -> Download:
    """Fetch R-BAD's labelled archive into `out/raw`, with retries and resume, and unpack it.

    The published record's checksum is pinned. `record` names another version, and trusts its own checksum.
    """
    root = locate(out)
    refuse_foreign(root, MANIFEST, ["tables", "splits"])
    archive = root / "raw" / published.LABELLED_ARCHIVE
    with closing(Client()) as client:
        if dry_run:
            return Download(root, archive, _labelled_archive(client, record).size, False, [])
        with locked(root):
            transferred = False
            if record is not None or not has_md5(archive, published.CHECKSUMS[archive.name]):
                remote = _labelled_archive(client, record)
                if transferred := not has_md5(archive, remote.md5):
                    # Files unpacked from another version must not mix with these.
                    fetch_file(client, remote, archive, supersedes=[archive.parent / published.LABELLED_FOLDER])
            return Download(root, archive, archive.stat().st_size, transferred, unpack(archive, archive.parent))


def _labelled_archive(client: Client, record: str | int | None) -> RemoteFile:
    number = published.RECORD if record is None else str(record)
    files = record_files(client, number)
    for remote in files:
        if match_key(remote.name).replace("labeled", "labelled") == match_key(published.LABELLED_ARCHIVE):
            pinned = published.CHECKSUMS[published.LABELLED_ARCHIVE]
            if record is None and remote.md5 != pinned:
                raise DownloadError(
                    f"The server gives {remote.name} the md5 checksum {remote.md5}, but R-BAD's is {pinned}. "
                    f"Check BERTHDATA_ZENODO_URL, or trust the server's own checksum with --record {number} "
                    "(`record=` in Python)."
                )
            return remote
    raise DownloadError(
        f"Record {number} has no {published.LABELLED_ARCHIVE}; it has {some(f.name for f in files) or 'no files'}. "
        "Check --record."
    )
