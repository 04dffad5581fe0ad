"""What the sensor could see, so that the edge of its view is not taken for the end of the ship."""

from collections.abc import Collection, Iterable

import numpy as np

from berthdata.arrays import Array, compiled
from lidar_berth.filters import BEARINGS, bearing_of
from lidar_berth.scans import Scan
from lidar_berth.site import Site

_PER_DEGREE = BEARINGS / 360
# The paper's sensor sees 120 degrees. Returns over as wide an arc are taken to fill the view.
_USUAL_ARC = 117


class View:
    def __init__(self, site: Site, has_return: Array, scans: Collection[Scan]) -> None:
        self.point = site.viewpoint
        self._region = np.array(site.region[:2])
        if site.fov:
            off_axis = (np.arange(BEARINGS) + 0.5) / _PER_DEGREE - 90 - site.yaw
            self.is_open = np.abs((off_axis + 180) % 360 - 180) < site.fov / 2
        else:
            self.is_open = self._open_bearings(has_return, scans)
        #: The radians from one ray to the next, and at least the paper's 0.18 degrees.
        self.ray_step = np.radians(max(min(map(self._ray_step, scans)), 0.18))
        # Open, with room to spare on both sides.
        spare = 1 + int(np.ceil(np.degrees(self.ray_step) * _PER_DEGREE))
        self._is_clear = self.is_open & np.roll(self.is_open, spare) & np.roll(self.is_open, -spare)

    def shows(self, places: Array, scan: Scan) -> Array:
        """Whether each x, y lies in the field of view, and not behind something ashore."""
        bearings, ranges = bearings_of(places, self.point)
        return np.asarray(self.is_open[bearings] & (scan.shade[bearings] > ranges))

    def shows_beyond(self, edges: Array, scan: Scan, others: Array) -> Array:
        """Whether more of the ship would have shown beside each x, y, z. `others` are the points that are not its."""
        bearings, ranges = bearings_of(edges, self.point)
        inside = ((edges[:, :2] > self._region[:, 0] + [2, 0.05]) & (edges[:, :2] < self._region[:, 1] - 2)).all(axis=1)
        hidden = _is_hidden(
            edges, bearings, ranges, scan.shade, others, *bearings_of(others, self.point), self.point[2]
        )
        return np.asarray(self._is_clear[bearings] & inside & ~hidden)

    def _ray_step(self, scan: Scan) -> float:
        """In degrees."""
        x, y = (scan.points[:, :2] - self.point[:2]).T
        steps = np.diff(np.sort(np.degrees(np.arctan2(x, y))))
        return float(np.median(steps[steps > 0.01])) if (steps > 0.01).sum() > 10 else 2.0

    def _open_bearings(self, has_return: Array, scans: Iterable[Scan]) -> Array:
        """The view ends where all returns do, if they span a wide arc or the ship is cut there at many ranges."""
        is_open = np.ones(BEARINGS, bool)
        if not has_return.any():
            return is_open
        first, last = np.flatnonzero(has_return)[[0, -1]]
        nearest: dict[int, list[float]] = {first: [], last: []}
        for scan in scans:
            bearings, ranges = bearings_of(scan.points, self.point)
            for limit, found in nearest.items():
                found += np.sort(ranges[np.abs(bearings - limit) <= 1])[:1].tolist()
        is_wide = last - first >= _USUAL_ARC * _PER_DEGREE
        is_cut = [is_wide or (len(found) >= 3 and np.ptp(found) > 3) for found in (nearest[first], nearest[last])]
        is_open[: first * is_cut[0]] = False
        is_open[last + 1 if is_cut[1] else BEARINGS :] = False
        return is_open


@compiled
def bearings_of(points: Array, viewpoint: Array) -> tuple[Array, Array]:
    """And the ranges over the ground."""
    bearings, ranges = np.empty(len(points), np.int64), np.empty(len(points))
    for row in range(len(points)):
        x, y = points[row, 0] - viewpoint[0], points[row, 1] - viewpoint[1]
        bearings[row], ranges[row] = bearing_of(x, y), np.sqrt(x * x + y * y)
    return bearings, ranges


@compiled
def _is_hidden(
    edges: Array,
    bearings: Array,
    ranges: Array,
    shade: Array,
    others: Array,
    their_bearings: Array,
    their_ranges: Array,
    eye: float,
) -> Array:
    hidden = np.zeros(len(edges), np.bool_)
    for row in range(len(edges)):
        for offset in range(-2, 3):
            hidden[row] |= shade[(bearings[row] + offset) % BEARINGS] < ranges[row]
        in_front, slope = 0, (edges[row, 2] - eye) / ranges[row]
        for other in range(len(others)):
            if abs(their_bearings[other] - bearings[row]) <= 2 and their_ranges[other] < ranges[row]:
                in_front += abs((others[other, 2] - eye) / their_ranges[other] - slope) < 0.012
        hidden[row] |= in_front >= 2
    return hidden
