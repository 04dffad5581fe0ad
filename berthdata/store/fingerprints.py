"""Digests of files, values and code."""

import hashlib
import json
import mmap
import zlib
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any, TypedDict

_WINDOW = 64 << 20


class FileRecord(TypedDict):
    size: int
    sha256: str


def file_record(path: Path) -> FileRecord:
    with path.open("rb") as file:
        size, hashed = path.stat().st_size, hashlib.sha256()
        # Large pieces spare a copy, and seldom have to wait for the GIL.
        for start in range(0, size - _WINDOW + 1, _WINDOW):
            with mmap.mmap(file.fileno(), _WINDOW, access=mmap.ACCESS_READ, offset=start) as window:
                hashed.update(window)
        file.seek(size - size % _WINDOW)
        return {"size": size, "sha256": hashlib.file_digest(file, lambda: hashed).hexdigest()}


def new_md5() -> "hashlib._Hash":
    """Archives are published with MD5 checksums; our own records use SHA-256."""
    return hashlib.md5(usedforsecurity=False)


def file_md5(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, new_md5).hexdigest()


def file_crc32(path: Path) -> int:
    """As in a zip's index."""
    crc = 0
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            crc = zlib.crc32(block, crc)
    return crc


def file_fault(path: Path, expected: FileRecord) -> str | None:
    """How a file differs from its record, if it does."""
    if not path.is_file():
        return "is missing"
    return None if file_record(path) == expected else "has changed since it was written"


def digest(value: Any) -> str:
    """Of anything that JSON can hold."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


@cache
def code_digest(package: str) -> str:
    """Of a package's source, so that results cached by other code are never reused."""
    origin = Path(import_module(package).__file__ or "")
    files = sorted(origin.parent.rglob("*.py")) if origin.name == "__init__.py" else [origin]
    return digest([file_record(path) for path in files if path.is_file()])
