"""What a build's inputs hold: labelled files, raw recordings, and other things."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from datetime import tzinfo
from pathlib import Path
from typing import Literal, Self

from berthdata.errors import InputError
from berthdata.inputs import InputFile, find_files
from berthdata.parallel import map_jobs
from berthdata.tabular import TableReader
from berthdata.text import match_key
from rbad_tools import labelled
from rbad_tools.assembly.origins import RecordingFile, content_of, find_recordings
from rbad_tools.captures.packets import CHIPS
from rbad_tools.naming import VIDEO_SUFFIXES, recording_at
from rbad_tools.recordings import raw_tables
from rbad_tools.recordings.discovery import SUFFIXES, find_sources, is_table
from rbad_tools.recordings.sources import Source

_PROBE = (
    *labelled.COLUMNS,
    *(
        replace(column, name=f"raw {column.name}", headers=column.headers or (column.name,))
        for column in raw_tables.PROBE
    ),
)


@dataclass(frozen=True)
class Survey:
    labelled: list[RecordingFile]
    sources: list[Source]
    #: The names of tables that are no recordings.
    skipped: list[str]
    #: Of all labelled files and archives, copies included.
    labelled_paths: list[Path]

    @classmethod
    def of(cls, paths: Sequence[Path], zone: tzinfo, jobs: int | None = None, leaving: Collection[Path] = ()) -> Self:
        """`leaving` are files with another purpose, such as a table of stages."""
        others = {path.resolve() for path in leaving}
        files = [file for file in find_files(paths, SUFFIXES) if not others or file.path.resolve() not in others]
        tables = list(filter(is_table, files))
        with_video = {file.location.with_suffix("") for file in files if file.suffix in VIDEO_SUFFIXES}
        by_kind = defaultdict(list)
        for file, kind in zip(tables, map_jobs(_kind, tables, jobs), strict=True):
            # An unreadable file where a recording should be is a bad recording, and not just some other table.
            belongs = file.location.with_suffix("") in with_video or recording_at(file.location).stage is not None
            by_kind["raw" if kind == "other" and belongs else kind].append(file)
        entries = find_recordings(by_kind["labelled"], jobs)
        sources = _distinct(find_sources(by_kind["raw"], files, zone))
        # "Naxos" and "naxos" are one port, or it could land in two subsets.
        spellings = {entry.recording.port for entry in entries} | {source.recording.port for source in sources}
        ports = {match_key(port): port for port in sorted(spellings, reverse=True)}
        return cls(
            [replace(e, recording=replace(e.recording, port=ports[match_key(e.recording.port)])) for e in entries],
            [replace(s, recording=replace(s.recording, port=ports[match_key(s.recording.port)])) for s in sources],
            [file.location.name for file in by_kind["other"]],
            [file.path for file in by_kind["labelled"]],
        )


def _kind(file: InputFile) -> Literal["labelled", "raw", "other"]:
    try:
        found = set(TableReader(file, [replace(column, required=False) for column in _PROBE]).found)
    except (InputError, PermissionError):
        found = set()
    if found & {"points", "num_points"} or "_label" in file.location.name.lower():
        return "labelled"
    has_radar = any(f"raw {chip}" in found for chip in CHIPS.values())
    return "raw" if has_radar or {"raw frame", "raw time"} <= found else "other"


def _distinct(sources: Sequence[Source]) -> list[Source]:
    """An archive and its unpacked copy count once, and either may lend the other its video."""
    by_name = defaultdict(list)
    for source in sources:
        by_name[source.recording.name.casefold()].append(source)
    distinct = []
    for _, namesakes in sorted(by_name.items()):
        namesakes.sort(key=lambda source: (not source.radar_files, any(file.member for file in source.files)))
        chosen, *copies = namesakes
        for copy in copies:
            if copy.radar_files and list(map(content_of, copy.radar_files)) != list(
                map(content_of, chosen.radar_files)
            ):
                raise InputError(
                    f"{chosen.radar_files[0]} and {copy.radar_files[0]} differ, yet both are the recording "
                    f"{chosen.recording.name}. Rename one, or give only one of them as input."
                )
            if copy.video and not chosen.video:
                chosen = replace(chosen, video=copy.video, video_start_ns=copy.video_start_ns)
        distinct.append(chosen)
    return distinct
