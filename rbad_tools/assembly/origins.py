"""Which labelled recordings the inputs hold, and where files came from."""

from collections.abc import Sequence
from dataclasses import dataclass

from berthdata.archives import list_members
from berthdata.errors import InputError
from berthdata.inputs import InputFile
from berthdata.parallel import map_jobs
from berthdata.store.fingerprints import file_crc32
from rbad_tools.naming import Recording, recording_at


@dataclass(frozen=True)
class RecordingFile:
    recording: Recording
    file: InputFile
    content: tuple[int, int]


def find_recordings(files: Sequence[InputFile], jobs: int | None) -> list[RecordingFile]:
    """One entry for each distinct file: an archive beside its unpacked copy counts once."""
    found = map_jobs(lambda file: RecordingFile(recording_at(file.location), file, content_of(file)), files, jobs)
    distinct: dict[tuple[str, tuple[int, int]], RecordingFile] = {}
    for entry in sorted(found, key=lambda entry: (entry.recording.name, entry.recording.port)):
        key = (entry.recording.name.casefold(), entry.content)
        # An unpacked copy reads faster than its archive.
        if key not in distinct or not entry.file.member:
            distinct[key] = entry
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


def content_of(file: InputFile) -> tuple[int, int]:
    """Size and CRC-32, which a zip's index gives without unpacking."""
    return file.size, list_members(file.path)[file.member].CRC if file.member else file_crc32(file.path)
