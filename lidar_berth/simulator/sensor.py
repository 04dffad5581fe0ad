"""The paper's sensor, ray by ray: 120 by 25 degrees in steps of 0.18 and 0.24, ±2 cm, to 500 m."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from berthdata.arrays import Array, compiled
from lidar_berth.simulator.approaches import Approach
from lidar_berth.simulator.hulls import Ship, half_breadth
from lidar_berth.site import Site

SITE = Site(position=(-10.0, -6.0, 5.0), yaw=90.0, water_level=-2.0)
HALF_VIEW, RANGE_M = 60, 500
# The quay, a crane's leg, a lamp post and bollards, and two fenders that stand out over the water.
_ASHORE = np.array(
    [
        [[-400, 400], [-50, 0], [-5, 0]],
        [[-16.0, -15.8], [-1.2, -1.0], [0, 14]],
        *([[x, x + 0.5], [-1.0, -0.5], [0, 0.7]] for x in range(-60, 61, 12)),
        *([[x, x + 2], [0, 0.55], [-1, 1.5]] for x in (-21, -2)),
    ],
    float,
)
_TUG = np.array(
    [[[-14, 14], [-4.5, 4.5], [0, 2.6]], [[-2, 7], [-3, 3], [2.6, 5.5]], [[1, 6], [-2, 2], [5.5, 8.5]]], float
)


@dataclass(frozen=True)
class Scene:
    ship: Ship | None
    approach: Approach
    #: None, "alongside", "pushing" or "towing".
    tug: str | None = None
    #: The share of rays that a raindrop stops.
    rain: float = 0
    has_boat: bool = False
    site: Site = SITE

    def scan(self, time: float, random: np.random.Generator) -> Array:
        """The returns in the sensor's frame."""
        site, directions = self.site, _directions()
        rays, eye = directions @ site.rotation.T, site.viewpoint
        ranges = np.full(len(rays), np.inf)
        _hit_boxes(eye, rays, _ASHORE, ranges)
        x, y, heading = self.approach.path(time)
        if self.ship:
            origin, turned = _seen_from(eye, rays, x, y, heading, site.water_level)
            _hit_boxes(origin, turned, self.ship.boxes, ranges)
            _hit_hull(origin, turned, self.ship.form, ranges)
        for place in self._small_craft(time):
            _hit_boxes(*_seen_from(eye, rays, *place, site.water_level), _TUG, ranges)
        waves = self.approach.weather[int(time), 2] * random.normal(0, 0.25, len(rays))
        to_water = (site.water_level + waves - eye[2]) / np.minimum(rays[:, 2], -1e-9)
        # Water mostly mirrors a ray away, and the more so the flatter it is met.
        is_returned = random.random(len(rays)) < 0.6 * -rays[:, 2]
        ranges = np.where(to_water < ranges, np.where(is_returned, to_water, np.inf), ranges)
        ranges[random.random(len(rays)) < 0.02 + 4 * self.rain + (np.minimum(ranges, RANGE_M) / RANGE_M) ** 4] = np.inf
        drops = np.flatnonzero(random.random(len(rays)) < self.rain)
        ranges[drops] = np.minimum(ranges[drops], 1 + random.exponential(12, len(drops)))
        hits = np.flatnonzero(ranges < RANGE_M)
        return directions[hits] * (ranges[hits] + random.normal(0, 0.02, len(hits)))[:, None]

    def _small_craft(self, time: float) -> list[tuple[float, float, float]]:
        x, y, heading = self.approach.path(time)
        # A boat crosses halfway between the quay and the ship, while there is room.
        room = y + self.ship.lowest_y(heading) if self.ship else 90
        places = [(-150 + 2.5 * time, room / 2, 0.0)] if self.has_boat and room > 30 else []
        if not (self.ship and self.tug):
            return places
        length, half = self.ship.length, self.ship.beam / 2
        quayward = -np.sign(np.cos(self.approach.path(self.approach.seconds)[2]))
        # A tug on the quay's side slips away aft before it would be crushed.
        slip = max(0, 45 - (y + self.ship.lowest_y(heading))) ** 2 / 6
        u, v, turn = {
            "alongside": (-0.22 * length - slip + 1.5 * np.sin(time / 40), quayward * (half + 4.6), 0),
            "pushing": (0.2 * length, -quayward * (half + 14.1), np.pi / 2),
            "towing": (length / 2 + 26 + 2 * np.sin(time / 30), 3 * np.sin(time / 50) - quayward * 4, 0),
        }[self.tug]
        cos, sin = np.cos(heading), np.sin(heading)
        return [*places, (x + cos * u - sin * v, y + sin * u + cos * v, heading + turn)]


@cache
def _directions() -> Array:
    azimuth, elevation = np.meshgrid(np.radians(np.arange(-59.94, 60, 0.18)), np.radians(np.arange(-12.48, 12.5, 0.24)))
    rays = [np.cos(elevation) * np.cos(azimuth), np.cos(elevation) * np.sin(azimuth), np.sin(elevation)]
    return np.stack(rays, axis=-1).reshape(-1, 3)


def _seen_from(eye: Array, rays: Array, x: float, y: float, heading: float, water_level: float) -> tuple[Array, Array]:
    turn = np.array([[np.cos(heading), -np.sin(heading), 0], [np.sin(heading), np.cos(heading), 0], [0, 0, 1]])
    return (eye - [x, y, water_level]) @ turn, rays @ turn


@compiled
def _through(origin: Array, rays: Array, row: int, box: Array) -> tuple[float, float]:
    """The ranges at which a ray enters and leaves a box."""
    enters, leaves = 0.0, np.inf
    for axis in range(3):
        low, high = (box[axis, 0] - origin[axis]) / rays[row, axis], (box[axis, 1] - origin[axis]) / rays[row, axis]
        enters, leaves = max(enters, min(low, high)), min(leaves, max(low, high))
    return enters, leaves


@compiled
def _hit_boxes(origin: Array, rays: Array, boxes: Array, ranges: Array) -> None:
    for box in boxes:
        for row in range(len(rays)):
            enters, leaves = _through(origin, rays, row, box)
            if enters < leaves:
                ranges[row] = min(ranges[row], enters)


@compiled
def _hit_hull(origin: Array, rays: Array, form: tuple[float, ...], ranges: Array) -> None:
    """Steps through the hull's bounding box until it is inside the hull, then halves the last step."""
    bounds = np.array([[-form[0] / 2, form[0] / 2], [-form[1] / 2, form[1] / 2], [0, form[2]]])
    for row in range(len(rays)):
        outside, leaves = _through(origin, rays, row, bounds)
        at, inside = outside + 1e-4, np.inf
        while at < min(leaves, ranges[row]) and inside - outside > 1e-3:
            x, y, z = origin[0] + at * rays[row, 0], origin[1] + at * rays[row, 1], origin[2] + at * rays[row, 2]
            gap = abs(y) - half_breadth(form, x, z)
            inside, outside = (at, outside) if gap <= 0 else (inside, at)
            step = min(max(gap / 4, 0.1), 0.5)
            at = outside + step if inside == np.inf else (inside + outside) / 2
        ranges[row] = min(ranges[row], inside)
