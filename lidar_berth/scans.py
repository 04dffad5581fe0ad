"""What is kept of each frame while a berthing is worked on. It waits on disk, so memory does not grow."""

import threading
from collections import Counter
from dataclasses import dataclass
from typing import IO

import numpy as np

from berthdata.arrays import Array, compiled
from lidar_berth.clouds.records import Cloud
from lidar_berth.filters import BEARINGS, Filters
from lidar_berth.images import packed_image

#: More points would not make a pose more exact.
SCAN_POINTS = 6000


@dataclass(frozen=True)
class Scan:
    #: float32 x, y, z in the berth frame.
    points: Array
    shade: Array


@dataclass(frozen=True, slots=True)
class Slot:
    """Where a frame lies in the spool."""

    start: int
    points: int
    image_bytes: int


class Spool:
    """Any thread may add frames."""

    def __init__(self, file: IO[bytes], filters: Filters) -> None:
        self.filters = filters
        #: The bearings in which anything ever returned.
        self.has_return = np.zeros(BEARINGS, bool)
        self.kept = 0
        self.dropped: Counter[str] = Counter()
        self._file, self._lock = file, threading.Lock()

    def add(self, cloud: Cloud) -> Slot:
        filtered = self.filters(cloud.points)
        points = _thin(filtered.points, filtered.ranges, SCAN_POINTS)
        image = packed_image(filtered.points, self.filters.site.water_level, self.filters.settings)
        with self._lock:
            slot = Slot(self._file.seek(0, 2), len(points), len(image))
            self._file.write(b"".join([image, points.tobytes(), filtered.shade.tobytes()]))
            self.has_return |= filtered.has_return
            self.kept += len(filtered.points)
            self.dropped.update(filtered.dropped | {"no return": cloud.no_returns})
        return slot

    def scan(self, slot: Slot) -> Scan:
        self._file.seek(slot.start + slot.image_bytes)
        values = np.frombuffer(self._file.read(4 * (3 * slot.points + BEARINGS)), np.float32)
        return Scan(values[:-BEARINGS].reshape(-1, 3), values[-BEARINGS:])

    def image(self, slot: Slot) -> bytes:
        self._file.seek(slot.start)
        return self._file.read(slot.image_bytes)


@compiled
def _thin(points: Array, ranges: Array, most: int) -> Array:
    """About `most` points, spread evenly over the surfaces: far ones are sparser, and so likelier to be kept.

    Keeping one point for each cube would favour the tails of the noise, and shift a wall that lies near a cube's face.
    """
    scale = most / max((ranges**2).sum(), 1e-9)
    for _ in range(4):
        expected = 0.0
        for distance in ranges[::8]:
            expected += 8 * min(scale * distance**2, 1.0)
        scale *= most / max(expected, 1e-9)
    kept, total = np.empty((len(points), 3), np.float32), 0
    for row in range(len(points)):
        lot = (row * 0.6180339887498949) % 1
        kept[total, 0], kept[total, 1], kept[total, 2] = points[row, 0], points[row, 1], points[row, 2]
        total += len(points) <= most or lot < scale * ranges[row] ** 2
    return kept[:total]
