"""Whether points have neighbours within a radius that grows with range."""

import numpy as np

from berthdata.arrays import Array, compiled, inlined


class Grid:
    """Points hashed into cubes. A search starts in a point's own cube, and stops as soon as it has enough."""

    def __init__(self, points: Array, side: float) -> None:
        self._side = side
        self._starts, self._points = _fill(points, side)

    def has_neighbours(self, points: Array, radii: Array, wanted: int) -> Array:
        return _has_neighbours(self._starts, self._points, self._side, points, radii, wanted)


@inlined
def _bucket(x: int, y: int, z: int, mask: int) -> int:
    return (x * 73_856_093 + y * 19_349_663 + z) & mask


@compiled
def _fill(points: Array, side: float) -> tuple[Array, Array]:
    mask = 1023
    while mask < len(points):
        mask = 2 * mask + 1
    buckets, starts = np.empty(len(points), np.int32), np.zeros(mask + 3, np.int32)
    for row in range(len(points)):
        x, y, z = np.floor(points[row, 0] / side), np.floor(points[row, 1] / side), np.floor(points[row, 2] / side)
        buckets[row] = _bucket(int(x), int(y), int(z), mask)
        starts[buckets[row] + 2] += 1
    for bucket in range(2, len(starts)):
        starts[bucket] += starts[bucket - 1]
    ordered = np.empty_like(points)
    for row in range(len(points)):
        at = starts[buckets[row] + 1]
        ordered[at, 0], ordered[at, 1], ordered[at, 2] = points[row, 0], points[row, 1], points[row, 2]
        starts[buckets[row] + 1] += 1
    return starts, ordered


@compiled
def _has_neighbours(starts: Array, others: Array, side: float, points: Array, radii: Array, wanted: int) -> Array:
    mask, enough = len(starts) - 3, np.zeros(len(points), np.bool_)
    for row in range(len(points)):
        x, y, z, radius = points[row, 0], points[row, 1], points[row, 2], radii[row]
        bucket = _bucket(int(np.floor(x / side)), int(np.floor(y / side)), int(np.floor(z / side)), mask)
        found = 0
        for at in range(starts[bucket], starts[bucket + 1]):
            found += (others[at, 0] - x) ** 2 + (others[at, 1] - y) ** 2 + (others[at, 2] - z) ** 2 <= radius**2
            if found >= wanted:
                break
        enough[row] = found >= wanted or _count(starts, others, side, x, y, z, radius, wanted) >= wanted
    return enough


@compiled
def _count(starts: Array, others: Array, side: float, x: float, y: float, z: float, radius: float, most: int) -> int:
    found = 0
    for i in range(int(np.floor((x - radius) / side)), int(np.floor((x + radius) / side)) + 1):
        for j in range(int(np.floor((y - radius) / side)), int(np.floor((y + radius) / side)) + 1):
            for k in range(int(np.floor((z - radius) / side)), int(np.floor((z + radius) / side)) + 1):
                bucket = _bucket(i, j, k, len(starts) - 3)
                for at in range(starts[bucket], starts[bucket + 1]):
                    a, b, c = others[at, 0], others[at, 1], others[at, 2]
                    # Cubes can share a bucket, so count a point only under its own.
                    if (a - x) ** 2 + (b - y) ** 2 + (c - z) ** 2 <= radius**2:
                        found += np.floor(a / side) == i and np.floor(b / side) == j and np.floor(c / side) == k
                        if found >= most:
                            return found
    return found
