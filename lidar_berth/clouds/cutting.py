"""One long LAS or LAZ file to frames, by its point times, in bounded memory."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from berthdata.arrays import Array, run_starts
from berthdata.errors import InputError
from berthdata.inputs import InputFile
from lidar_berth.clouds.las import las_pieces
from lidar_berth.clouds.records import Cloud

#: A file whose points span more seconds is a berthing, and any other a frame.
LONGEST_FRAME_S = 10
_LARGEST_FRAME = 20_000_000
_BUCKET_S = 2


class OutOfOrderError(Exception):
    """A point belongs to a frame that was already cut."""


def is_berthing(file: InputFile) -> bool:
    first, last = np.inf, -np.inf
    try:
        for piece in las_pieces(file):
            if piece.times is None:
                return False
            first, last = np.fmin.reduce(piece.times, initial=first), np.fmax.reduce(piece.times, initial=last)
            if last - first > LONGEST_FRAME_S:
                return True
    except InputError:
        pass
    return False


def cut_frames(pieces: Iterable[Cloud], period: float) -> Iterator[Cloud]:
    """A frame ends after `period` seconds, or sooner at a pause of a quarter of that."""
    points, times, no_returns, cut_at = np.empty((0, 3)), np.empty(0), 0, -np.inf
    for piece in pieces:
        points, no_returns = np.concatenate([points, piece.points]), no_returns + piece.no_returns
        times = np.append(times, _filled(piece, times[-1] if len(times) else 0))
        if (np.diff(times) < 0).any():
            order = np.argsort(times, kind="stable")
            points, times = points[order], times[order]
        if len(times) and times[0] <= cut_at:
            raise OutOfOrderError
        pauses, first = np.append(np.flatnonzero(np.diff(times) > period / 4) + 1, len(times)), 0
        while first < len(times):
            end = min(
                pauses[np.searchsorted(pauses, first, "right")], np.searchsorted(times, times[first] + 0.999 * period)
            )
            if end == len(times):
                break
            yield Cloud(points[first:end], times[first:end], no_returns)
            first, no_returns, cut_at = end, 0, times[end - 1]
        points, times = points[first:], times[first:]
        if len(times) > _LARGEST_FRAME:
            raise InputError(f"Over {_LARGEST_FRAME:,} points lie within one frame's time. Check --frame-rate.")
    if len(times):
        yield Cloud(points, times, no_returns)


def in_time_order(pieces: Iterable[Cloud], scratch: Path) -> Iterator[Cloud]:
    """For a file that was sorted by place: through a temporary file for every two seconds."""
    with TemporaryDirectory(dir=scratch) as folder:
        buckets, no_returns, time = set(), 0, 0.0
        for piece in pieces:
            times, no_returns = _filled(piece, time), no_returns + piece.no_returns
            time, order = times[-1] if len(times) else time, np.argsort(times, kind="stable")
            rows = np.column_stack([piece.points, times])[order]
            numbers = (rows[:, 3] // _BUCKET_S).astype(np.int64)
            starts = np.flatnonzero(run_starts(numbers))
            for number, part in zip(numbers[starts].tolist(), np.split(rows, starts[1:]), strict=False):
                buckets.add(number)
                with Path(folder, str(number)).open("ab") as file:
                    file.write(part.tobytes())
        for number in sorted(buckets):
            rows = np.fromfile(Path(folder, str(number))).reshape(-1, 4)
            yield Cloud(rows[:, :3], rows[:, 3], no_returns)
            no_returns = 0


def _filled(piece: Cloud, time_before: float) -> Array:
    """A point with no time takes that of the next one in the file that has one."""
    times = np.full(len(piece.points), np.nan) if piece.times is None else piece.times
    timed = np.flatnonzero(~np.isnan(times))
    if len(timed) in (0, len(times)):
        return np.nan_to_num(times, nan=time_before)
    return times[timed[np.minimum(np.searchsorted(timed, np.arange(len(times))), len(timed) - 1)]]
