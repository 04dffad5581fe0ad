"""Multi-Radar Frames (MRFs) in arrays."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pyarrow as pa

from berthdata.arrays import Array, as_column, run_starts, text_column, time_column
from rbad_tools.published import POINT_FIELDS


@dataclass(frozen=True)
class RadarPart:
    """One radar's share of some MRFs. Times are microseconds since 1970."""

    name: str
    #: For each of the radar's frames: the MRF that it belongs to, its own time, and its number of points.
    frame: Array
    time: Array
    counts: Array
    points: Array

    def where(self, keep: Array) -> Self:
        if keep.all():
            return self
        points = self.points[np.repeat(keep, self.counts)]
        return replace(self, frame=self.frame[keep], time=self.time[keep], counts=self.counts[keep], points=points)


@dataclass(frozen=True)
class Detections:
    """In order of frame, then of radar. `points` are x, y, z, velocity and SNR."""

    frame: Array
    time: Array
    radar: Array
    points: Array
    radars: list[str]

    @classmethod
    def merged(cls, parts: Sequence[RadarPart]) -> Self:
        """Radars are taken in order of name, so that the order of columns or folders changes nothing."""
        parts = sorted(parts, key=lambda part: part.name)
        frame = np.concatenate([np.repeat(part.frame, part.counts) for part in parts])
        order = np.argsort(frame, kind="stable")
        return cls(
            frame[order],
            np.concatenate([np.repeat(part.time, part.counts) for part in parts])[order],
            np.repeat(np.arange(len(parts), dtype=np.int32), [len(part.points) for part in parts])[order],
            np.concatenate([part.points for part in parts]).take(order, axis=0),
            [part.name for part in parts],
        )

    def take(self, rows: Array) -> Self:
        points = self.points.take(rows, axis=0)
        return replace(self, frame=self.frame[rows], time=self.time[rows], radar=self.radar[rows], points=points)

    def columns(self) -> dict[str, pa.Array]:
        fields = dict(zip(POINT_FIELDS, np.ascontiguousarray(self.points.T), strict=True))
        return {
            "frame": pa.array(self.frame),
            "time": time_column(self.time),
            "radar": text_column(self.radar, self.radars),
            **{name: as_column(values) if name == "snr" else pa.array(values) for name, values in fields.items()},
        }


@dataclass(frozen=True)
class Frames:
    """Every MRF that some radar delivered, with or without detections, in rising order."""

    frame: Array
    time: Array
    detections: Detections
    period_ns: int

    def between(self, first: int, end: int) -> Self:
        rows = slice(*np.searchsorted(self.frame, [first, end]))
        detections = self.detections.take(np.arange(*np.searchsorted(self.detections.frame, [first, end])))
        return replace(self, frame=self.frame[rows], time=self.time[rows], detections=detections)

    def sequence_bounds(self, mrs_frames: int) -> list[tuple[int, int]]:
        """The first frame and the end of each MRS that has frames."""
        sequences = self.frame // mrs_frames
        return [(first, first + mrs_frames) for first in (sequences[run_starts(sequences)] * mrs_frames).tolist()]
