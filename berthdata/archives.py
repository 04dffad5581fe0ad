"""Zip archives: listing, reading and unpacking them safely."""

import shutil
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import IO

from berthdata.errors import InputError
from berthdata.store.atomic import atomic_file, inside


def is_clutter(name: str) -> bool:
    """Hidden files and what macOS and Excel leave beside real ones."""
    parts = PurePosixPath(name.replace("\\", "/")).parts
    return any(part != ".." and part.startswith((".", "~$", "__MACOSX")) for part in parts)


@contextmanager
def _open_archive(archive: Path) -> Iterator[zipfile.ZipFile]:
    try:
        with zipfile.ZipFile(archive) as opened:
            yield opened
    except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError) as error:
        raise InputError(f"{archive} is not a readable zip ({error}). Fetch or pack it again.") from error


def list_members(archive: Path) -> list[zipfile.ZipInfo]:
    with _open_archive(archive) as opened:
        return [entry for entry in opened.infolist() if not entry.is_dir() and not is_clutter(entry.filename)]


@contextmanager
def open_member(archive: Path, name: str) -> Iterator[IO[bytes]]:
    """A member's bytes, never more than it declares, and checked against its CRC-32 at the end."""
    with _open_archive(archive) as opened:
        if opened.getinfo(name).flag_bits & 1:
            raise InputError(f"{archive} is protected by a password. Unpack it and give the folder instead.")
        with opened.open(name) as stream:
            yield stream


def unpack(archive: Path, folder: Path) -> list[Path]:
    """Write the members that `folder` lacks, and return the paths of all members."""
    targets = {entry.filename: inside(folder, entry.filename, archive) for entry in list_members(archive)}
    for name, target in targets.items():
        if not target.exists():
            with open_member(archive, name) as stream, atomic_file(target) as path, path.open("wb") as out:
                shutil.copyfileobj(stream, out, 1 << 20)
    return list(targets.values())
