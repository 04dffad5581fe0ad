"""A frame's points to the berth frame, without quay, water, background and stray returns."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from berthdata.arrays import Array, compiled
from berthdata.errors import InputError, NotFoundError
from berthdata.inputs import InputFile
from lidar_berth.clouds.reading import load_cloud
from lidar_berth.neighbours import Grid
from lidar_berth.settings import LidarSettings
from lidar_berth.site import REACH_M, Site

#: Directions from the sensor, in half degrees from the berth frame's -y axis, so that the water is in the middle.
BEARINGS = 720
_CROP_REASONS = ("outside the region", "water", "in an excluded box")


@dataclass(frozen=True)
class Filtered:
    points: Array
    ranges: Array
    dropped: dict[str, int]
    #: For each bearing, whether anything returned, and the range of what was cut away and may hide the ship.
    has_return: Array
    shade: Array


class Filters:
    def __init__(self, site: Site, settings: LidarSettings) -> None:
        self.site, self.settings = site, settings
        self._placement = site.rotation, np.array(site.position, float), site.viewpoint
        self._boxes = np.array([site.region, *site.exclude], float)
        self._background: Grid | None = None
        if site.background:
            if not site.background.is_file():
                raise NotFoundError(f"The site's background scan {site.background} is not a file. Check its path.")
            empty_berth = self._crop(load_cloud(InputFile(site.background), site.bin_layout).points)[0]
            self._background = Grid(empty_berth, 2 * settings.background_m)

    def __call__(self, points: Array) -> Filtered:
        """`points` are in the file's coordinates."""
        settings = self.settings
        kept, ranges, counts, has_return, shade = self._crop(points)
        dropped = dict(zip(_CROP_REASONS, counts.tolist(), strict=True))
        growth = np.maximum(ranges / settings.radius_range_m, 1)
        keep = Grid(kept, settings.radius_m).has_neighbours(kept, settings.radius_m * growth, settings.neighbours + 1)
        dropped["too few neighbours"] = len(keep) - int(np.count_nonzero(keep))
        if self._background:
            is_background = self._background.has_neighbours(kept, settings.background_m * growth, 1) & keep
            dropped["background"] = int(np.count_nonzero(is_background))
            keep &= ~is_background
        return Filtered(kept.compress(keep, axis=0), ranges[keep], dropped, has_return, shade)

    def _crop(self, points: Array) -> tuple[Array, Array, Array, Array, Array]:
        lowest = self.site.water_level + self.settings.water_margin_m
        return _crop(np.ascontiguousarray(points), *self._placement, self._boxes, lowest)


def filter_cloud(cloud: Any, site: Site, **thresholds: Any) -> Array:
    """A cloud from `read_cloud`, or an `(n, 3)` array, as filtered points in the berth frame."""
    return Filters(site, LidarSettings(**thresholds))(as_points(cloud)).points


def as_points(cloud: Any) -> Array:
    is_table = hasattr(cloud, "columns")
    points = np.column_stack([cloud[axis] for axis in "xyz"]) if is_table else np.asarray(cloud)
    if points.ndim != 2 or points.shape[1] != 3:
        raise InputError(f"The points must have the shape (n, 3), not {points.shape}.")
    return np.ascontiguousarray(points, np.float64)


@compiled
def bearing_of(x: float, y: float) -> int:
    return int((np.arctan2(x, -y) / (2 * np.pi) + 1) * BEARINGS) % BEARINGS


@compiled
def _crop(
    points: Array, rotation: Array, position: Array, viewpoint: Array, boxes: Array, lowest: float
) -> tuple[Array, Array, Array, Array, Array]:
    kept, ranges, total = np.empty_like(points), np.empty(len(points)), 0
    dropped, has_return = np.zeros(len(_CROP_REASONS), np.int64), np.zeros(BEARINGS, np.bool_)
    shading, shade = np.zeros(BEARINGS, np.int64), np.zeros(BEARINGS, np.float32)
    for row in range(len(points)):
        a, b, c = points[row, 0], points[row, 1], points[row, 2]
        x = rotation[0, 0] * a + rotation[0, 1] * b + rotation[0, 2] * c + position[0]
        y = rotation[1, 0] * a + rotation[1, 1] * b + rotation[1, 2] * c + position[1]
        z = rotation[2, 0] * a + rotation[2, 1] * b + rotation[2, 2] * c + position[2]
        distance = np.sqrt((x - viewpoint[0]) ** 2 + (y - viewpoint[1]) ** 2 + (z - viewpoint[2]) ** 2)
        reason = -1 if distance <= REACH_M else 0
        for box in range(len(boxes) if reason < 0 else 0):
            is_inside = boxes[box, 0, 0] < x <= boxes[box, 0, 1] and boxes[box, 1, 0] < y <= boxes[box, 1, 1]
            if (is_inside and boxes[box, 2, 0] < z <= boxes[box, 2, 1]) == (box > 0):
                reason = 2 if box else 0
                break
        reason = 1 if reason < 0 and z <= lowest else reason
        if row % 7 == 0 and distance <= REACH_M:  # a sample is enough, and an arctangent costs more than all the rest
            bearing = bearing_of(x - viewpoint[0], y - viewpoint[1])
            has_return[bearing] = True
            if reason >= 0 and reason != 1 and z >= viewpoint[2]:
                shading[bearing] += 1
                shade[bearing] += distance
        if reason < 0:
            kept[total, 0], kept[total, 1], kept[total, 2], ranges[total] = x, y, z, distance
            total += 1
        else:
            dropped[reason] += 1
    for bearing in range(BEARINGS):  # a few returns are rain
        shade[bearing] = shade[bearing] / shading[bearing] if shading[bearing] >= 4 else np.inf
    return kept[:total], ranges[:total], dropped, has_return, shade
