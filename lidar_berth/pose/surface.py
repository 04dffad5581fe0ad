"""The ship's learned shape: a small plane in each cubic metre, fitted to all the points that ever fell there."""

import numpy as np

from berthdata.arrays import Array, compiled, inlined

# Cubes along u, w and z. The first face, at w = 0, runs through the middle of a layer.
_SHAPE, _LOW_U, _LOW_W = (940, 96, 64), -470.0, -12.5
_MOST_CUBES = 120_000
#: A plane's row: its normal and offset; the variance of its points and their number; and the normal's u and w again,
#: but 0 where they could be noise. A flat side would otherwise seem to tell how far along it the ship is.
NORMAL, OFFSET, VARIANCE, SUPPORT, FIRM_U, FIRM_W = 0, 3, 4, 5, 6, 7


class Surface:
    def __init__(self, lowest: float, noise: float) -> None:
        self.noise = noise
        #: Each cube's row in the other arrays. Row 0 is the empty cube.
        self.index = np.zeros(_SHAPE, np.int32)
        self.corner = np.array([_LOW_U, _LOW_W, lowest - 1.5])
        self.planes = np.zeros((_MOST_CUBES, 8))
        self._moments = np.zeros((_MOST_CUBES, 10))
        self._fitted_at = np.zeros(_MOST_CUBES)
        self._cubes = 1

    def add(self, local: Array) -> None:
        self._cubes = _add(
            local, self.index, self.corner, self._moments, self._fitted_at, self.planes, self._cubes, self.noise
        )

    def seen_often(self, local: Array, times: int) -> Array:
        return self._moments[_rows(local, self.index, self.corner), 0] >= times

    def denoised(self, local: Array) -> Array:
        """The points that lie on a well-supported plane, moved onto it."""
        return _denoised(local, self.index, self.corner, self.planes, 4 * self.noise + 0.02)


@compiled
def cube_of(u: float, w: float, z: float, corner: Array) -> tuple[int, int, int]:
    """Clamped to the outermost two layers, which stay empty."""
    i, j, k = u - corner[0], w - corner[1], z - corner[2]
    is_inside = 1 <= i < _SHAPE[0] - 1 and 1 <= j < _SHAPE[1] - 1 and 1 <= k < _SHAPE[2] - 1
    return (int(i), int(j), int(k)) if is_inside else (0, 0, 0)


@inlined
def distance_to(planes: Array, row: int, u: float, w: float, z: float) -> float:
    return float(planes[row, 0] * u + planes[row, 1] * w + planes[row, 2] * z - planes[row, OFFSET])


@inlined
def nearest_plane(
    index: Array, planes: Array, cube: tuple[int, int, int], u: float, w: float, z: float, support: int
) -> int:
    """The cube's own, or else the nearest of those around it; 0 for none."""
    i, j, k = cube
    best, least = index[i, j, k], np.inf
    if planes[best, SUPPORT] < support and i:
        best = 0
        for a in range(i - 1, i + 2):
            for b in range(j - 1, j + 2):
                for c in range(k - 1, k + 2):
                    row = index[a, b, c]
                    if row and planes[row, SUPPORT] >= support and abs(distance_to(planes, row, u, w, z)) < least:
                        best, least = row, abs(distance_to(planes, row, u, w, z))
    return int(best)


@compiled
def _rows(local: Array, index: Array, corner: Array) -> Array:
    rows = np.empty(len(local), np.int32)
    for at in range(len(local)):
        rows[at] = index[cube_of(local[at, 0], local[at, 1], local[at, 2], corner)]
    return rows


@compiled
def _denoised(local: Array, index: Array, corner: Array, planes: Array, tolerance: float) -> Array:
    moved, total = np.empty_like(local), 0
    for at in range(len(local)):
        u, w, z = local[at, 0], local[at, 1], local[at, 2]
        row = nearest_plane(index, planes, cube_of(u, w, z, corner), u, w, z, 25)
        distance = distance_to(planes, row, u, w, z)
        if row and abs(distance) < tolerance:
            for axis in range(3):
                moved[total, axis] = local[at, axis] - distance * planes[row, axis]
            total += 1
    return moved[:total]


@compiled
def _add(
    local: Array, index: Array, corner: Array, moments: Array, fitted_at: Array, planes: Array, cubes: int, noise: float
) -> int:
    for at in range(len(local)):
        u, w, z = local[at, 0], local[at, 1], local[at, 2]
        cube = cube_of(u, w, z, corner)
        if cube[0] and not index[cube] and cubes < len(moments):
            index[cube], cubes = cubes, cubes + 1
        row = index[cube]
        if row:
            for place, value in enumerate((1.0, u, w, z, u * u, u * w, u * z, w * w, w * z, z * z)):
                moments[row, place] += value
    around = np.empty(10)
    for at in range(len(local)):
        i, j, k = cube_of(local[at, 0], local[at, 1], local[at, 2], corner)
        row = index[i, j, k]
        if not row or moments[row, 0] < 1.3 * fitted_at[row]:
            continue
        fitted_at[row] = moments[row, 0]
        if moments[row, 0] < 12 or not _fit(moments[row], noise, planes[row]):
            around[:] = 0  # too few points, or too narrow a strip: take in the cubes around
            for near in range(27):
                other = index[i + near // 9 - 1, j + near // 3 % 3 - 1, k + near % 3 - 1]
                for place in range(10 if other else 0):
                    around[place] += moments[other, place]
            _fit(around, noise, planes[row])
    return cubes


@compiled
def _fit(moments: Array, noise: float, plane: Array) -> bool:
    """Fill in the plane, and say whether the points are thin, wide and upright enough to be one."""
    total, plane[SUPPORT] = moments[0], 0
    u, w, z = moments[1] / total, moments[2] / total, moments[3] / total
    uu, uw, uz = moments[4] / total - u * u, moments[5] / total - u * w, moments[6] / total - u * z
    ww, wz = moments[7] / total - w * w, moments[8] / total - w * z
    zz = max(moments[9] / total - z * z, 0.04)  # a single row of points is taken for a wall
    # The eigenvalues of a symmetric 3 by 3 matrix, in closed form.
    mean = (uu + ww + zz) / 3
    a, b, c = uu - mean, ww - mean, zz - mean
    spread = np.sqrt((a * a + b * b + c * c + 2 * (uw * uw + uz * uz + wz * wz)) / 6) + 1e-12
    determinant = a * (b * c - wz * wz) - uw * (uw * c - wz * uz) + uz * (uw * wz - b * uz)
    angle = np.arccos(min(max(determinant / (2 * spread**3), -1.0), 1.0)) / 3
    least = mean + 2 * spread * np.cos(angle + 2 * np.pi / 3)
    middle = 3 * mean - least - (mean + 2 * spread * np.cos(angle))
    if total < 5 or least > (2 * noise + 0.015) ** 2 or middle < max(0.02, 9 * least):
        return False
    a, b, c = uu - least, ww - least, zz - least
    normal = (uw * wz - uz * b, uz * uw - a * wz, a * b - uw * uw)
    for other in (
        (uw * c - uz * wz, uz * uz - a * c, a * wz - uw * uz),
        (b * c - wz * wz, wz * uz - uw * c, uw * wz - b * uz),
    ):
        if other[0] ** 2 + other[1] ** 2 + other[2] ** 2 > normal[0] ** 2 + normal[1] ** 2 + normal[2] ** 2:
            normal = other
    size = np.sqrt(normal[0] ** 2 + normal[1] ** 2 + normal[2] ** 2)
    for axis in range(3):
        plane[NORMAL + axis] = normal[axis] / size
    if not abs(plane[2]) < 0.9:
        return False
    plane[OFFSET], plane[VARIANCE], plane[SUPPORT] = plane[0] * u + plane[1] * w + plane[2] * z, max(least, 0), total
    doubt = 0.05 + 4 * max(noise, np.sqrt(plane[VARIANCE])) / np.sqrt(min(total, 100.0) * middle)
    plane[FIRM_U], plane[FIRM_W] = plane[0] * (abs(plane[0]) > doubt), plane[1] * (abs(plane[1]) > doubt)
    return True
