"""Which berthings the inputs hold."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePosixPath
from typing import Self

from berthdata.errors import InputError
from berthdata.inputs import InputFile, find_files
from berthdata.tabular import TableReader
from berthdata.text import match_key, slug
from lidar_berth import state_tables
from lidar_berth.clouds.cutting import is_berthing
from lidar_berth.clouds.frame_times import natural_key
from lidar_berth.clouds.reading import BINARY_SUFFIXES, CSV_COLUMNS, LAS_SUFFIXES
from lidar_berth.states import UNKNOWN_SHIP

_TABLE_SUFFIXES = (".csv", ".parquet")


@dataclass(frozen=True)
class Recording:
    """Frames in their names' order, or one long file."""

    name: str
    ship: str
    files: tuple[InputFile, ...]
    is_long_file: bool = False


@dataclass
class Survey:
    #: Each berthing's folder or long file.
    frames: defaultdict[PurePosixPath, list[InputFile]] = field(default_factory=lambda: defaultdict(list))
    long_files: list[InputFile] = field(default_factory=list)
    state_tables: list[InputFile] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, paths: Sequence[Path], headers: Mapping[str, str], leaving: Collection[Path]) -> Self:
        """`leaving` are files with another purpose, such as the weather."""
        survey, folders = cls(), defaultdict(list)
        others = {path.name: path.resolve() for path in leaving}
        for file in find_files(paths, (*BINARY_SUFFIXES, *_TABLE_SUFFIXES)):
            if file.path.name not in others or file.path.resolve() != others[file.path.name]:
                folders[file.location.parent].append(file)
        for folder, files in folders.items():
            kinds = {file: _table_kind(file, headers) for file in files if file.suffix not in BINARY_SUFFIXES}
            las = [file for file in files if file.suffix in LAS_SUFFIXES]
            # Telling a frame from a berthing takes reading it. Of many, the first and the largest speak for all.
            is_mixed = len(las) < 10 or any(map(is_berthing, [las[0], max(las, key=lambda file: file.size)]))
            long_files = set(filter(is_berthing, las)) if is_mixed else set()
            tabled = Counter(kinds.values())
            for file in files:
                # Among CSV frames, an unreadable one is a damaged frame.
                kind = kinds.get(file, "cloud").replace("unreadable", "cloud" if tabled["cloud"] else "other")
                if file in long_files:
                    survey.long_files.append(file)
                elif kind == "cloud":
                    survey.frames[folder].append(file)
                elif kind == "states" or file.path in paths:
                    survey.state_tables.append(file)
                else:
                    survey.skipped.append(file.location.name)
        return survey

    def recordings(self, paths: Sequence[Path], known_ships: Collection[str]) -> list[Recording]:
        """A berthing's ship is the folder above it, unless that is simply the one input."""
        found = [
            (folder, sorted(files, key=lambda f: natural_key(f.location.name)), False)
            for folder, files in self.frames.items()
        ]
        found += [(file.location.with_suffix(""), [file], True) for file in self.long_files]
        tops = {InputFile(path).location for path in paths}
        is_grouped = len({place.parent for place, _, _ in found}) > 1
        recordings: dict[str, Recording] = {}
        for place, files, is_long in found:
            above = place.parent
            is_ship = is_grouped or match_key(above.name) in known_ships or bool(tops & set(above.parents))
            ship, name = (
                slug(above.name) if is_ship else UNKNOWN_SHIP,
                slug(place.name.removesuffix(".zip")) or "berthing",
            )
            name = name if not is_ship or name.casefold().startswith(ship.casefold()) else f"{ship}_{name}"
            recording = Recording(name, ship, tuple(files), is_long)
            if (other := recordings.setdefault(name.casefold(), recording)) is not recording:
                raise InputError(f"{other.files[0]} and {files[0]} both belong to a berthing named {name}. Rename one.")
        return [recordings[name] for name in sorted(recordings)]


def _table_kind(file: InputFile, headers: Mapping[str, str]) -> str:
    probe = [
        *(replace(column, name=f"cloud {column.name}") for column in CSV_COLUMNS),
        *(c.headed(headers) for c in state_tables.COLUMNS),
    ]
    try:
        reader = TableReader(file, [replace(column, required=False) for column in probe])
    except InputError:
        return "unreadable"
    found = reader.found.keys()
    if found & {"bow_x", "angle", "angle_rad", "berthing"} or "midx" in map(match_key, reader.header):
        return "states"
    return "cloud" if found >= {"cloud x", "cloud y", "cloud z"} else "other" if found else "unreadable"
