"""Whether a berthing has a ship, and the frame that shows it best."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from berthdata.arrays import Array
from lidar_berth.pose.geometry import to_ship
from lidar_berth.pose.side import Sighting, find_face
from lidar_berth.pose.view import View
from lidar_berth.scans import Scan
from lidar_berth.site import ShipSize

# A tug is lower than this above the water, all along its side.
_TUG_HEIGHT_M = 6.5


@dataclass(frozen=True)
class Found:
    frame: int
    sighting: Sighting
    is_transom: bool
    has_moved: bool


def find_ship(
    scans: Mapping[int, Scan], view: View, size: ShipSize, shortest: float, water_level: float
) -> Found | None:
    """`scans` are frames from all through the berthing. What moves goes before what stands, such as a breakwater."""
    cells = {frame: np.floor(scan.points[:, :2]) @ [1, 1e5] for frame, scan in scans.items()}
    distinct, counts = np.unique(np.concatenate([np.unique(own) for own in cells.values()]), return_counts=True)
    standing = distinct[counts >= max(len(scans) / 5, min(len(scans), 3))]
    moving = {frame: scan.points[~np.isin(cells[frame], standing)] for frame, scan in scans.items()}
    everything = {frame: scan.points for frame, scan in scans.items()}
    least = min(shortest, (size.length or np.inf) / 2)
    candidates = []
    for points, has_moved in ((moving, True), (everything, False)):
        sightings = {frame: s for frame, own in points.items() if len(own) and (s := find_face(own, view.point))}
        extents = {frame: _extent(sighting, scans[frame]) for frame, sighting in sightings.items()}
        # A stretch of bow can pass for straight, but its points scatter more than the sensor's noise.
        flattest = min(
            (sighting.face.noise for sighting in sightings.values() if sighting.length > 0.5 * least), default=0
        )
        long = [
            frame
            for frame, sighting in sightings.items()
            if extents[frame] >= least and sighting.length > 0.5 * least and sighting.face.noise < 2 * flattest + 0.01
        ]
        if long:
            longest = max(sightings[frame].length for frame in long)
            frame = max(long, key=lambda frame: _worth(sightings[frame], extents[frame], longest, view))
            # The side of a ship that moves along itself seems to stand, and shows only among all the points.
            whole = find_face(scans[frame].points, view.point) or sightings[frame]
            u, w, _ = to_ship(sightings[frame].pose[None, :3], whole.pose, 0)[0]
            is_same = abs(u) < whole.ends[1] + 40 and -1 < w < 30
            return Found(frame, whole if is_same else sightings[frame], False, has_moved)
        candidates = list(sightings.items())
    for frame, sighting in sorted(candidates, key=lambda entry: -entry[1].length):
        local = to_ship(scans[frame].points, sighting.pose, 0)
        on_face = sighting.face.holds(local) & (np.abs(local[:, 0]) <= sighting.ends[1] + 0.01)
        corners = scans[frame].points[on_face][[np.argmin(local[on_face, 0]), np.argmax(local[on_face, 0])]]
        is_whole = view.shows_beyond(corners, scans[frame], corners[:0])
        if (
            not is_whole.any()
            and sighting.length > 10
            and sighting.points > len(local) / 4
            and sighting.length == max(s.length for _, s in candidates)
        ):
            return Found(frame, sighting, False, True)  # a side that fills the view
        if is_whole.all() and _is_transom(sighting, local, on_face, candidates, size, water_level):
            return Found(frame, sighting, True, True)
    return None


def _extent(sighting: Sighting, scan: Scan) -> float:
    """The length of whatever the face belongs to."""
    local = to_ship(scan.points, sighting.pose, 0)
    along = np.sort(np.append(local[(local[:, 1] > -0.5) & (local[:, 1] < 20), 0], np.arange(*sighting.ends)))
    runs = np.split(along, np.flatnonzero(np.diff(along) > 4) + 1)
    return float(next(run[-1] - run[0] for run in runs if run[0] <= 0.5 and run[-1] >= -0.5))


def _worth(sighting: Sighting, extent: float, longest: float, view: View) -> float:
    """Most of the ship, and of such views the nearest."""
    distance = np.hypot(*(sighting.pose[:2] - view.point[:2]))
    return float(extent * min(sighting.length / longest / 0.8, 1) * (1 - distance / 1500))


def _is_transom(
    sighting: Sighting,
    local: Array,
    on_face: Array,
    others: list[tuple[int, Sighting]],
    size: ShipSize,
    water_level: float,
) -> bool:
    """As wide as a ship and too tall for a tug; and it does not move along itself, as a boat's side does."""
    width = sighting.ends[1] - sighting.ends[0]
    if not (0.55 * size.beam <= width <= 1.05 * size.beam if size.beam else width >= 12):
        return False
    like = [other.pose for _, other in others if abs(other.ends[1] - sighting.ends[1]) < 1.5]
    along, across = np.ptp(to_ship(np.array(like)[:, :3], sighting.pose, 0)[:, :2], axis=0)
    is_tall = local[on_face, 2].max() - water_level > _TUG_HEIGHT_M
    return bool(along <= max(across, 1) and (is_tall or (size.beam and width > 0.9 * size.beam and across > 3)))
