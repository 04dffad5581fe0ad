"""Which of an archive's files a download asks for."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Self

from berthdata.errors import InputError
from berthdata.simulation import SIMULATED_MARKER
from berthdata.text import match_key, some
from rbad_tools.naming import port_named, recording_at, stage_named
from rbad_tools.published import LABELLED_ARCHIVE, RAW_ARCHIVE, STAGES

#: Each part's archive, and the suffixes of its files there.
PARTS = {
    "labelled": (LABELLED_ARCHIVE, (".csv",)),
    "radar": (RAW_ARCHIVE, (".csv",)),
    "video": (RAW_ARCHIVE, (".mp4", ".h264")),
}


@dataclass(frozen=True)
class Selection:
    parts: list[str]
    #: Empty for all.
    ports: list[str]
    stages: list[str]

    @classmethod
    def parse(cls, parts: Sequence[str], ports: Sequence[str], stages: Sequence[str]) -> Self:
        part_names = [part.lower().replace("labeled", "labelled") for part in _listed(parts)] or ["labelled"]
        if unknown := [part for part in part_names if part not in PARTS]:
            raise InputError(f"R-BAD has no part {unknown[0]!r}. Choose from {', '.join(PARTS)}.")
        named = {typed: stage_named(typed) for typed in _listed(stages)}
        if unknown := [typed for typed, stage in named.items() if stage is None]:
            choices = ", ".join(stage.replace(" ", "-") for stage in STAGES)
            raise InputError(f"R-BAD has no stage {unknown[0]!r}. Choose from {choices}.")
        return cls(part_names, list(map(port_named, _listed(ports))), list(filter(None, named.values())))

    @property
    def archives(self) -> list[str]:
        return sorted({PARTS[part][0] for part in self.parts})

    @property
    def is_narrowed(self) -> bool:
        return bool(self.ports or self.stages)

    def members(self, archive: str, names: Iterable[str]) -> list[str]:
        suffixes = {suffix for part in self.parts if PARTS[part][0] == archive for suffix in PARTS[part][1]}
        ports = set(map(match_key, self.ports))
        chosen, markers = [], []
        for name in names:
            path = _path(name)
            recording = recording_at(path)
            if path.name == SIMULATED_MARKER:
                markers.append(name)  # so that any part of simulated data is still called simulated
            elif (
                path.suffix.lower() in suffixes
                and (not ports or match_key(recording.port) in ports)
                and (not self.stages or recording.stage in self.stages)
            ):
                chosen.append(name)
        return chosen + markers if chosen else []

    def check(self, names: Iterable[str], chosen: int) -> None:
        """Refuse a port that none of the archives' files has, and a selection of nothing."""
        recordings = [recording_at(path) for path in map(_path, names) if path.name != SIMULATED_MARKER]
        ports = sorted({recording.port for recording in recordings})
        if unknown := [port for port in self.ports if match_key(port) not in map(match_key, ports)]:
            raise InputError(f"The record has no port {unknown[0]!r}. It has {some(ports, shown=20)}.")
        if not chosen:
            stages = sorted({recording.stage for recording in recordings if recording.stage})
            raise InputError(
                f"No {' or '.join(self.parts)} file matches this --port and --stage. "
                f"The stages on offer are: {some(stages) or 'none'}."
            )


def _path(member: str) -> PurePosixPath:
    return PurePosixPath(member.replace("\\", "/"))


def _listed(names: Sequence[str]) -> list[str]:
    return [part.strip() for name in ([names] if isinstance(names, str) else names) for part in name.split(",")]
