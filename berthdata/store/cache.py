"""Finished pieces of a build, kept so that a rerun does only the unfinished work."""

import json
import secrets
import shutil
from collections.abc import Callable, Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from berthdata.store.fingerprints import FileRecord, file_fault, file_record


@dataclass(frozen=True)
class Piece:
    """The files that one job wrote, and whatever JSON it reported with them."""

    folder: Path
    files: dict[str, FileRecord]
    report: dict[str, Any]
    key: str

    def table(self, name: str) -> Path:
        return self.folder / f"{name}.parquet"


def cached_piece(cache: Path, key: str, make: Callable[[Path], dict[str, Any]]) -> Piece:
    """`make` writes its files into the folder that it is given, and returns its report."""
    try:
        receipt = json.loads((cache / f"{key}.json").read_bytes())
        folder = cache / receipt["folder"]
        if not any(file_fault(folder / name, record) for name, record in receipt["files"].items()):
            return Piece(folder, receipt["files"], receipt["report"], key)
    except (FileNotFoundError, ValueError, KeyError):
        pass
    return new_piece(cache, lambda: key, make)


def new_piece(cache: Path, key: Callable[[], str], make: Callable[[Path], dict[str, Any]]) -> Piece:
    """The key is asked for only once the piece is made."""
    # A folder for each attempt, since a worker that was given up for dead may still be writing.
    folder = cache / secrets.token_hex(8)
    folder.mkdir(parents=True)
    try:
        report = make(folder)
        files = {path.name: file_record(path) for path in sorted(folder.iterdir())}
        # No flush: a receipt that a crash damages only costs the piece.
        (cache / f"{(name := key())}.json").write_text(
            json.dumps({"folder": folder.name, "files": files, "report": report})
        )
    except BaseException:
        shutil.rmtree(folder, ignore_errors=True)
        raise
    # As a rerun would read it, with lists for tuples.
    return Piece(folder, files, json.loads(json.dumps(report)), name)


def prune(cache: Path, keep: Collection[Piece]) -> None:
    names = {name for piece in keep for name in (piece.folder.name, f"{piece.key}.json")}
    for path in cache.glob("*"):
        if path.name not in names:
            # A worker that was given up for dead may still be writing.
            shutil.rmtree(path, ignore_errors=True) if path.is_dir() else path.unlink(missing_ok=True)
