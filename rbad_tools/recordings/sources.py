"""What a raw recording consists of, before and after it is read."""

from dataclasses import dataclass

from berthdata.arrays import Array
from berthdata.inputs import InputFile
from berthdata.store.manifest import Step
from rbad_tools.curation.frames import Frames
from rbad_tools.findings import Finding
from rbad_tools.naming import Recording


@dataclass(frozen=True)
class RadarFile:
    file: InputFile
    #: None if no name tells it.
    start_ns: int | None
    #: The `.cfg` files that could be this radar's.
    configs: tuple[InputFile, ...]


@dataclass(frozen=True)
class Source:
    """A table of frames as R-BAD publishes them, or TI captures. With neither, a video that lacks its radar."""

    recording: Recording
    table: InputFile | None = None
    radars: tuple[RadarFile, ...] = ()
    video: InputFile | None = None
    video_start_ns: int | None = None
    #: Further videos in the recording's folder.
    spare_videos: tuple[InputFile, ...] = ()

    @property
    def radar_files(self) -> list[InputFile]:
        return [self.table] if self.table else [radar.file for radar in self.radars]

    @property
    def configs(self) -> list[InputFile]:
        return [config for radar in self.radars for config in radar.configs]

    @property
    def files(self) -> list[InputFile]:
        return [*self.radar_files, *self.configs, *filter(None, [self.video])]


@dataclass(frozen=True)
class Loaded:
    frames: Frames
    #: For each MRF, the number of its video frame, or -1.
    video_frame: Array
    findings: list[Finding]
    steps: list[Step]
