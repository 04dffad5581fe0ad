"""Writes that an interruption cannot leave half done."""

import json
import os
import secrets
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path, PureWindowsPath
from typing import Any

from filelock import FileLock

from berthdata.errors import InputError

WORK = ".berthdata"
_JOURNAL = "journal"


def inside(folder: Path, relative: str, origin: object) -> Path:
    """`folder / relative`, for a name that a file gave us and that must not lead out of the folder."""
    name = PureWindowsPath(relative)  # splits at both kinds of slash, and knows drives
    if name.anchor or not name.parts or ".." in name.parts:
        raise InputError(f"{origin} names {relative!r}, which lies outside {folder}. It is not safe to use.")
    return folder.joinpath(*name.parts)


@contextmanager
def atomic_file(path: Path) -> Iterator[Path]:
    """Yield a temporary path, which becomes `path` if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".{secrets.token_hex(6)}.tmp")
    try:
        yield temporary
        _flush(temporary)
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


def write_json(path: Path, content: Any) -> None:
    with atomic_file(path) as temporary:
        temporary.write_text(json.dumps(content, indent=1, allow_nan=False) + "\n", encoding="utf-8")


@contextmanager
def locked(root: Path) -> Iterator[None]:
    """Wait until no other process writes to `root`. The system frees the lock of one that was killed."""
    (root / WORK).mkdir(parents=True, exist_ok=True)
    with FileLock(root / WORK / "lock"):
        _finish_commit(root)
        yield


def recover(root: Path) -> None:
    """Complete a commit that was cut off, or wait for one that is under way."""
    if (root / WORK / "ready").exists():
        with locked(root):
            pass


class Transaction:
    """Files written under `staging` replace those under `root`, all of them or none."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.staging = root / WORK / "staging"

    def path(self, relative: str) -> Path:
        """Where to write the file that is to become `root / relative`."""
        path = inside(self.staging, relative, self.root)
        path.parent.mkdir(parents=True, exist_ok=True)
        return path

    def staged(self) -> list[str]:
        return sorted(path.relative_to(self.staging).as_posix() for path in _files(self.staging))

    def commit(self, remove: Iterable[str] = ()) -> None:
        for path in _files(self.staging):
            _flush(path)
        write_json(self.staging / _JOURNAL, sorted(remove))
        # This rename is the commit: whoever finds `ready` moves the rest into place.
        self.staging.rename(self.root / WORK / "ready")
        _finish_commit(self.root)


@contextmanager
def transaction(root: Path) -> Iterator[Transaction]:
    with locked(root):
        opened = Transaction(root)
        shutil.rmtree(opened.staging, ignore_errors=True)
        opened.staging.mkdir()
        try:
            yield opened
        finally:
            shutil.rmtree(opened.staging, ignore_errors=True)


def _finish_commit(root: Path) -> None:
    ready = root / WORK / "ready"
    journal = ready / _JOURNAL
    if journal.exists():
        # Deepest first, so that the manifest comes after the files that it lists.
        for path in sorted(_files(ready), key=lambda path: -len(path.parts)):
            if path != journal:
                target = root / path.relative_to(ready)
                target.parent.mkdir(parents=True, exist_ok=True)
                path.replace(target)
        for relative in json.loads(journal.read_bytes()):
            stale = inside(root, relative, journal)
            stale.unlink(missing_ok=True)
            if stale.parent.exists() and not any(stale.parent.iterdir()):
                stale.parent.rmdir()
        journal.unlink()
    shutil.rmtree(ready, ignore_errors=True)


def _files(folder: Path) -> list[Path]:
    return [path for path in folder.rglob("*") if path.is_file()]


def _flush(path: Path) -> None:
    with path.open("rb+") as file:
        os.fsync(file.fileno())
