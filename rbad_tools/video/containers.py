"""Opening a video, and listing its frames without decoding them."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer

from berthdata.arrays import Array
from berthdata.errors import InputError, NotFoundError


@dataclass(frozen=True)
class VideoIndex:
    """The frames in the order that they are shown."""

    pts: Array
    #: Since the camera started.
    seconds: Array
    height: int
    width: int
    #: Frames that the file lists or holds, but that cannot be decoded.
    unreadable: int = 0

    @property
    def slots(self) -> Array:
        """Each frame's number had none been dropped."""
        if len(self.seconds) < 2:
            return np.zeros(len(self.seconds), np.int64)
        steps = np.diff(self.seconds, prepend=0)
        periods = np.round(steps / max(float(np.median(steps[1:])), 1e-6)).astype(np.int64)
        periods[1:] = np.maximum(periods[1:], 1)
        return periods.cumsum()


@contextmanager
def reading_video(name: object) -> Iterator[None]:
    try:
        yield
    except av.FFmpegError as error:
        raise InputError(f"{name} is not a readable video ({error.strerror}). Copy it again.") from error


def open_video(path: Path, format: str = "mp4") -> InputContainer:
    """With one decoder thread, since a pool of them does not survive a fork."""
    if not path.is_file():
        raise NotFoundError(f"The video {path} is missing. Put it back, or build again from where it is now.")
    # An absolute path and a fixed format keep FFmpeg from taking a name for a URL or a file for a playlist.
    container = av.open(str(path.resolve()), "r", format=format)
    if not container.streams.video or not container.streams.video[0].codec_context.width:
        container.close()
        raise InputError(f"{path.name} holds no video frames. Copy it again.")
    container.streams.video[0].codec_context.thread_count = 1
    return container


def index_video(path: Path) -> VideoIndex:
    with reading_video(path.name), open_video(path) as container:
        stream = container.streams.video[0]
        shown, hidden = [], 0
        for packet in container.demux(stream):
            hidden += packet.is_discard
            if packet.pts is not None and packet.size and not packet.is_discard and not packet.is_corrupt:
                shown.append(packet.pts)
        if not shown:
            raise InputError(f"{path.name} holds no video frames. Copy it again.")
        pts = np.unique(shown)
        seconds = (pts - pts[0]) * float(stream.time_base or 1)
        return VideoIndex(
            pts,
            seconds,
            stream.codec_context.height,
            stream.codec_context.width,
            max(stream.frames - hidden - len(pts), 0),
        )
