"""The longest straight face near the water: the hull's side, or its transom if no side ever shows."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from berthdata.arrays import Array, compiled
from lidar_berth.pose.geometry import shifted, to_ship

# Superstructure starts higher than this above the lowest points.
_LOW_BAND_M = 3.0
_LEAST_POINTS = 12
# On a curved face the scatter grows with the tolerance, and the two would feed each other.
_WIDEST_TOLERANCE_M = 0.2
# Points that merely fill that tolerance, as rain does, scatter more than this.
_ROUGHEST_M = 0.085


@dataclass(frozen=True)
class Face:
    """The plane w = offset + skew * u + lean * (z - height), in ship coordinates."""

    offset: float
    skew: float
    lean: float
    height: float
    #: The scatter of its points.
    noise: float

    def depth(self, local: Array) -> Array:
        """How far inboard of the plane each point lies."""
        return local[:, 1] - self.offset - self.skew * local[:, 0] - self.lean * (local[:, 2] - self.height)

    def holds(self, local: Array) -> Array:
        return np.abs(self.depth(local)) < 3.5 * self.noise

    @classmethod
    def fit(cls, local: Array, start: "Face", tolerances: tuple[float, ...]) -> Self:
        """Refit on the points within each tolerance in turn, and at last within the noise."""
        face = cls(**vars(start))
        for tolerance in (*tolerances, 0, 0, 0):
            depth = np.abs(face.depth(local))
            near = local[depth < (tolerance or min(3 * face.noise, _WIDEST_TOLERANCE_M))]
            if len(near) < _LEAST_POINTS:
                break
            terms = np.column_stack([np.ones(len(near)), near[:, 0], near[:, 2] - face.height])
            # A single row of points says nothing of the lean, which then stays 0.
            solution = np.linalg.solve(terms.T @ terms + np.diag([0, 1e-6, 1e-2]), terms.T @ near[:, 1])
            offset, skew, lean = solution.tolist()
            face = cls(
                offset,
                skew,
                lean,
                face.height,
                max(1.48 * float(np.median(np.abs(terms @ solution - near[:, 1]))), 0.008),
            )
        return face


@dataclass(frozen=True)
class Sighting:
    """A straight face in one scan. Under `pose` it lies along u, about the origin."""

    pose: Array
    face: Face
    #: The metres of it that have points, and the u of its ends.
    length: float
    ends: tuple[float, float]
    points: int


def find_face(points: Array, viewpoint: Array) -> Sighting | None:
    walls = _wall_points(points)
    if len(walls) < _LEAST_POINTS:
        return None
    low = walls[walls[:, 2] <= np.quantile(walls[:, 2], 0.02) + _LOW_BAND_M]
    columns = np.unique(np.round(low[:, :2]) @ [1, 1e5], return_index=True)[1]
    direction, distance = _strongest_line(np.ascontiguousarray(low[columns, :2], np.float64) - viewpoint[:2])
    pose = shifted(np.array([viewpoint[0], viewpoint[1], direction, 0]), 0, -distance)
    height = float(np.median(low[:, 2]))
    face = Face.fit(to_ship(low, pose, height), Face(0, 0, 0, height, 0.1), (0.8, 0.5, 0.3, 0.2, 0.1))
    local = to_ship(walls, pose, height)
    face = Face.fit(local, face, ())
    along = np.sort(local[face.holds(local), 0])
    if len(along) < _LEAST_POINTS or abs(face.lean) > 1 or face.noise > _ROUGHEST_M:
        return None
    # Things in line with the side belong to it across a tug's shadow, but not across more.
    along = max(np.split(along, np.flatnonzero(np.diff(along) > 45) + 1), key=lambda run: len(np.unique(run.round())))
    pieces = [run for run in np.split(along, np.flatnonzero(np.diff(along) > 5) + 1) if run[-1] - run[0] > 3] or [along]
    first, last = pieces[0][0], pieces[-1][-1]
    middle = (first + last) / 2
    pose = shifted(shifted(pose, -middle, -face.offset - face.skew * middle), 0, 0, -np.arctan(face.skew))
    length = sum(run[-1] - run[0] for run in pieces)
    return Sighting(
        pose, Face(0, 0, face.lean, height, face.noise), length, (first - middle, last - middle), len(along)
    )


def _wall_points(points: Array) -> Array:
    """Those in columns of some height, which water and decks are not. A sensor with one beam has only rows."""
    column = np.unique(np.floor(points[:, :2] / 1.5) @ [1, 1e5], return_inverse=True)[1]
    top, bottom = np.full(len(points), -np.inf), np.full(len(points), np.inf)
    np.maximum.at(top, column, points[:, 2].astype(float))
    np.minimum.at(bottom, column, points[:, 2].astype(float))
    is_wall = (top - bottom)[column] > 0.7
    return points[is_wall] if is_wall.sum() >= _LEAST_POINTS else points


@compiled
def _strongest_line(points: Array) -> tuple[float, float]:
    """The direction and the distance of the line with most points within half a metre. The origin is on its right."""
    reach = int(np.abs(points).max() * 3) + 4
    votes, best, found = np.zeros(2 * reach + 2, np.int32), 0, (0.0, 0.0)
    for direction in np.arange(0, np.pi, np.pi / 720):
        bins = (
            np.floor(2 * (points[:, 1] * np.cos(direction) - points[:, 0] * np.sin(direction))).astype(np.int64) + reach
        )
        for at in bins:
            votes[at] += 1
            votes[at + 1] += 1
        for at in bins:
            if votes[at] > best:
                best, found = votes[at], (direction, (at - reach) / 2)
        for at in bins:
            votes[at] = votes[at + 1] = 0
    return found if found[1] >= 0 else (found[0] - np.pi, -found[1])
