"""Input files, wherever they lie: loose, in folders, compressed or inside a zip."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import IO, TypeAlias

from berthdata.archives import is_clutter, list_members, open_member
from berthdata.errors import InputError, NotFoundError
from berthdata.store.folder import BUILT_FOLDERS, MANIFEST, StrPath

Inputs: TypeAlias = StrPath | Iterable[StrPath] | None

_CODECS = {".gz": "gzip", ".zst": "zstd", ".bz2": "bz2"}


@dataclass(frozen=True, order=True)
class InputFile:
    """A file, or a member of the zip at `path`."""

    path: Path
    member: str = ""

    def __str__(self) -> str:
        return f"{self.path}/{self.member}" if self.member else str(self.path)

    def __reduce__(self) -> tuple[type, tuple[Path, str]]:
        """A worker on a cluster has another working directory."""
        return type(self), (self.path.absolute(), self.member)

    @cached_property
    def location(self) -> PurePosixPath:
        """The full path, with a zip read as a folder and without a compression suffix."""
        whole = PurePosixPath(Path(os.path.normpath(self.path.absolute())).as_posix())
        whole /= self.member.replace("\\", "/").lstrip("/")
        return whole.with_suffix("") if whole.suffix.lower() in _CODECS else whole

    @property
    def suffix(self) -> str:
        return self.location.suffix.lower()

    @property
    def is_plain(self) -> bool:
        """Whether other libraries can open it by its path."""
        return not self.member and self.path.suffix.lower() not in _CODECS

    @property
    def size(self) -> int:
        return list_members(self.path)[self.member].file_size if self.member else self.path.stat().st_size

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        """The uncompressed bytes."""
        import pyarrow as pa

        codec = _CODECS.get(Path(self.member or self.path).suffix.lower())
        with open_member(self.path, self.member) if self.member else self.path.open("rb") as stream:
            try:
                yield pa.CompressedInputStream(stream, codec) if codec else stream
            except OSError as error:
                raise InputError(f"{self} cannot be read to its end ({error}). Copy it again.") from error

    def blocks(self, size: int = 1 << 22) -> Iterator[bytes]:
        with self.open() as stream:
            while block := stream.read(size):
                yield block


def input_paths(inputs: Inputs, root: Path, how_to_get: str) -> list[Path]:
    """What the user named or, with nothing named, the data set's `raw` folder."""
    named = [inputs] if isinstance(inputs, str | os.PathLike) else list(inputs or [])
    if not named and not (root / "raw").is_dir():
        raise NotFoundError(f"No input was named, and {root / 'raw'} does not exist. {how_to_get}")
    return [Path(path).expanduser() for path in named] or [root / "raw"]


def find_files(paths: Iterable[Path], suffixes: tuple[str, ...]) -> list[InputFile]:
    """Each file named, and those with one of `suffixes` in each folder and zip; once each, in order."""
    found: dict[tuple[Path, str], InputFile] = {}
    for path in paths:
        if not path.exists():
            raise NotFoundError(f"{path} does not exist. Check the path.")
        for file in _walk(path) if path.is_dir() else [path]:
            if file.suffix.lower() == ".zip":
                candidates = [InputFile(file, member) for member in list_members(file)]
            else:
                candidates = [InputFile(file)]
            for candidate in candidates:
                if candidate.suffix in suffixes or candidate == InputFile(path):
                    found.setdefault((file.resolve(), candidate.member), candidate)
    return sorted(found.values(), key=lambda file: (file.location.name, file.location))


def read_through(path: Path, suffixes: tuple[str, ...]) -> None:
    """Raise an error if a file is damaged: zip, gzip and zstd check themselves when read to the end."""
    for file in find_files([path], suffixes):
        for _ in file.blocks():
            pass


def _walk(top: Path) -> Iterator[Path]:
    visited = set()
    for folder, subfolders, names in os.walk(top, onerror=_raise, followlinks=True):
        # A data set built inside its own input folder must not be read back as input.
        built = BUILT_FOLDERS if MANIFEST in names else ()
        visited.add(Path(folder).resolve())
        subfolders[:] = [
            name
            for name in sorted(subfolders)
            if not is_clutter(name) and name not in built and Path(folder, name).resolve() not in visited
        ]
        yield from (Path(folder, name) for name in sorted(names) if not is_clutter(name))


def _raise(error: OSError) -> None:
    raise error
