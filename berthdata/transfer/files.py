"""One remote file to disk: resumed, checked, and only then given its name."""

import hashlib
import json
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from berthdata.errors import DownloadError
from berthdata.parallel import progress_bar
from berthdata.store.atomic import write_json
from berthdata.store.fingerprints import file_md5, new_md5
from berthdata.text import byte_size
from berthdata.transfer.client import Client, RangeIgnoredError


@dataclass(frozen=True)
class RemoteFile:
    name: str
    #: Addresses that serve the same bytes.
    urls: tuple[str, ...]
    size: int
    md5: str


def has_md5(path: Path, md5: str) -> bool:
    """Whether `path` has this checksum. A file that has not changed since it was checked is not read again."""
    if not path.is_file():
        return False
    receipt = _receipt_path(path)
    known = json.loads(receipt.read_bytes()) if receipt.exists() else {}
    if known.get("state") != _state(path):
        known = _write_receipt(path, file_md5(path))
    return bool(known["md5"] == md5)


def fetch_file(client: Client, remote: RemoteFile, path: Path, supersedes: Sequence[Path] = ()) -> None:
    """Download `remote` to `path`, then set aside what it `supersedes`. The caller holds the folder's lock."""
    partial = path.with_name(f".{path.name}.{remote.md5}.part")
    path.parent.mkdir(parents=True, exist_ok=True)
    partial.touch()
    resumed = partial.stat().st_size > 0
    require_space(path.parent, remote.size - partial.stat().st_size)
    try:
        md5 = _append(client, remote, partial)
    except RangeIgnoredError:
        md5, resumed = "", True
    if md5 != remote.md5 and resumed:
        # The kept part is of no use: it cannot be continued, or it was damaged on disk.
        partial.write_bytes(b"")
        md5 = _append(client, remote, partial)
    if md5 != remote.md5:
        partial.unlink()
        raise DownloadError(
            f"{remote.name} arrived with the md5 checksum {md5}, not {remote.md5}, and was discarded. "
            "Run the command again; if that fails too, the server's copy is damaged."
        )
    for earlier in [*supersedes, path]:
        _set_aside(earlier)
    partial.replace(path)
    _write_receipt(path, md5)


def _set_aside(path: Path) -> None:
    """Hide what is in a download's way from builds, without deleting it: it may be the user's."""
    if path.exists():
        names = (path.with_name(f".replaced-{number}") for number in count(1))
        folder = next(name for name in names if not (name / path.name).exists())
        folder.mkdir(exist_ok=True)
        path.rename(folder / path.name)


def require_space(folder: Path, size: int) -> None:
    free = shutil.disk_usage(folder).free
    if free < size:
        raise DownloadError(
            f"{folder} needs {byte_size(size)} of disk space and has {byte_size(free)} free. "
            "Free some, or give another --out."
        )


def _append(client: Client, remote: RemoteFile, partial: Path) -> str:
    with partial.open("rb+") as file:
        digest = hashlib.file_digest(file, new_md5)
        with progress_bar(remote.name, remote.size, initial=file.tell(), unit="B", unit_scale=True) as bar:
            for block in client.stream(remote.urls, file.tell(), remote.size):
                file.write(block)
                file.flush()
                digest.update(block)
                bar.update(len(block))
    return digest.hexdigest()


def _state(path: Path) -> list[int]:
    status = path.stat()
    return [status.st_size, status.st_mtime_ns]


def _receipt_path(path: Path) -> Path:
    return path.with_name(f".{path.name}.checked")


def _write_receipt(path: Path, md5: str) -> dict[str, object]:
    receipt: dict[str, object] = {"state": _state(path), "md5": md5}
    write_json(_receipt_path(path), receipt)
    return receipt
