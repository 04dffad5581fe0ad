"""The `raw` folder that downloads land in, and its memory of what has been checked."""

import json
import shutil
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import Any

from berthdata.errors import DownloadError
from berthdata.store.atomic import WORK, atomic_file, locked
from berthdata.store.fingerprints import digest, file_crc32, file_md5
from berthdata.store.folder import BUILT_FOLDERS, MANIFEST, refuse_foreign
from berthdata.text import byte_size
from berthdata.transfer.client import Client, RemoteFile

_CHECKSUMS: dict[str, Callable[[Path], str | int]] = {"md5": file_md5, "crc32": file_crc32}


class RawFolder:
    def __init__(self, path: Path, client: Client, dry_run: bool) -> None:
        self.path = path
        self.client = client
        self.dry_run = dry_run
        #: Bytes of files received so far, without indexes and listings.
        self.transferred = 0
        self.remarks: list[str] = []
        # One line per checked file, appended as we go, so that a killed run need not hash them again.
        self._ledger = path / WORK / "checked.jsonl"
        self._checked: dict[str, dict[str, Any]] = {}
        for line in self._ledger.read_bytes().splitlines() if self._ledger.exists() else []:
            with suppress(ValueError):  # a line that was cut off
                entry = json.loads(line)
                self._checked[entry["name"]] = entry

    def scratch(self, remote: RemoteFile, purpose: str, suffix: str = "") -> Path:
        """A hidden path that belongs to this edition of `remote`, so that bytes of two editions never mix."""
        key = digest([remote.name, remote.size, remote.md5, remote.edition, purpose])[:24]
        return self.path / WORK / f"{key}.part{suffix}"

    def has_checksum(self, path: Path, kind: str, value: object) -> bool:
        """A file that has not changed since it was checked is not read again."""
        known = self._checked.get(self._name(path), {})
        if not self.is_unchanged(path) or kind not in known:
            known = self.note(path, {kind: _CHECKSUMS[kind](path)}, self.was_downloaded(path))
        return bool(known[kind] == value)

    def is_unchanged(self, path: Path) -> bool:
        """Whether the file was checked, and has not been touched since."""
        return self._checked.get(self._name(path), {}).get("state") == _state(path)

    def was_downloaded(self, path: Path) -> bool:
        """As opposed to being put here by hand."""
        return bool(self._checked.get(self._name(path), {}).get("downloaded"))

    def note(self, path: Path, checksums: dict[str, Any], downloaded: bool) -> dict[str, Any]:
        name = self._name(path)
        entry = self._checked[name] = {"name": name, "state": _state(path), "downloaded": downloaded, **checksums}
        if not self.dry_run:
            with self._ledger.open("a", encoding="utf-8") as ledger:
                ledger.write(f"\n{json.dumps(entry)}")
        return entry

    def accept(self, checked: Path, path: Path, **checksums: object) -> None:
        """Give a checked file its final name."""
        self.set_aside(path)
        path.parent.mkdir(parents=True, exist_ok=True)
        checked.replace(path)
        self.note(path, checksums, downloaded=True)

    def set_aside(self, path: Path) -> None:
        """Hide what is in a download's way from builds, without deleting it: it may be the user's."""
        if path.exists():
            places = (self.path / f".replaced-{number}" / self._name(path) for number in count(1))
            place = next(place for place in places if not place.exists())
            place.parent.mkdir(parents=True, exist_ok=True)
            path.rename(place)
            self.remarks.append(f"{path} differed from the server's, and was moved to {place}.")

    def require_space(self, size: int) -> None:
        free = shutil.disk_usage(self.path).free
        if free < size:
            raise DownloadError(
                f"{self.path} needs {byte_size(size)} of disk space and has {byte_size(free)} free. "
                "Free some, select less, or give another --out."
            )

    def write_terms(self, licence: str, citation: str, subfolder: str = "") -> None:
        for name, text in [("LICENSE.md", licence), ("CITATION.md", citation)]:
            if not (path := self.path / subfolder / name).exists():
                with atomic_file(path) as temporary:
                    temporary.write_text(f"{text}\n", encoding="utf-8")

    def _name(self, path: Path) -> str:
        return path.relative_to(self.path).as_posix()


@contextmanager
def raw_folder(root: Path, dry_run: bool = False) -> Iterator[RawFolder]:
    """Open `root/raw`, once no other process is downloading into it. A dry run writes nothing."""
    refuse_foreign(root, MANIFEST, BUILT_FOLDERS)
    with ExitStack() as stack:
        if not dry_run:
            stack.enter_context(locked(root / "raw"))
        yield RawFolder(root / "raw", stack.enter_context(closing(Client())), dry_run)


def size_on_disk(path: Path) -> int:
    return path.stat().st_size if path.is_file() else 0


def _state(path: Path) -> list[int]:
    status = path.stat()
    return [status.st_size, status.st_mtime_ns]
