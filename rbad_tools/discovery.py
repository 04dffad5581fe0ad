"""Which recordings the inputs hold, and where they came from."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import PurePosixPath

from berthdata.archives import list_members
from berthdata.errors import InputError
from berthdata.inputs import InputFile
from berthdata.parallel import map_jobs
from berthdata.store.fingerprints import file_crc32
from berthdata.tabular import MissingColumnsError, TableReader
from berthdata.text import match_key
from rbad_tools.labelled import COLUMNS
from rbad_tools.naming import Recording, recording_at
from rbad_tools.published import SIMULATED_MARKER


@dataclass(frozen=True)
class RecordingFile:
    recording: Recording
    file: InputFile
    #: Size and CRC-32, which a zip's index gives without unpacking.
    content: tuple[int, int]
    simulated: bool


def find_recordings(files: Sequence[InputFile], jobs: int | None) -> list[RecordingFile]:
    """One entry for each distinct file: an archive beside its unpacked copy counts once."""
    found = sorted(map_jobs(_describe, files, jobs), key=lambda entry: (entry.recording.name, entry.recording.port))
    ports: dict[str, str] = {}
    distinct: dict[tuple[str, tuple[int, int]], RecordingFile] = {}
    for entry in found:
        # "Naxos" and "naxos" are one port, or it could land in two subsets.
        port = ports.setdefault(match_key(entry.recording.port), entry.recording.port)
        key = (entry.recording.name.casefold(), entry.content)
        # An unpacked copy reads faster than its archive.
        if key not in distinct or not entry.file.member:
            distinct[key] = replace(entry, recording=replace(entry.recording, port=port))
    return list(distinct.values())


def refuse_namesakes(entries: Sequence[RecordingFile]) -> None:
    first: dict[str, RecordingFile] = {}
    for entry in entries:
        other = first.setdefault(entry.recording.name.casefold(), entry)
        if other is not entry:
            raise InputError(
                f"{other.file} and {entry.file} differ, yet both are the recording {entry.recording.name}. "
                "Rename one, or give only one of them as input."
            )


def is_labelled(file: InputFile) -> bool:
    """False for some other table, such as raw frames. A labelled file that lacks a column is an error."""
    try:
        TableReader(file, COLUMNS)
    except MissingColumnsError as error:
        if {"points", "num_points"} & set(error.found) or "_label" in file.location.name.lower():
            raise
        return False
    return True


def _describe(file: InputFile) -> RecordingFile:
    if file.member:
        members = list_members(file.path)
        content = (members[file.member].file_size, members[file.member].CRC)
        simulated = any(str(folder / SIMULATED_MARKER) in members for folder in PurePosixPath(file.member).parents)
    else:
        content = (file.path.stat().st_size, file_crc32(file.path))
        simulated = any((folder / SIMULATED_MARKER).exists() for folder in file.path.resolve().parents[:3])
    return RecordingFile(recording_at(file.location), file, content, simulated)
