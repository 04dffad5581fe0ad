"""Exact frames of an MP4, in any order and in any process."""

import os
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

import av
import numpy as np
from av.video.reformatter import VideoReformatter

from berthdata.arrays import Array
from berthdata.errors import InputError
from berthdata.store.folder import StrPath
from rbad_tools.video.containers import index_video, open_video, reading_video

_NEAR_FRAMES = 4


class VideoReader:
    """`reader[n]` is frame n as uint8 RGB, `(height, width, 3)`. Frames asked for in order are decoded once each.

    `size` scales them to a height and width. A reader survives a fork and pickles; give each thread its own.
    """

    def __init__(self, path: StrPath, size: tuple[int, int] | None = None) -> None:
        self.path = Path(path).expanduser()
        self.size = size
        #: How many frames have been decoded.
        self.decoded = 0
        self._cursor: _Cursor | None = None

    @cached_property
    def _pts(self) -> Array:
        return index_video(self.path).pts

    def __len__(self) -> int:
        return len(self._pts)

    def __getitem__(self, frame: int) -> Array:
        return self.at(int(self._pts[frame]))

    def at(self, pts: int) -> Array:
        """The frame with this presentation timestamp."""
        with reading_video(self.path):
            if self._cursor is None or self._cursor.process != os.getpid():
                self._cursor = _Cursor(self.path)
            cursor = self._cursor
            for frame in cursor.frames_up_to(pts):
                self.decoded += 1
                cursor.frame = frame
            if cursor.frame is None or cursor.frame.pts != pts:
                self._cursor = None
                raise InputError(
                    f"{self.path} is damaged, or changed since the build: a frame is missing. Build again."
                )
            height, width = self.size or (None, None)
            rgb = cursor.reformatter.reformat(cursor.frame, width, height, "rgb24", threads=1)
            return np.array(rgb.to_ndarray())

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_cursor": None}


class _Cursor:
    """An open file, and the last frame decoded from it. Forked processes would share the file's position."""

    def __init__(self, path: Path) -> None:
        self.process = os.getpid()
        self.reformatter = VideoReformatter()
        self.frame: av.VideoFrame | None = None
        self._container = open_video(path)
        self._stream = self._container.streams.video[0]
        self._frames: Iterator[av.VideoFrame] = iter(())

    def frames_up_to(self, pts: int) -> Iterator[av.VideoFrame]:
        current = None if self.frame is None else self.frame.pts
        if current == pts:
            return
        entries = self._stream.index_entries
        keyframe = max(entries.search_timestamp(pts), 0)
        # The index holds decoding times, which with B-frames run ahead; so do not seek to a keyframe that is near.
        is_ahead = current is not None and current < pts
        if is_ahead and keyframe <= entries.search_timestamp(current or 0, any_frame=True) + _NEAR_FRAMES:
            frame = next(self._frames, None)
        else:
            frame = self._seek(pts, keyframe)
        while frame is not None:
            yield frame
            frame = next(self._frames, None) if (frame.pts or 0) < pts else None

    def _seek(self, pts: int, keyframe: int) -> av.VideoFrame | None:
        """The first frame from a keyframe that is shown no later than `pts`."""
        entries, target = self._stream.index_entries, pts
        while True:
            self._container.seek(target, stream=self._stream)
            self._frames = self._container.decode(self._stream)
            frame = next(self._frames, None)
            if (frame is not None and (frame.pts or 0) <= pts) or keyframe < 0:
                return frame
            target = entries[keyframe].timestamp
            keyframe = entries.search_timestamp(target - 1)
