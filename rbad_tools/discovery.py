"""Which recordings the inputs hold, and where they came from."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path, PurePosixPath

from berthdata.archives import list_members
from berthdata.errors import InputError
from berthdata.inputs import InputFile
from berthdata.parallel import map_jobs
from berthdata.text import match_key
from rbad_tools.naming import Recording, recording_at

SIMULATED_MARKER = "SIMULATED.txt"


@dataclass(frozen=True)
class RecordingFile:
    recording: Recording
    file: InputFile
    #: Size and CRC-32, which a zip's index gives without unpacking.
    content: tuple[int, int]
    simulated: bool


def find_recordings(files: Sequence[InputFile], jobs: int | None) -> list[RecordingFile]:
    """One entry for each distinct file: an archive beside its unpacked copy counts once."""

    @cache
    def index(archive: Path) -> dict[str, tuple[int, int]]:
        return {entry.filename: (entry.file_size, entry.CRC) for entry in list_members(archive)}

    def describe(file: InputFile) -> RecordingFile:
        if file.member:
            markers = (str(folder / SIMULATED_MARKER) for folder in PurePosixPath(file.member).parents)
            content, simulated = (index(file.path)[file.member], any(name in index(file.path) for name in markers))
        else:
            data = file.path.read_bytes()
            content = (len(data), zlib.crc32(data))
            simulated = any((folder / SIMULATED_MARKER).exists() for folder in file.path.resolve().parents[:3])
        return RecordingFile(recording_at(file.location), file, content, simulated)

    found = sorted(map_jobs(describe, files, jobs), key=lambda entry: (entry.recording.name, entry.recording.port))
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
