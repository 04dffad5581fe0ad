"""Reading and inspecting any kind of raw recording."""

from dataclasses import replace

from berthdata.errors import InputError
from berthdata.inputs import InputFile
from berthdata.store.cache import Piece
from berthdata.text import some
from rbad_tools.findings import NO_VIDEO, Finding
from rbad_tools.recordings.logged import load_captures
from rbad_tools.recordings.raw_tables import load_table
from rbad_tools.recordings.sources import Loaded, Source
from rbad_tools.recordings.videos import stored_index, video_findings
from rbad_tools.settings import RadarSettings


def load(source: Source, video: Piece | None, settings: RadarSettings, cfg: InputFile | None) -> Loaded:
    """`video` is what `prepare_video` made. Raises `InputError` if the recording has no usable frame."""
    index = stored_index(video.folder) if video else None
    if source.table:
        loaded = load_table(source.table, index, settings)
    elif source.radars:
        loaded = load_captures(source, index, settings, cfg)
    else:
        raise InputError("It is a video with no radar file beside it.")
    if index:
        findings = video_findings(index, loaded.frames.frame, loaded.video_frame)
    elif video:
        findings = [Finding("video", "excluded", video.report["fault"])]
    else:
        findings = [Finding("video", "noted", NO_VIDEO)]
    if spare := [file.location.name for file in source.spare_videos]:
        findings.append(
            Finding("video", "excluded", "further videos, since a recording has one", len(spare), some(spare))
        )
    return replace(loaded, findings=loaded.findings + findings)
