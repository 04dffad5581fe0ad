"""A recording's video as an MP4 with an index, and how well it matches the radar's frames."""

from pathlib import Path
from typing import Any

import numpy as np

from berthdata.arrays import Array
from berthdata.errors import InputError
from berthdata.inputs import InputFile
from rbad_tools.findings import Finding, dropped_frames, spans
from rbad_tools.video.containers import VideoIndex, index_video
from rbad_tools.video.remuxing import write_mp4

MP4 = "video.mp4"
_INDEX = "index.npz"


def prepare_video(file: InputFile, folder: Path, fps: float) -> dict[str, Any]:
    """Write its index into `folder`, and an MP4 too unless the file is one that can be read where it lies."""
    path = file.path if file.is_plain else folder / f"unpacked{file.suffix}"
    try:
        if not file.is_plain:
            with path.open("wb") as unpacked:
                unpacked.writelines(file.blocks())
        if file.suffix != ".mp4":
            index = write_mp4(path, folder / MP4, fps)
        else:
            index = index_video(path if file.is_plain else path.rename(folder / MP4))
    except (InputError, PermissionError) as error:
        (folder / MP4).unlink(missing_ok=True)
        return {"fault": str(error).replace(MP4, path.name).replace(path.name, file.location.name).rstrip(".")}
    finally:
        (folder / f"unpacked{file.suffix}").unlink(missing_ok=True)
    np.savez(folder / _INDEX, **vars(index))
    return {"fault": None}


def stored_index(folder: Path) -> VideoIndex | None:
    if not (folder / _INDEX).exists():
        return None
    with np.load(folder / _INDEX) as stored:
        return VideoIndex(
            stored["pts"], stored["seconds"], *(int(stored[n]) for n in ("height", "width", "unreadable"))
        )


def video_findings(video: VideoIndex, frame: Array, video_frame: Array) -> list[Finding]:
    findings = dropped_frames("video", video.slots, np.arange(len(video.pts)), "video frame")
    if video.unreadable:
        findings.append(Finding("video", "trimmed", "frames that cannot be decoded", video.unreadable))
    counts = f"{len(frame):,} radar frames against {len(video.pts):,} video frames"
    if len(unused := np.setdiff1d(np.arange(len(video.pts)), video_frame)):
        where = f"video frame {spans(unused)}; {counts}"
        findings.append(Finding("video", "trimmed", "frames with no radar frame", len(unused), where))
    if len(blind := frame[video_frame < 0]):
        findings.append(
            Finding("frames", "noted", "kept with no video frame", len(blind), f"frame {spans(blind)}; {counts}")
        )
    return findings
